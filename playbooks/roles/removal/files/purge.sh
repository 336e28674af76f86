rm -rf "/tmp/rayrig-ray-${owner%:*}"
# The mark goes last, so that an interrupted purge can be finished.
find "$prefix/" -mindepth 1 -maxdepth 1 ! -name .rayrig -exec rm -rf {} +
rm "$prefix/.rayrig"
# Without root, or where it is a disk's mount point, the empty folder has to stay.
rmdir "$prefix" "$home/.rayrig" 2>/dev/null || true
echo changed=true
