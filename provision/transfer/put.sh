# Unpack a tar stream beside its target, and move it into place only once all of it has arrived.
# The stream holds `content`, then `complete`. Prints a NUL and the path of the copy.
set -eu
target=$1 name=$2 kind=$3
export LC_ALL=C
trap '' PIPE # The draft must be removed when the connection is lost, too.
cd

fail() {
    printf '%s\n' "$1" >&2
    exit 1
}

# Move the content of folder $1 into folder $2. What `mv -v` prints shows that the node is alive.
merge() {
    set -- "$1" "$2" "$(stat -c %a "$1")"
    mkdir -p -m 700 "$2"
    chmod u+rwx "$1"
    if [ -O "$2" ]; then chmod u+rwx "$2"; fi
    find "$1" -mindepth 1 -maxdepth 1 ! -type d -exec mv -fv -t "$2" {} +
    for folder in "$1"/* "$1"/.[!.]* "$1"/..?*; do
        if [ -d "$folder" ]; then merge "$folder" "$2/${folder##*/}"; fi
    done
    if [ -O "$2" ]; then chmod "$3" "$2"; fi
}

# A folder replaces an earlier copy of itself, which neither the home folder nor /tmp can be.
if [ -d "$target" ] && { [ "$kind" = file ] || [ "$target" -ef . ] || [ -k "$target" ]; }; then
    target=${target%/}/
fi
case $target in */ | */..) target=${target%/}/$name ;; esac

if [ "$kind" = file ] && [ -e "$target" ] && [ ! -f "$target" ]; then
    fail "${target#./} is not a file. Remove it, or choose another target."
elif [ "$kind" = folder ] && [ -e "$target" ] && [ ! -d "$target" ]; then
    fail "${target#./} is not a folder. Remove it, or choose another target."
fi

if [ -d "$target" ]; then
    parent=$target
    if [ -O "$parent" ]; then chmod u+rwx "$parent"; fi
else
    parent=${target%/*}/
    mkdir -p "$parent"
fi
[ -w "$parent" ] || fail "$(id -un) may not write in ${parent#./}. Choose another target."
draft=$(mktemp -d "$parent/.incomplete-XXXXXXXXXX")
trap 'chmod -R u+rwx "$draft"; rm -rf "$draft"' EXIT

tar -xpf - --no-same-owner --warning=no-timestamp -C "$draft"
[ -e "$draft/complete" ] || fail "The stream ended early."
if [ "$kind" = file ]; then
    mv -fT "$draft/content" "$target"
else
    merge "$draft/content" "$target"
fi
printf '\000'
realpath -sz "$target"
