# Install packages, and note for a purge which ones are new, dependencies included.
source packages.sh

add_packages "${packages[@]}"
echo changed=true
