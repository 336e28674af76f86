"""Carrying out a request for a flow."""

from collections.abc import Mapping
from pathlib import Path

from mltasks.flows import plan_flow
from mltasks.plan import Value
from rayrig.cluster import BringUp
from rayrig.sweeps.follow import SweepResult
from rayrig.sweeps.launch import plan_and_run
from rayrig.sweeps.progress import OnProgress
from rayrig.sweeps.request import Request


def run_flow(
    request: Request, params: Mapping[str, Value | Path], bring_up: BringUp, on_progress: OnProgress
) -> SweepResult:
    return plan_and_run(request, lambda _: plan_flow(request.grid, params), bring_up, on_progress)
