# Unpack the archive at $url into $root.
need_room 1500

# apt's downloader is on every node, and knows each kind of proxy that the controller may offer.
step Downloading
/usr/lib/apt/apt-helper -qq -o "Acquire::https::CAInfo=${SSL_CERT_FILE:-}" \
    -o "APT::Sandbox::User=$(id -un)" download-file "$url" "$scratch/grafana.tar.gz" ||
    fail "Grafana could not be downloaded. Set rayrig_grafana_archive to a copy that it can reach."

step Unpacking
mkdir "$root"
tar -xzf "$scratch/grafana.tar.gz" --strip-components 1 -C "$root"
[[ -x $root/bin/grafana ]] || fail "rayrig_grafana_archive is not an archive of Grafana 10 or later."
