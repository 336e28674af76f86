# Make the prefix for the login user, with the mark that lets a purge delete it.
mkdir -p "$prefix"
chown "$owner" "$prefix"
touch "$prefix/.rayrig"
echo changed=true
