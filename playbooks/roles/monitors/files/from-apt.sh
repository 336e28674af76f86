# Unpack the $wanted packages of this system into $root, with the libraries that they need.
mkdir -p "$scratch"/{lists,archives}/partial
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
