# Build the software by its recipe, and pack it for the other nodes.
source common.sh
begin

root=$build/root
log=$prefix/logs/build-${name%%-*}.log
rm -rf "$build"
mkdir -p "$build" "$prefix/logs"
step() { echo "[${SECONDS} s] $*"; }

set +e  # In a condition, the subshell would ignore its own -e.
(set -e; export HOME=$scratch TMPDIR=$scratch; source recipe.sh) >"$log" 2>&1
(($? == 0)) || fail "$log ends:"$'\n'"$(tail -n 10 "$log")"
set -e

# A bare node has no zstd, so the pack brings its own.
step Packing >>"$log"
zstd=$root/bin/zstd
[[ -x $zstd ]] || zstd=$prefix/env/bin/zstd
mkdir -p "$scratch"/pack/{bin,lib}
cp "$zstd" "$scratch/pack/bin"
ldd "$zstd" | awk '$3 ~ "/bin/../lib/" {print $3}' | xargs -r cp -t "$scratch/pack/lib"
tar -c -b 2048 -C "$build" root | "$zstd" -1 -T0 -q --no-check -o "$scratch/pack/root.tar.zst"
tar -c -b 2048 -C "$scratch/pack" bin lib root.tar.zst |
    tee "$build/pack" | b2sum | cut -d ' ' -f 1 >"$build/checksum"
write_manifest "$build"
step Done >>"$log"
finish
