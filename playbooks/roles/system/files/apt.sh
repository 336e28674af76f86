# apt without questions. A freshly booted Ubuntu holds apt's locks for minutes.
export DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1 LC_ALL=C

apt() {
    local said
    for _ in {1..120}; do
        said=$(dpkg --configure --pending 2>&1 && apt-get --yes -qq \
            -o APT::Sandbox::User=root -o "Acquire::https::CAInfo=${SSL_CERT_FILE:-}" \
            -o Dpkg::Options::=--force-confold "$@" 2>&1 </dev/null) && return
        [[ $said =~ Could\ not\ get\ lock|locked\ by\ another ]] || break
        sleep 5
    done
    echo "$said" >&2
    return 1
}

installed() { dpkg-query -Wf '${db:Status-Abbrev}${binary:Package} ${Version}\n' | sed -n 's/^ii //p'; }

upgrade_packages() {
    apt update
    apt upgrade --with-new-pkgs
}

add_packages() {
    apt update
    # Noted beforehand, in case this is interrupted.
    apt-get --simulate --no-install-recommends install -- "$@" |
        awk '$1 == "Inst" && $3 !~ /^\[/ {print $2}' >>"$prefix/added-packages"
    apt install --no-install-recommends --no-remove -- "$@"
}

# With dpkg, which spares a package that something else has since come to need.
remove_packages() {
    apt check  # Waits for the lock.
    dpkg --purge "$@" >/dev/null 2>&1 || true
    # Those stay marked for removal, unless told otherwise.
    dpkg-query -Wf '${db:Status-Abbrev}${binary:Package} install\n' "$@" 2>/dev/null |
        sed -n 's/^pi //p' | dpkg --set-selections || true
}
