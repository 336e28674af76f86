"""The nodes' web pages, which listen on loopback and are reached through SSH."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import StrEnum

from provision.cluster import Cluster, Remote
from provision.converge.settings import settings_in_effect
from provision.errors import NodeError
from rayrig_common.errors import InputError

DASHBOARD_PORT = 8265
_WAIT_FOR_PORT = """
for _ in 1 2 3 4 5 6 7 8 9 10; do
    [ -e "$prefix/etc/token" ] || exit 0
    if bash -c ': >"/dev/tcp/127.0.0.1/$0"' "$1" 2>/dev/null; then exec cat "$prefix/etc/token"; fi
    sleep 1
done
"""


class Page(StrEnum):
    DASHBOARD = "dashboard"
    NETDATA = "netdata"
    JUPYTER = "jupyter"
    GRAFANA = "grafana"
    PROMETHEUS = "prometheus"


@dataclass(frozen=True)
class OpenPage:
    url: str
    local_port: int
    token: str | None = None  # What the page will ask for, if the address does not carry it.

    def is_open(self) -> bool:
        return not _is_free(self.local_port)


@contextmanager
def open_page(cluster: Cluster, page: Page, node_name: str | None = None) -> Iterator[OpenPage]:
    """Only Netdata is on every node; the others are the head's."""
    remote = _remote(cluster, page, node_name)
    settings = settings_in_effect(cluster.inventory)[remote.node.name]
    port = int(str(settings.get(f"rayrig_{page}_port", DASHBOARD_PORT)))
    token = remote.run(remote.in_prefix(_WAIT_FOR_PORT, str(port))).decode().strip()
    if not token:
        switched_off = settings.get(f"rayrig_{page}") is False
        fix = f"Set rayrig_{page} to true, and run" if switched_off else "Run"
        raise NodeError(f"{remote.node.name} is not running {page}. {fix} `rayrig up`.")
    # The same port as on the node where it is free, so that bookmarks keep working.
    with remote.tunnel(port, port if _is_free(port) else None) as local_port:
        url = f"http://127.0.0.1:{local_port}/"
        yield {
            Page.DASHBOARD: OpenPage(url, local_port, token),
            Page.JUPYTER: OpenPage(f"{url}lab?token={token}", local_port),
            Page.GRAFANA: OpenPage(f"{url}d/rayrig", local_port),
        }.get(page, OpenPage(url, local_port))


def _remote(cluster: Cluster, page: Page, name: str | None) -> Remote:
    nodes, head = {node.name: node for node in cluster.inventory.nodes}, cluster.inventory.head
    if name is not None and name not in nodes:
        raise InputError(f'{cluster.inventory.path} has no "{name}", only {", ".join(nodes)}.')
    if name not in (None, head.name) and page != Page.NETDATA:
        raise InputError(f"Only the head, {head.name}, runs {page}. Leave out --node.")
    return cluster.connect(nodes[name or head.name])


def _is_free(port: int) -> bool:
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        return False
    return True
