rm -rf "/tmp/rayrig-ray-${owner%:*}"
# The mark goes last, so that an interrupted purge can be finished.
find "$prefix/" -mindepth 1 -maxdepth 1 ! -name .rayrig -exec rm -rf {} +
read -r _ former <"$prefix/.rayrig" || true
rm "$prefix/.rayrig"
# Either of these may take root, and without it the empty folder stays as it is.
if [[ -n $former ]]; then
    chown "$former" "$prefix" 2>/dev/null || true
else
    rmdir "$prefix" "$home/.rayrig" 2>/dev/null || true
fi
echo changed=true
