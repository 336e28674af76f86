"""Bare machines and a spreadsheet in; trained models, results and resource traces out."""

from mltasks.antenna.synthetic import write_trace as write_synthetic_trace
from rayrig.cluster import down, status, up
from rayrig.errors import InputError, RayrigError
from rayrig.flows.api import flow
from rayrig.prediction import predict
from rayrig.scaling.api import scale
from rayrig.sweeps.api import results, sweep
from rayrig.tracing.api import record, traces

__all__ = [
    "InputError",
    "RayrigError",
    "down",
    "flow",
    "predict",
    "record",
    "results",
    "scale",
    "status",
    "sweep",
    "traces",
    "up",
    "write_synthetic_trace",
]
