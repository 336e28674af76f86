# What building and fetching share. A build, PREFIX/bundles/NAME, holds the software in `root`, the
# same in `pack` for other nodes, that file's `checksum`, and the `manifest`, which is written last.
source manifest.sh

export RAYRIG_PREFIX=$prefix  # Marks these processes for `down`.
build=$prefix/bundles/$name
scratch=$prefix/bundles/scratch

fail() { echo "$*" >&2; exit 1; }

# The script of an interrupted `up` may still be at work, and may even finish the job.
begin() {
    mkdir -p "$prefix/bundles"
    exec 9>"$prefix/bundles/lock"
    flock 9
    if is_intact "$build"; then finish; fi
    rm -rf "$scratch"
    mkdir "$scratch"
}

need_room() {
    local free
    free=$(df --output=avail --block-size=1M "$prefix" | tail -n 1)
    ((free >= $1)) ||
        fail "$prefix has $((free)) MB free and needs $1. Set rayrig_prefix to a larger disk."
}

write_manifest() {
    list_files "$1" >"$1/manifest.new"
    mv "$1/manifest.new" "$1/manifest"
}

# Point the link at this build, and delete its older versions.
finish() {
    mkdir -p "$(dirname "$prefix/$link")"
    if [[ ! -L $prefix/$link ]]; then rm -rf "${prefix:?}/$link"; fi
    ln -sfn "$build/root" "$prefix/$link"
    find "$prefix/bundles" -mindepth 1 -maxdepth 1 -name "${name%%-*}-*" ! -name "$name" \
        -exec rm -rf {} +
    rm -rf "$scratch"
    echo changed=true
    exit
}
