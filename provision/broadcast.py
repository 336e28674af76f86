"""Run one command on all nodes at once, with the environment and downloads that `up` has."""

import shlex
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import IO, Literal

from playbooks.controller import downloads
from provision.cluster import Cluster
from provision.downloads import download_variables
from provision.errors import NodeError
from provision.node import Inventory
from provision.ssh.remote import Remote

StreamName = Literal["stdout", "stderr"]
Listener = Callable[[str, StreamName, str], None]  # Hears a node's name, the stream and a line.

# Settings come on standard input, since a proxy's address may hold a password. The certificates
# stay where they can, for commands that go on in the background.
_IN_ENVIRONMENT = """eval "$(cat)"
if [ -n "$authorities" ]; then
    file=$(mktemp "$prefix/etc/authorities.XXXXXX" 2>/dev/null || mktemp)
    trap 'rm -f "$file"' EXIT
    printf '%s\\n' "$authorities" >"$file"
    cat /etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt >>"$file" 2>/dev/null
    chmod 644 "$file"
    kept=$prefix/etc/authorities.pem
    mv "$file" "$kept" 2>/dev/null || kept=$file
    export SSL_CERT_FILE="$kept" CURL_CA_BUNDLE="$kept" REQUESTS_CA_BUNDLE="$kept"
    export MAMBA_SSL_VERIFY="$kept" PIP_CERT="$kept" GIT_SSL_CAINFO="$kept"
fi
if [ -x "$prefix/bin/in-env" ]; then set -- "$prefix/bin/in-env" "$@"; fi
"$@"
"""
_PIP_NAMES = {
    "UV_INDEX_URL": "PIP_INDEX_URL",
    "UV_EXTRA_INDEX_URL": "PIP_EXTRA_INDEX_URL",
    "UV_INSECURE_HOST": "PIP_TRUSTED_HOST",
}


def broadcast(
    cluster: Cluster, words: Sequence[str], listener: Listener
) -> dict[str, int | NodeError]:
    """Gives each node's exit status. A single word is a line of shell; several are taken as is."""
    from playbooks.controller.conda import channel_url

    argv = ["sh", "-c", *words] if len(words) == 1 else words
    sources = [channel_url(), *downloads.index_urls()]

    def run(remote: Remote) -> int:
        def relay(pipe: IO[bytes], stream: StreamName) -> None:
            for line in pipe:
                listener(remote.node.name, stream, line.decode(errors="replace").rstrip("\r\n"))

        with (
            download_variables(remote, sources) as variables,
            remote.popen(remote.in_prefix(_IN_ENVIRONMENT, *argv)) as process,
        ):
            assert process.stdin
            assert process.stdout
            with suppress(BrokenPipeError), process.stdin:
                process.stdin.write(_settings(variables, cluster.inventory))
            errors = threading.Thread(target=relay, args=[process.stderr, "stderr"])
            errors.start()
            relay(process.stdout, "stdout")
            errors.join()
        return process.returncode

    return cluster.on_each(run)


def _settings(variables: dict[str, str], inventory: Inventory) -> bytes:
    """As lines of shell. A node reaches itself and its neighbours without a proxy."""
    variables |= {pip: variables[uv] for uv, pip in _PIP_NAMES.items() if uv in variables}
    if variables.keys() & {"http_proxy", "https_proxy"}:
        nodes = (name for node in inventory.nodes for name in (node.name, node.address))
        direct = [variables.get("no_proxy"), "localhost", "127.0.0.1", "::1", *nodes]
        variables["no_proxy"] = ",".join(str(each) for each in direct if each)
    lines = [shlex.join(["export", f"{name}={value}"]) for name, value in variables.items()]
    authorities = downloads.certificates().decode("ascii", "ignore")
    return "\n".join([*lines, f"authorities={shlex.quote(authorities)}"]).encode()
