# Unpack the system's own atop and Netdata into $root, without installing them.
#
# That needs neither root nor the dpkg lock, can be copied to other nodes, leaves nothing after a
# purge, and keeps the packages from starting a Netdata that listens and reports as it likes.
wanted=(atop netdata-core netdata-web)

mkdir -p "$scratch"/{lists,archives}/partial "$root/libraries"
: >"$scratch/status"  # As if nothing were installed: other nodes may lack what this one has.
cat >"$scratch/apt.conf" <<CONF
Dir::State::Lists "$scratch/lists";
Dir::State::Status "$scratch/status";
Dir::Cache "$scratch";
Dir::Cache::pkgcache "pkgcache.bin";
Dir::Cache::srcpkgcache "";
Acquire::Languages "none";
Acquire::Retries "3";
Acquire::https::CAInfo "${SSL_CERT_FILE:-}";
APT::Install-Recommends "false";
APT::Sandbox::User "$(id -un)";
#clear APT::Update;
#clear DPkg::Post-Invoke;
CONF
apt() { apt-get -qq -c "$scratch/apt.conf" "$@"; }

step Reading the package lists
apt update || true  # One broken source does not matter, unless it is the one that has these.

step Downloading
needed=$(apt install --print-uris "${wanted[@]}" | awk '{sub(/_.*/, "", $2); print $2}' |
    grep -E '^(lib|zlib|fonts-)' | grep -vE '^(libc6|libgcc|libcrypt|libpam|libdb|libaudit)')
cd "$scratch/archives"
apt download "${wanted[@]}" $needed

step Unpacking
for package in *.deb; do dpkg-deb --extract "$package" "$root"; done
rm -rf "$root"/usr/share/{doc,man}
cd "$root/libraries"
find .. -name '*.so*' -path '*-linux-gnu/*' -exec ln -sf -t . {} +
