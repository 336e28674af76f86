# The functions of apt.sh, for Rocky Linux, AlmaLinux and RHEL. dnf waits for its lock by itself.
export LC_ALL=C

dnf() { command dnf --assumeyes --quiet --setopt=install_weak_deps=False "$@" >&2 </dev/null; }

installed() { rpm --query --all | sort; }

upgrade_packages() { dnf upgrade --refresh; }

package_names() { rpm --query --all --queryformat '%{NAME}\n' | grep -vx gpg-pubkey | sort -u; }

add_packages() (
    before=$(package_names || true)
    # Also if dnf fails halfway, or is interrupted.
    trap '{ package_names || true; } | comm -13 <(echo "$before") - >>"$prefix/added-packages"' EXIT
    dnf install "${@/=/-}"
)

# With rpm, which spares a package that something else has since come to need. It then removes
# none, so it is asked for each alone, until a round has removed nothing.
remove_packages() {
    local package again=true
    rpm --erase "$@" 2>/dev/null && return
    while $again; do
        again=false
        for package; do if rpm --erase "$package" 2>/dev/null; then again=true; fi; done
    done
}
