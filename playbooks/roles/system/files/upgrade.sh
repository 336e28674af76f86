source apt.sh

before=$(installed)
apt update
apt upgrade --with-new-pkgs
[[ $(installed) == "$before" ]] || echo changed=true
