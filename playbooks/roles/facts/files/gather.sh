# Report what is really on a node. Needs nothing beyond a minimal Debian, Ubuntu or Rocky Linux.
source manifest.sh

fail() { echo "$*" >&2; exit 1; }
truth() { if "$@" >/dev/null 2>&1; then echo true; else echo false; fi; }

shared_prefix=${shared_prefix:-false}  # On a Slurm login node, which may be one of several.

machine=$(uname -m)
[[ $machine =~ ^(x86_64|aarch64)$ ]] || fail "It is a $machine machine. Ray needs x86_64 or aarch64."

# What stops `up`, but neither `down` nor the search of `check` for more.
obstacles=()
obstacle() { obstacles+=("${*:2}"); echo "obstacle_${#obstacles[@]}=$*"; }

absent=()
for program in awk find flock grep sed setsid xargs; do
    command -v $program >/dev/null || absent+=($program)
done
((${#absent[@]} == 0)) || fail "It lacks these programs: ${absent[*]}. Install them."

libc=$(getconf GNU_LIBC_VERSION 2>/dev/null) || libc="no glibc"
[[ $libc =~ ^glibc\ 2\.([0-9]+) ]] && ((BASH_REMATCH[1] >= 28)) ||
    obstacle system "It has $libc, and Ray and TensorFlow need glibc 2.28 or later. Use Debian 11," \
        "Ubuntu 20.04, Rocky Linux 8 or a later release."

# On Grid'5000, sudo works after sudo-g5k. That has the node reinstalled once the job has ended, so
# only setting up runs it.
gets_sudo() { command -v sudo-g5k && { ! ${sets_up:-false} || sudo-g5k </dev/null; }; }

if ! $may_sudo; then sudo=unwanted
elif ((EUID == 0)) || $has_password || refusal=$(LC_ALL=C sudo -n true 2>&1); then sudo=works
elif gets_sudo >/dev/null 2>&1; then sudo=works
elif [[ $refusal =~ (password|authentication)\ is\ required ]]; then sudo=locked  # Or sudo-rs's words.
else sudo=absent
fi

# An installation stays where it is. provision/ssh/remote.py looks in the same two places.
chosen=$prefix
if [[ -z $chosen ]]; then
    prefix=$HOME/.rayrig/$(uname -n)  # The nodes may share one home folder.
    if [[ -O /opt/rayrig || ($sudo == works && ! -e /opt/rayrig && ! -e $prefix) ]]; then
        prefix=/opt/rayrig
    fi
fi
prefix=${prefix%/}
[[ $prefix =~ ^/[[:alnum:]_./@+-]+$ ]] ||
    fail "Cannot install in \"$prefix\". Set rayrig_prefix to an absolute path without spaces or signs."
if [[ -f $prefix/.rayrig ]]; then
    read -r user_of_prefix _ <"$prefix/.rayrig" || true
    $shared_prefix || [[ -z $chosen || ${user_of_prefix:-$(uname -n)} == "$(uname -n)" ]] ||
        fail "$prefix is shared with $user_of_prefix. End rayrig_prefix with {{ inventory_hostname }}."
elif [[ -e $prefix && -n $(ls -A "$prefix" 2>&1) ]]; then  # Also if it cannot be read.
    fail "$prefix holds other files, which a purge would delete. Set rayrig_prefix to a new folder."
fi
nearest=$prefix
until [[ -e $nearest ]]; do nearest=$(dirname "$nearest"); done
mounted=,$(findmnt --noheadings --output OPTIONS --target "$nearest" | tail -n 1), || true
if [[ $mounted == *,ro,* ]]; then
    obstacle disk "$nearest is on a read-only disk. Set rayrig_prefix to a folder on another."
elif [[ $mounted == *,noexec,* ]]; then
    obstacle disk "$nearest is mounted with noexec, so no program can run in $prefix." \
        "Set rayrig_prefix to a folder on another disk."
elif [[ ! -w $nearest && $sudo != works ]]; then
    obstacle disk "Cannot write in $nearest without sudo. Set rayrig_prefix to a folder of your own."
fi

if command -v apt-get >/dev/null && [[ -e /etc/debian_version ]]; then package_manager=apt
elif command -v dnf >/dev/null; then package_manager=dnf
else package_manager=none
fi

is_installed() {
    case $package_manager in
    apt) [[ $(dpkg-query -Wf '${db:Status-Abbrev}' -- "$1") == *"ii "* ]] ;;
    dnf) rpm --query --whatprovides -- "$1" ;;
    none) false ;;
    esac
}
missing=()
for package in ${packages[@]+"${packages[@]}"}; do
    is_installed "${package%%=*}" >/dev/null 2>&1 || missing+=("$package")
