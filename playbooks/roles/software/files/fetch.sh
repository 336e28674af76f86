# Fetch a build from another node. Its checksum came over SSH, so the LAN need not be trusted.
source common.sh
begin
need_room "$megabytes"

new=$scratch/new
mkdir "$new"

# A firewall that drops packets would leave bash trying for minutes, hence the trial connection.
timeout 10 bash -c ': >"/dev/tcp/$0/$1"' "$address" "$port" 2>/dev/null ||
    fail "It cannot reach $source on $address:$port, though SSH works. Open ports 6379-6389" \
        "between the nodes, or set rayrig_address to addresses on a common LAN."
exec 3<>"/dev/tcp/$address/$port"
printf %s "$ticket" >&3
timeout 1h cat <&3 | tee "$new/pack" | b2sum | cut -d ' ' -f 1 >"$new/checksum"
[[ $(<"$new/checksum") == "$checksum" ]] ||
    fail "The copy from $source arrived damaged. Run \`up\` again, and if it happens twice," \
        "delete the folder bundles/$name in that node's prefix."

tar -xf "$new/pack" -C "$scratch" bin lib
tar -xOf "$new/pack" -b 2048 root.tar.zst | "$scratch/bin/zstd" -dq | tar -x -b 2048 -B -C "$new"
write_manifest "$new"

# Running trials may be using a damaged copy, so it is swapped rather than emptied and refilled.
if [[ -e $build ]]; then mv "$build" "$scratch/old"; fi
mv "$new" "$build"
finish
