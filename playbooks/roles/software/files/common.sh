# What building, sending and fetching share. A build, PREFIX/bundles/NAME, holds the software in
# `root`, the list of what other nodes get in `files`, and the `manifest`, which is written last.
source manifest.sh

export RAYRIG_PREFIX=$prefix  # Marks these processes for `down`.
kind=${name%%-*}
build=$prefix/bundles/$name
scratch=$prefix/bundles/$kind.scratch

fail() { echo "$*" >&2; exit 1; }

# A script in the background, or that of an interrupted `up`, may be at work, and is waited for.
begin() {
    mkdir -p "$prefix/bundles"
    exec 9>"$prefix/bundles/$kind.lock"
    flock 9 2>/dev/null || lock_on_own_disk
    rm -rf "$scratch"
    mkdir "$scratch"
}

# Some shared disks have no locks, and uv's cache cannot do without them.
lock_on_own_disk() {
    local folder=${TMPDIR:-/tmp}/rayrig-$EUID-$(cksum <<<"$prefix" | cut -d ' ' -f 1)
    mkdir -p -m 700 "$folder"
    [[ -O $folder && ! -L $folder ]] || fail "$folder belongs to another user. Have it removed."
    exec 9>"$folder/$kind.lock"
    flock 9
    export UV_CACHE_DIR=$folder/$kind MAMBA_USE_LOCKFILES=false
    trap 'rm -rf "$UV_CACHE_DIR"' EXIT
}

need_room() {
    local free
    free=$(df --output=avail --block-size=1M "$prefix" | tail -n 1)
    ((free >= $1)) ||
        fail "$prefix has $((free)) MB free and needs $1. Set rayrig_prefix to a larger disk."
}

# The build as it was made, without what has been added since. Whoever unpacks it checks the rest.
pack() {
    tar -c -b 2048 -C "$build" --no-recursion --ignore-failed-read --null -T "$build/files" |
        "$prefix/env/bin/zstd" -1 -T0 -q
}

# A bare node has no zstd, so a pack comes with this archive of it.
pack_zstd() {
    local libraries
    libraries=$(ldd "$prefix/env/bin/zstd" | sed -n 's,.*/bin/\.\./\(lib/[^ ]*\).*,\1,p')
    tar -ch -C "$prefix/env" bin/zstd $libraries
}

# Unpack standard input, given the archive of zstd.
unpack() {
    mkdir "$scratch/new" && tar -xf "$1" -C "$scratch" &&
        "$scratch/bin/zstd" -dq | tar -x -b 2048 -B -C "$scratch/new" && is_intact "$scratch/new"
}

# Running trials may be using a damaged copy, so it is swapped rather than emptied and refilled.
install_unpacked() {
    if [[ -e $build ]]; then mv "$build" "$scratch/old"; fi
    mv "$scratch/new" "$build"
}

point_link() {
    mkdir -p "$(dirname "$prefix/$link")"
    if [[ ! -L $prefix/$link ]]; then rm -rf "${prefix:?}/$link"; fi
    ln -sfn "$build/root" "$prefix/$link"
}

# Put this build to use, and delete its older versions.
finish() {
    point_link
    find "$prefix/bundles" -mindepth 1 -maxdepth 1 -name "$kind-*" ! -name "$name" -exec rm -rf {} +
    rm -rf "$scratch"
    echo changed=true
    exit
}
