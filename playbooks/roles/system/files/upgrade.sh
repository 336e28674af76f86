source packages.sh

before=$(installed)
upgrade_packages
[[ $(installed) == "$before" ]] || echo changed=true
