# Make the prefix for the login user, with the mark that lets a purge delete it. The mark names
# this node and, if the folder was there before, the owner to give it back to.
former=$(stat --dereference --format %u:%g "$prefix" 2>/dev/null) || true
mkdir -p "$prefix"
set -o noclobber  # Nodes that share a file system race for it.
if [[ -n $(ls -A "$prefix") ]] || ! echo "$(uname -n) $former" >"$prefix/.rayrig"; then
    echo "$prefix is in use. If nodes share it, end rayrig_prefix with {{ inventory_hostname }}." >&2
    exit 1
fi
chown "$owner" "$prefix/.rayrig" "$prefix"
echo changed=true
