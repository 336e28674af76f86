# Unpack the archive at $url into $root.
need_room 1500

# requests knows each kind of proxy that the controller may offer.
download() {
    "$prefix/env/bin/python" -I - "$@" <<'PYTHON'
import sys, requests
response = requests.get(sys.argv[1], stream=True, timeout=120)
response.raise_for_status()
sys.stdout.buffer.writelines(response.iter_content(1 << 20))
PYTHON
}

step Downloading
if [[ $url == file://* ]]; then cat "${url#file://}"; else download "$url"; fi >"$scratch/grafana.tar.gz" ||
    fail "Grafana could not be downloaded. Set rayrig_grafana_archive to a copy that it can reach."

step Unpacking
mkdir "$root"
tar -xzf "$scratch/grafana.tar.gz" --strip-components 1 -C "$root"
[[ -x $root/bin/grafana ]] || fail "rayrig_grafana_archive is not an archive of Grafana 10 or later."
