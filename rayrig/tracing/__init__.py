"""Collect resource traces into `traces/<node>/`, from a cluster, a Slurm job or this machine."""

from rayrig.tracing.local import local_monitors
from rayrig.tracing.nodes import collect_traces

__all__ = ["collect_traces", "local_monitors"]
