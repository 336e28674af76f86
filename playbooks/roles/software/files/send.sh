# Offer a build to so many other nodes. It is packed once, while they fetch it, and
# gives way to this node's trials.
source common.sh

pack_zstd >zstd.tar
"$prefix/env/bin/python" -IS send.py "$build" "$address" "$port" "$receivers" \
    < <(exec 2>"$prefix/logs/send.log"; renice 10 $BASHPID >/dev/null; pack)
