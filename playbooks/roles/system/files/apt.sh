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
