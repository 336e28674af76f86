# Install packages, and note for a purge which ones are new, dependencies included.
source apt.sh

apt update
# Noted beforehand, in case this is interrupted.
apt-get --simulate --no-install-recommends install -- "${packages[@]}" |
    awk '$1 == "Inst" && $3 !~ /^\[/ {print $2}' >>"$prefix/added-packages"
apt install --no-install-recommends --no-remove -- "${packages[@]}"
echo changed=true
