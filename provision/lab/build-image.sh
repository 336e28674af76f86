# Build a bare node's root. Runs in private mount and PID namespaces.
set -eu
image=$1 system=$2 suite=$3 mirror=$4 user=$5 user_id=$6 password=$7

# dpkg syncs after every file, which costs nothing in memory.
scratch=$(dirname "$image")/scratch
mkdir -p "$scratch"
mount -t tmpfs scratch "$scratch"
mkdir "$scratch/root"
cd "$scratch"

scripts=/usr/share/debootstrap/scripts
case $system in
ubuntu-*)
    # One script serves all of Ubuntu's releases. Where their keys are not installed, as on
    # Debian 12, TLS vouches for the packages instead.
    cat > script <<END
keyring() { if [ -e "\$1" ]; then KEYRING=\$1; else DEF_MIRROR=https:\${DEF_MIRROR#*:}; fi; }
. $scripts/gutsy
END
    ;;
*) echo ". $scripts/sid" > script ;;
esac

# For the newest systems, debootstrap would pull in systemd and then fail on it, so apt does the rest.
first=ca-certificates,cron,iproute2,openssh-server,procps,sudo later=
case $system in
debian-13 | ubuntu-26.04)
    later="$(echo $first | tr , ' ') systemd-standalone-sysusers" first=ca-certificates
    [ "$system" = debian-13 ] || later="$later sudo-rs"  # What `sudo` is on its server images.
    ;;
no-apt) first=$first,python3-minimal ;;
esac
debootstrap --variant=minbase --include="$first" "$suite" root "$mirror" "$scratch/script"

cd root
case $system in ubuntu-*) sed -i 's/ main$/ main universe/' etc/apt/sources.list ;; esac
if [ -n "$later" ]; then
    printf '#!/bin/sh\nexit 101\n' | install /dev/stdin usr/sbin/policy-rc.d  # Start no daemon.
    cp "${SSL_CERT_FILE:-/etc/ssl/certs/ca-certificates.crt}" tmp/authorities
    mount -t proc proc proc
    apt="chroot . apt-get -qq -o Acquire::https::CAInfo=/tmp/authorities"
    $apt update
    DEBIAN_FRONTEND=noninteractive $apt install --no-install-recommends $later
    umount proc
    rm usr/sbin/policy-rc.d tmp/authorities
fi
chroot . useradd --create-home --uid "$user_id" --shell /bin/bash "$user"
echo "$user:$password" | chroot . chpasswd
rm -f etc/ssh/ssh_host_* var/cache/apt/archives/*.deb var/cache/apt/*.bin var/lib/apt/lists/*_*
if [ "$system" = no-apt ]; then
    # What is left is about what a minimal Rocky Linux has: Python, but no Perl.
    rm -rf etc/apt etc/dpkg etc/debian_version usr/lib/apt var/cache/apt var/lib/apt var/lib/dpkg
    for folder in bin sbin usr/bin usr/sbin; do
        (cd $folder && rm -f apt* dpkg* perl* bzip2 bunzip2 bzcat which)
    done
    echo 'ID=no-apt VERSION_ID=1' | tr ' ' '\n' > usr/lib/os-release
fi
cp -a . "$image"
