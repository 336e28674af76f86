"""Bare machines and a spreadsheet in; trained models, results and resource traces out.

These names are the whole public interface. Expected errors are RayrigError or its InputError, and
notices go to the `rayrig` logger.
"""

from mltasks.antenna.data.synthetic import write_dataset as write_synthetic_trace
from provision.converge.health import Health, UnfetchedSweep
from provision.converge.outcome import NodeStep, Outcome
from rayrig.cluster import down, fetch, group, status, up
from rayrig.dataframes import results, traces
from rayrig.exports.api import export
from rayrig.flows.api import flow
from rayrig.prediction import Prediction, predict
from rayrig.scaling.api import scale
from rayrig.sweeps.api import attach, cancel, logs, sweep
from rayrig.sweeps.log_lines import LogLine
from rayrig.sweeps.progress import Progress, RunningTrial
from rayrig.tracing.recording import record
from rayrig.watching.api import watch
from rayrig_common.errors import InputError, RayrigError

__all__ = [
    "Health",
    "InputError",
    "LogLine",
    "NodeStep",
    "Outcome",
    "Prediction",
    "Progress",
    "RayrigError",
    "RunningTrial",
    "UnfetchedSweep",
    "attach",
    "cancel",
    "down",
    "export",
    "fetch",
    "flow",
    "group",
    "logs",
    "predict",
    "record",
    "results",
    "scale",
    "status",
    "sweep",
    "traces",
    "up",
    "watch",
    "write_synthetic_trace",
]
