# Process 1 of a lab node: plug in, mount the disk, start sshd and cron, then reap orphans.
# Starts in the node's folder, as the first process of new namespaces, with this machine's files.
set -eu
name=$1 image=$2 hub=$3

hostname "$name"
echo 1 > /proc/sys/net/ipv4/conf/all/arp_ignore  # Each address answers on its own network alone.
ip -batch node.ip
nsenter --net="$hub" ip -batch hub.ip

# Relative paths keep the commas and colons of a folder's name out of the mount options. A volatile
# overlay skips syncs, which only a crash of this machine would miss.
rm -rf work
mkdir -p image work root
mount --bind "$image" image
mount -t overlay -o lowerdir=image,upperdir=disk,workdir=work,volatile disk root
if [ -d ../shared ]; then
    mkdir -p root/shared
    mount --bind ../shared root/shared
fi
cd root

mount -t proc proc proc
mount -t sysfs -o ro sysfs sys
mount -t tmpfs -o mode=755 run run
mount -t tmpfs -o mode=755 dev dev
mkdir run/sshd run/lock dev/pts dev/shm
mount -t devpts -o newinstance,ptmxmode=666,mode=620,gid=5 devpts dev/pts
mount -t tmpfs -o mode=1777 shm dev/shm
mknod -m 666 dev/null c 1 3
mknod -m 666 dev/zero c 1 5
mknod -m 666 dev/full c 1 7
mknod -m 666 dev/random c 1 8
mknod -m 666 dev/urandom c 1 9
mknod -m 666 dev/tty c 5 0
ln -s pts/ptmx dev/ptmx
ln -s /proc/self/fd dev/fd
ln -s fd/0 dev/stdin
ln -s fd/1 dev/stdout
ln -s fd/2 dev/stderr

# The kernel is this machine's, so root on a node gets neither its settings nor power over it.
for settings in proc/sys proc/sysrq-trigger proc/irq proc/bus; do
    [ ! -e "$settings" ] || mount --bind -o ro "$settings" "$settings"
done
cat /proc/sys/kernel/random/uuid > run/boot_id
mount --bind -o ro run/boot_id proc/sys/kernel/random/boot_id
powers=$(seq -s , -f -cap_%g 0 "$(cat /proc/sys/kernel/cap_last_cap)")  # Old systems refuse -all.
powers=$powers,+chown,+dac_override,+fowner,+fsetid,+kill,+setgid,+setuid,+setpcap,+setfcap
powers=$powers,+net_bind_service,+net_admin,+net_raw,+ipc_lock,+audit_write
powers=$powers,+sys_chroot,+sys_nice,+sys_pacct,+sys_ptrace

pivot_root . mnt
umount --lazy /mnt
cd /
exec setpriv --bounding-set "$powers" sh -ec '
    /usr/sbin/sshd -E /var/log/sshd.log 3>&-
    cron 3>&-
    until [ -s /run/sshd.pid ]; do sleep 0.01; done
    echo >&3
    exec 3>&-
    while :; do sleep infinity & wait; done
'
