# Build a bare node's root. Runs in private mount and PID namespaces.
set -eu
image=$1 suite=$2 mirror=$3 user=$4 user_id=$5 password=$6

# dpkg syncs after every file, which costs nothing in memory.
scratch=$(dirname "$image")/scratch
mkdir -p "$scratch"
mount -t tmpfs scratch "$scratch"
mkdir "$scratch/root"
cd "$scratch"

scripts=/usr/share/debootstrap/scripts
if [ "$suite" = bookworm ]; then
    echo ". $scripts/sid" > script
else
    # One script serves all of Ubuntu's releases. Where their keys are not installed, as on
    # Debian 12, TLS vouches for the packages instead.
    cat > script <<END
keyring() { if [ -e "\$1" ]; then KEYRING=\$1; else DEF_MIRROR=https:\${DEF_MIRROR#*:}; fi; }
. $scripts/gutsy
END
fi
debootstrap --variant=minbase --include=ca-certificates,cron,iproute2,openssh-server,procps,sudo \
    "$suite" root "$mirror" "$scratch/script"

cd root
chroot . useradd --create-home --uid "$user_id" --shell /bin/bash "$user"
echo "$user:$password" | chroot . chpasswd
[ "$suite" = bookworm ] || sed -i 's/ main$/ main universe/' etc/apt/sources.list
rm -f etc/ssh/ssh_host_* var/cache/apt/archives/*.deb var/cache/apt/*.bin var/lib/apt/lists/*_*
cp -a . "$image"
