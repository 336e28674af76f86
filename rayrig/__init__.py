"""Bare machines and a spreadsheet in; trained models, results and resource traces out."""

from mltasks.antenna.synthetic import write_trace as write_synthetic_trace
from rayrig.errors import InputError, RayrigError
from rayrig.prediction import predict
from rayrig.sweeps.api import results, sweep

__all__ = ["InputError", "RayrigError", "predict", "results", "sweep", "write_synthetic_trace"]
