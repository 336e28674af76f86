source apt.sh

if $has_units; then
    for link in /etc/systemd/system/multi-user.target.wants/rayrig@*.service; do
        if [[ -L $link ]]; then systemctl --quiet disable "${link##*/}"; echo changed=true; fi
    done
    systemctl stop 'rayrig@*.service'
    systemctl reset-failed 'rayrig@*.service'
fi
$purge || exit 0

if $has_units; then
    rm /etc/systemd/system/rayrig@.service
    systemctl daemon-reload
fi
if [[ -s $prefix/added-packages ]]; then
    # With dpkg, which spares a package that something else has since come to need.
    mapfile -t added < <(sort -u "$prefix/added-packages")
    apt check  # Waits for the lock.
    dpkg --purge "${added[@]}" >/dev/null 2>&1 || true
    # Those stay marked for removal, unless told otherwise.
    dpkg-query -Wf '${db:Status-Abbrev}${binary:Package} install\n' "${added[@]}" 2>/dev/null |
        sed -n 's/^pi //p' | dpkg --set-selections || true
fi
if [[ -e $prefix/routes-back ]]; then
    ip -force -batch "$prefix/routes-back" 2>/dev/null || true  # A reboot has undone them already.
fi
echo changed=true
