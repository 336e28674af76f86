"""Collect traces of a cluster's nodes over SSH, with all times on the head's clock."""

from pathlib import Path

from monitoring.clock import Span, clock_offset
from monitoring.host import Atop, MonitorError, Monitors
from provision.cluster import Cluster, Remote
from provision.errors import NodeError

# `up` leaves a node without atop and Netdata where it cannot get them.
_HAS_MONITORS = 'if [ -e "$prefix/monitors/software" ]; then echo yes; fi'


def collect_traces(
    folder: Path, cluster: Cluster, since: float, *, until: float | None = None, final: bool = False
) -> list[str]:
    """Add the missing samples between two times on the head's clock to `folder/traces/<node>/`.

    It is safe to repeat. The `final` call also writes Parquet. Returns notices: a node that does
    not answer keeps what it had, and is caught up by a later call.
    """
    from monitoring.collect import collect, save_parquet

    traces, span = folder / "traces", Span(since, until)
    offsets = cluster.on_each(_offset)
    head = offsets[cluster.inventory.head.name]

    def visit(remote: Remote) -> list[str]:
        name = remote.node.name
        offset = offsets[name]
        if isinstance(offset, NodeError):
            raise offset
        skew = None if isinstance(head, NodeError) else offset - head
        return collect(traces / name, _monitors(remote), span, skew=skew, final=final)

    notices = []
    for name, result in cluster.on_each(visit).items():
        problems = [str(result)] if isinstance(result, NodeError) else result
        notices += [f"The traces of {name} are incomplete. {problem}" for problem in problems]
        if final:
            save_parquet(traces / name)
    return notices


def head_clock_offset(cluster: Cluster) -> float:
    """Seconds by which the head's clock is ahead of this machine's."""
    return _offset(cluster.connect(cluster.inventory.head))


def _offset(remote: Remote) -> float:
    try:
        return clock_offset(remote)
    except MonitorError as error:
        raise NodeError(f"{remote.node.name}: {error}") from None


def _monitors(remote: Remote) -> Monitors:
    prefix = remote.prefix
    samples = f"{prefix}/monitors/psutil"
    if not remote.run(remote.in_prefix(_HAS_MONITORS)):
        return Monitors(remote, None, None, samples)
    atop = Atop(f"{prefix}/bin/atop", f"{prefix}/monitors/atop", (f"{prefix}/bin/in-env", "python"))
    return Monitors(remote, atop, remote.netdata_port, samples)
