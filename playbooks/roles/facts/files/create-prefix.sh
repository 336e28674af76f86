# Create the prefix for the login user, with the mark that lets a purge delete it. The mark names
# this node and, if the folder was there before, the owner to give it back to.
if [[ ! -f $prefix/.rayrig ]]; then
    former=$(stat --dereference --format %u:%g "$prefix" 2>/dev/null) || true
    mkdir -p "$prefix"
    set -o noclobber  # Nodes that share a file system race for it.
    if [[ -n $(ls -A "$prefix") ]] || ! echo "$(uname -n) $former" >"$prefix/.rayrig"; then
        echo "$prefix is in use. If nodes share it, end rayrig_prefix with {{ inventory_hostname }}." >&2
        exit 1
    fi
fi
cd "$prefix"
mkdir -p "${folders[@]}"
chmod 700 etc  # Ansible gives a new file its mode only once it is in place, also the token.
chown "$owner" .rayrig . "${folders[@]}"
echo changed=true
