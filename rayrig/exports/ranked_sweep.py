"""Read the sweep that a table or a figure is to show."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from mltasks.engine.journal import read_record
from mltasks.goal import MEASURED, Goal
from mltasks.record import Record, status_of
from mltasks.results.trial_results import check_given, ranking_of
from rayrig.flows.outputs import step_record
from rayrig.flows.table import read_steps
from rayrig.scaling.study import is_study
from rayrig_common.errors import InputError
from rayrig_common.messages import counted, listing

_log = logging.getLogger(__name__)


def refuse_study(folder: Path) -> None:
    if is_study(folder):
        raise InputError(
            f"{folder} is a scaling study, which times its runs and ranks no trials. Its table is "
            f"scaling.csv, and its report saves each chart as SVG. To export one of its runs, name "
            f"a folder in {folder}/runs."
        )


def read_ranked(
    folder: Path, metrics: Sequence[str], step: str | None
) -> tuple[Record, list[Goal]]:
    """Ranked by the first of the metrics, if any is given. Also gives the others."""
    refuse_study(folder)
    record = _sweep_in(folder, step)
    further = [record.second_goal] if record.second_goal else []
    if metrics:
        named = (Goal.parse(text, record.goals) for text in metrics)
        goal, *further = {each.metric: each for each in named}.values()
        further = [_with_direction(each) for each in further]
        for each in (goal, *(each for each in further if each.metric not in MEASURED)):
            check_given([record], each)
        record = replace(record, goal=goal)
    if record.goal is None or not ranking_of(record):
        raise InputError(
            f"No trial in {folder} has finished with a number to rank by. Its results.csv says "
            "how each has ended. --metric names another metric."
        )
    if warning := record.goal.warning():
        _log.warning("%s", warning)
    latest = record.latest()
    statuses = Counter(status_of(latest.get(trial.id)) for trial in record.plan.trials)
    if left := statuses["pending"] + statuses["running"]:
        _log.warning("The sweep still lacks %s, so its ranking may change.", counted(left, "trial"))
    return record, further


def _with_direction(metric: Goal) -> Goal:
    is_cost = metric.metric in MEASURED and not metric.stated
    return Goal(metric.metric, "min", stated=True) if is_cost else metric


def _sweep_in(folder: Path, step: str | None) -> Record:
    record = read_record(folder)
    if not record.plan.steps:
        if step is not None:
            raise InputError(f"--step is for a flow, and {folder} is a sweep. Leave it out.")
        return record
    sweeps = {state.step.name: state for state in read_steps(folder) if state.step.grid}
    if not sweeps:
        raise InputError(f"{folder} is a flow in which no step has a grid, so nothing is ranked.")
    if step is None and len(sweeps) == 1:
        (step,) = sweeps
    if step not in sweeps:
        raise InputError(
            f"{folder} is a flow. Name one of its sweeps with --step: {listing(sweeps)}."
        )
    return step_record(sweeps[step], record)
