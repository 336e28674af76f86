# What preflight adds to the playbooks' gather.sh, which runs before this and has set $prefix.
existing=$prefix
until [[ -e $existing ]]; do existing=$(dirname "$existing"); done
free_bytes() { df --output=avail -B1 "$1" 2>/dev/null | tail -n 1 | tr -dc 0-9; }

# Listening sockets, less those of programs in the prefix: a running cluster is not in its own way.
own_sockets=$(find /proc/[0-9]*/exe -lname "$prefix/*" -printf '%h/fd\n' 2>/dev/null |
    xargs -r -I FOLDER find FOLDER -lname 'socket:*' -printf '%l\n' 2>/dev/null) || true
ports=()
while read -r _ address _ state _ _ _ _ _ inode _; do
    if [[ $state == 0A && $own_sockets != *"[$inode]"* ]]; then ports+=($((16#${address#*:}))); fi
done < <(cat /proc/net/tcp /proc/net/tcp6 2>/dev/null)

gpus=$(timeout 20 nvidia-smi --query-gpu=name --format=csv,noheader 2>/dev/null) || gpus=
gpu_cards=0
for device in /sys/bus/pci/devices/*; do
    if [[ $(cat "$device/vendor" "$device/class" 2>/dev/null) == 0x10de$'\n'0x03* ]]; then
        gpu_cards=$((gpu_cards + 1))
    fi
done

cat <<REPORT
cores=$(nproc)
memory=$(($(awk '/^MemTotal/ {print $2}' /proc/meminfo) * 1024))
free_disk=$(free_bytes "$existing")
file_system=$(stat -f -c %T "$existing")
free_shared_memory=$(free_bytes /dev/shm || true)
open_files=$(ulimit -Hn)
busy_ports=${ports[*]}
gpus=${gpus//$'\n'/,}
gpu_cards=$gpu_cards
REPORT
