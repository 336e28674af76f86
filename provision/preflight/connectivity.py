"""Whether each node reaches the others on Ray's ports, tried with real listeners."""

import subprocess
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from provision.cluster import Cluster
from provision.errors import NodeError
from provision.node import Node
from provision.preflight.findings import HEAD_PORT, NODE_PORTS, Finding
from provision.ssh.remote import Remote

LAST_WORKER_PORT = 20999
PORTS_TO_OPEN = f"{HEAD_PORT}-{NODE_PORTS[-1]} and 20000-{LAST_WORKER_PORT}"
_PROBES = [Path(__file__).with_name(name) for name in ("connectivity.pl", "connectivity_probe.py")]
# A bare Debian has only Perl, and a bare Rocky Linux only Python: in release 8, that of its dnf.
_START_PROBE = """perl=$1 python=$2; shift 2
if perl -MIO::Socket::IP -e '' 2>/dev/null; then exec perl -e "$perl" "$@"; fi
exec "$(command -v python3 || echo /usr/libexec/platform-python)" -Ic "$python" "$@"
"""


def check_connectivity(
    cluster: Cluster, addresses: Mapping[str, str], opened_by_up: Collection[tuple[str, str]]
) -> list[Finding]:
    """`opened_by_up` are the links, as source and target, that `up` has yet to open."""
    nodes = [node for node in cluster.inventory.nodes if node.name in addresses]
    probes: dict[str, subprocess.Popen[bytes]] = {}

    def listen(remote: Remote) -> str:
        name, ports = remote.node.name, map(str, _ports(remote.node))
        command = ["sh", "-c", _START_PROBE, "sh", *(path.read_text() for path in _PROBES)]
        probes[name] = remote.popen([*command, addresses[name], *ports])
        return _reply(probes[name])

    def connect(remote: Remote) -> str:
        others = (node for node in ready if node != remote.node)
        targets = (f"{addresses[node.name]},{port}" for node in others for port in _ports(node))
        return _reply(probes[remote.node.name], " ".join(targets) + "\n")

    try:
        states = cluster.on_each(listen, nodes)
        ready = [node for node in nodes if states[node.name] == "ready\n"]
        missed = cluster.on_each(connect, ready)
    finally:
        for probe in probes.values():
            with suppress(BrokenPipeError), probe:  # The end of its input ends it.
                pass

    findings = list(_blocked(missed, addresses, opened_by_up))
    for node in nodes:
        if states[node.name] == "foreign\n":
            cause = f"{addresses[node.name]} is not an address of this node."
            fix = "Bring its LAN interface up, or set rayrig_address."
            findings.append(Finding(node.name, "network", f"{cause} {fix}", fatal=True))
        elif not str(missed.get(node.name, "")).endswith("\n"):
            message = "Its links to the others could not be tried, which takes Perl or Python."
            findings.append(Finding(node.name, "network", message))
    return findings


def _ports(node: Node) -> tuple[int, ...]:
    shared = (NODE_PORTS[0], LAST_WORKER_PORT)
    return (HEAD_PORT, *shared) if node.role == "head" else shared


def _reply(probe: subprocess.Popen[bytes], request: str = "") -> str:
    """The probe's next line, which is empty if it has ended."""
    assert probe.stdin
    assert probe.stdout
    with suppress(BrokenPipeError):
        probe.stdin.write(request.encode())
        probe.stdin.flush()
    return probe.stdout.readline().decode()


def _blocked(
    missed: Mapping[str, str | NodeError],
    addresses: Mapping[str, str],
    opened_by_up: Collection[tuple[str, str]],
) -> Iterator[Finding]:
    names = {address: name for name, address in addresses.items()}
    firewalled = set()
    for source, targets in missed.items():
        ports = defaultdict(list)
        for target in targets.split() if isinstance(targets, str) else ():
            address, _, port = target.partition(",")
            ports[address].append(int(port))
        for address in sorted(ports):
            if (source, names[address]) in opened_by_up:
                firewalled.add(names[address])
                continue
            host = f"[{address}]" if ":" in address else address
            message = (
                f"It cannot reach {names[address]} on {host}:{min(ports[address])}, though SSH"
                f" works. Open ports {PORTS_TO_OPEN} between the nodes, or set rayrig_address."
            )
            yield Finding(source, "network", message, fatal=True)
    for name in sorted(firewalled):
        cause = "The other nodes cannot reach it yet, and it runs firewalld."
        yield Finding(name, "network", f"{cause} `up` opens ports {PORTS_TO_OPEN} to them.")
