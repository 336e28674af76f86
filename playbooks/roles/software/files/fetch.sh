# Fetch a build from send.py on another node, and unpack it as it arrives.
#
# The LAN need not be trusted: each part has a signature, whose key came over SSH. zstd is
# checked before it is run, and the build before it is installed.
source common.sh
begin
if is_intact "$build"; then finish; fi
[[ -v ticket ]] || fail "$source could not offer it. Run \`up\` again."
need_room "$megabytes"

ask() {
    local connection
    exec {connection}<>"/dev/tcp/$address/$port"
    echo "$ticket $1" >&"$connection"
    timeout 1h cat <&"$connection"
}
sign() { { printf %s "$key"; cat; } | b2sum | cut -d ' ' -f 1; }
damaged() {
    fail "The copy from $source arrived damaged. Run \`up\` again, and if it happens twice," \
        "delete the folder bundles/$name in that node's prefix."
}

# A firewall that drops packets would leave bash trying for minutes, hence the trial connection.
timeout 10 bash -c ': >"/dev/tcp/$0/$1"' "$address" "$port" 2>/dev/null ||
    fail "It cannot reach $source on $address:$port, though SSH works. Open ports 6379-6389" \
        "between the nodes, or set rayrig_address to addresses on a common LAN."

ask zstd >"$scratch/zstd.tar"
[[ $(sign <"$scratch/zstd.tar") == "$zstd_signature" ]] || damaged

mkfifo "$scratch/stream"
sign <"$scratch/stream" >"$scratch/signature" &
ask build | tee "$scratch/stream" | unpack "$scratch/zstd.tar" || damaged
wait $!
[[ $(ask signature) == "$(<"$scratch/signature")" ]] || damaged
install_unpacked
finish
