# End rayrig's processes and no others. In shell, so that it works with a damaged environment.

if table=$(crontab -l 2>/dev/null) && [[ $table == *"$prefix/bin/rayrig-node"* ]]; then
    rest=$(grep -vF "$prefix/bin/rayrig-node" <<<"$table" | grep -vx '#Ansible: rayrig') || true
    if [[ -n $rest ]]; then crontab - <<<"$rest"; else crontab -r; fi
    echo changed=true
fi

# By their program too, since Ray's workers overwrite their environment with their title.
ours() {
    {
        grep -lzxF "RAYRIG_PREFIX=$prefix" /proc/[0-9]*/environ || true
        find /proc/[0-9]*/exe -lname "$(realpath -m "$prefix")/*" || true
    } 2>/dev/null | cut -d / -f 3 | sort -u
}

for signal in TERM KILL KILL; do
    pids=$(ours)
    [[ -n $pids ]] || exit 0
    echo changed=true
    kill -s "$signal" $pids 2>/dev/null || true
    for _ in {1..15}; do
        [[ -n $(ours) ]] || exit 0
        sleep 0.2
    done
done
echo "Processes $(ours | xargs) will not end." >&2
exit 1
