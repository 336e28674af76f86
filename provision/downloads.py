"""Give commands on a node the way to packages that `up` has: this machine's indexes and proxy."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from playbooks.controller import downloads
from provision.errors import NodeError, UnreachableError
from provision.ssh.remote import Remote

_CAN_CONNECT = """for end; do timeout 4 bash -c ': >"/dev/tcp/$0"' "$end" || exit; done"""


@contextmanager
def download_variables(remote: Remote, sources: Sequence[str]) -> Iterator[dict[str, str]]:
    """Within the block, a node with no way to the `sources` has one through this machine."""
    if not _is_offline(remote, sources):
        yield downloads.index_variables() | downloads.direct_route().variables
        return
    route = downloads.route_through_controller(downloads.tunnel_port(), sources)
    with remote.forwarding(route.ssh_options):
        yield downloads.index_variables() | route.variables


def _is_offline(remote: Remote, sources: Sequence[str]) -> bool:
    if (given := str(remote.node.variables.get("rayrig_offline", "auto")).lower()) != "auto":
        return given in ("true", "yes", "on", "1")
    try:
        remote.run(["sh", "-c", _CAN_CONNECT, "sh", *downloads.first_hops(sources)])
    except UnreachableError:
        raise
    except NodeError:
        return True
    return False
