"""Filling a folder's `traces/<node>/` from a cluster's monitors or from this machine's."""

from rayrig.tracing.local import local_monitors
from rayrig.tracing.nodes import collect_traces

__all__ = ["collect_traces", "local_monitors"]
