# Build a bare node's root. Runs in private mount and PID namespaces.
set -eu
image=$1 suite=$2 mirror=$3 script=$4 user=$5 user_id=$6 password=$7

# dpkg syncs after every file, which costs nothing in memory.
scratch=$(dirname "$image")/scratch
mkdir -p "$scratch"
mount -t tmpfs -o mode=755 scratch "$scratch"

debootstrap --variant=minbase --include=ca-certificates,cron,iproute2,openssh-server,procps,sudo \
    "$suite" "$scratch" "$mirror" "/usr/share/debootstrap/scripts/$script"

chroot "$scratch" useradd --create-home --uid "$user_id" --shell /bin/bash "$user"
echo "$user:$password" | chroot "$scratch" chpasswd

cd "$scratch"
[ "$script" = sid ] || sed -i 's/ main$/ main universe/' etc/apt/sources.list
rm -f etc/ssh/ssh_host_* var/cache/apt/archives/*.deb var/cache/apt/*.bin var/lib/apt/lists/*_*
cp -a . "$image"
