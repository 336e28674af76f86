# Unpack atop and Netdata into $root, without installing them. `start` there has their launchers.
#
# That needs neither root nor a package manager's lock, can be copied to other nodes, leaves nothing
# after a purge, and keeps the packages from starting a Netdata that listens and reports as it likes.
wanted=(atop netdata-core netdata-web)
mkdir -p "$root"

if $system_has_packages; then
    set +e  # In a condition, the subshell would ignore its own -e.
    (set -e; source from-apt.sh)
    (($? == 0)) || { system_has_packages=false; rm -rf "${root:?}"/*; }
    set -e
fi
if ! $system_has_packages; then
    # Started in the background on a bare node, this finds no Python. The later run does the work.
    step "Downloading Debian 12's packages"
    "$prefix/env/bin/python" -I debian_packages.py "$mirror" "$root" "${wanted[@]}"
fi

rm -rf "$root"/usr/share/{doc,man} "$root"/usr/lib/*/gconv
mkdir "$root"/{libraries,loader,start}
cd "$root/libraries"
find .. -name '*.so*' -path '*-linux-gnu/*' -exec ln -sf -t . {} +

cd "$root"
for program in usr/bin/atop usr/sbin/netdata; do
    short=${program##*/}
    if $system_has_packages; then
        how='LD_LIBRARY_PATH=$root/libraries exec'
    else
        # Another system's C library needs its own loader, which keeps it from the programs that
        # they start. A process is named after the link, so it is still `atop` or `netdata`.
        # Netdata then cannot start its helper for alarms, which are switched off anyway.
        ln -s "../$(echo libraries/ld-linux-*)" "loader/$short"
        how="exec \"\$root/loader/$short\" --library-path \"\$root/libraries\""
    fi
    printf '#!/bin/sh\nroot=${0%%/start/*}\n%s "$root/%s" "$@"\n' "$how" "$program" >"start/$short"
    chmod 755 "start/$short"
    VIRTUALIZATION=none DISABLE_TELEMETRY=1 "$root/start/$short" -V
done
