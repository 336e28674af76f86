source packages.sh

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
    mapfile -t added < <(sort -u "$prefix/added-packages")
    remove_packages "${added[@]}"
fi
if [[ -e $prefix/firewall-rules ]]; then
    for zone in $(cut -d ' ' -f 1 "$prefix/firewall-rules" | sort -u); do
        mapfile -t rules < <(sed -n "s/^$zone /--remove-rich-rule=/p" "$prefix/firewall-rules" | sort -u)
        # Some may be gone already. The last is for a firewalld that has been stopped since.
        firewall-cmd --quiet --zone="$zone" "${rules[@]}" || true
        firewall-cmd --quiet --permanent --zone="$zone" "${rules[@]}" ||
            firewall-offline-cmd --quiet --zone="$zone" "${rules[@]}" || true
    done
fi
if [[ -e $prefix/routes-back ]]; then
    ip -force -batch "$prefix/routes-back" 2>/dev/null || true  # A reboot has undone them already.
fi
echo changed=true