done
if [[ $package_manager == none ]] && { ((${#missing[@]})) || ${upgrades:-false}; }; then
    obstacle system "It has neither apt nor dnf. Leave out rayrig_apt_packages and rayrig_upgrade;" \
        "rayrig_conda_packages needs neither."
fi
if ! command -v tar >/dev/null; then
    missing+=(tar)
    [[ $package_manager != none && $sudo == works ]] ||
        obstacle system "It has no tar, and \`up\` needs sudo and apt or dnf to add it. Have tar installed."
fi

((${#obstacles[@]} == 0)) || ${only_looks:-false} || fail "${obstacles[@]}"

# From here on the node may change, and this note would vouch for a run that did not finish.
if $will_change; then rm -f "$prefix/state/converged.json"; fi

if command -v ip >/dev/null; then
    interfaces=$(ip -o address show scope global |
        awk '$2 !~ /^(docker|virbr|lxcbr|lxdbr|cni|br-)/ && !/temporary/ {print $4}' | xargs)
    routed=$(ip -o route get 203.0.113.1 2>/dev/null | sed -n 's/.* src \([^ ]*\).*/\1/p') || true
else
    interfaces=$(hostname -I | sed -E 's,([0-9]+(\.[0-9]+){3}),\1/24,g')
fi
[[ -n $interfaces$given_address ]] || fail "It has no network address. Set rayrig_address."
read -r client _ arrival _ <<<"${SSH_CONNECTION:-}"

builds=()
for link in env libraries packages {monitors,prometheus,grafana}/software; do
    build=$(dirname "$(realpath -m "$prefix/$link")")
    if is_intact "$build"; then builds+=("${build##*/}"); fi
done

has_folders=true
for folder in ${folders[@]+"${folders[@]}"}; do [[ -d $prefix/$folder ]] || has_folders=false; done

# Ray's address so far. Release 0.1.0 kept it in a file of its own.
current_address=$(sed -n 's/^RAYRIG_NODE_ADDRESS=//p' "$prefix/etc/ray.env" 2>/dev/null) || true
[[ -n $current_address ]] || current_address=$(cat "$prefix/etc/address" 2>/dev/null) || true

has_gpu_card=false
for device in /sys/bus/pci/devices/*; do
    kind=$(cat "$device"/{vendor,class} 2>/dev/null) || continue
    if [[ $kind == 0x10de$'\n'0x03* ]]; then has_gpu_card=true; fi
done

unit=/etc/systemd/system/rayrig@.service  # It may be a colleague's, for another prefix.
has_units=$(truth grep -Fq -e "=$prefix/bin/" -e " $prefix/bin/" $unit)
if [[ -d /run/systemd/system ]] &&
    { $has_units || [[ $sudo == works && ! -e $unit && ! -e $prefix/etc/supervisord.conf ]]; }
then boot=systemd
elif command -v crontab >/dev/null; then boot=cron
else boot=none
fi

cat <<REPORT
prefix=$prefix
has_prefix=$(truth test -f "$prefix/.rayrig")
has_folders=$has_folders
prefix_needs_root=$(truth test ! -w "$nearest")
parent_needs_root=$(truth test ! -w "$(dirname "$prefix")")
user=$(id -un)
group=$(id -gn)
owner=$(id -u):$(id -g)
home=$HOME
sudo=$sudo
boot=$boot
has_units=$has_units
machine=$machine
system=$(source /etc/os-release && echo "$ID-${VERSION_ID:-rolling}")
has_gpu=$(truth nvidia-smi -L)
has_gpu_card=$has_gpu_card
interfaces=$interfaces
control=${arrival%\%*} ${routed:-}
client=$client
given_address=$given_address
current_address=$current_address
builds=${builds[*]}
has_python=$([[ ${builds[0]:-} == env-* ]] && echo true || echo false)
python_starts=$(truth "$prefix/env/bin/python" -IS -c '')
has_token=$(truth test -s "$prefix/etc/token")
has_authority=$(truth test -s "$prefix/etc/authority.pem" -a -s "$prefix/etc/authority.key")
service_files=$(ls "$prefix/etc/services" 2>/dev/null | xargs)
has_old_agent=$(truth test -e "$prefix/lib/rayrig_node")
package_manager=$package_manager
missing_packages=${missing[*]}
has_firewalld=$(truth grep -sqx firewalld /proc/[0-9]*/comm)
admitted_peers=$(grep -Eos 'address=.[0-9a-f.:]+' "$prefix/firewall-rules" | cut -c10- | sort -u | xargs)
changed_system=$(truth test -e "$prefix/added-packages" -o -e "$prefix/routes-back" -o -e "$prefix/firewall-rules")
REPORT
