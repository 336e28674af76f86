"""Find the trials that a command's WHICH names: by id, by row, or in a flow by step."""

import re
from collections.abc import Sequence
from pathlib import Path

from mltasks.plan import Plan, Trial
from rayrig_common.errors import InputError
from rayrig_common.messages import listing, nearest, quoted

_ROWS = re.compile(r"([0-9]{1,9})(?:-([0-9]{1,9}))?")


def trials_named(plan: Plan, which: Sequence[str]) -> list[Trial]:
    """Each once, in the order of their names. Raises InputError for a name that fits none.

    A name is a trial's id, a row's number, rows such as 5-9, or a step. Commas may join names.
    """
    found: dict[str, Trial] = {}
    for name in (part.strip() for text in which for part in text.split(",")):
        for trial in _named(plan, name):
            found.setdefault(trial.id, trial)
    return list(found.values())


def _named(plan: Plan, name: str) -> list[Trial]:
    if trials := [trial for trial in plan.trials if name in (trial.id, trial.step)]:
        return trials
    if rows := _ROWS.fullmatch(name):
        return _of_rows(plan, name, range(int(rows[1]), int(rows[2] or rows[1]) + 1))
    steps = [step.name for step in plan.steps]
    if meant := nearest(name, [*steps, *(trial.id for trial in plan.trials)]):
        advice = f'Did you mean "{meant}"?'
    elif steps:
        advice = f"Give a trial's id, or a step: {listing(steps)}."
    else:
        advice = "Give a row's number, or an id from the `trial` column of results.csv."
    raise InputError(f"{_subject(plan)} has no trial {quoted(name)}. {advice}")


def _of_rows(plan: Plan, name: str, rows: range) -> list[Trial]:
    gridless = {step.name for step in plan.steps if step.grid is None}
    in_grids = [trial for trial in plan.trials if trial.step not in gridless]
    trials = [trial for trial in in_grids if trial.row in rows]
    if len(steps := {trial.step for trial in trials}) > 1:
        raise InputError(
            f"Row {name} is in the grids of the steps {listing(sorted(map(str, steps)))}. "
            "Give a trial's id, or a step."
        )
    if not trials:
        known = listing(sorted({trial.row for trial in in_grids}))
        advice = f"Its rows are {known}, as the spreadsheet program numbers them."
        raise InputError(
            f"{_subject(plan)} has no row {name}. {advice if known else 'Name a step instead.'}"
        )
    return trials


def _subject(plan: Plan) -> str:
    return f"The {'flow' if plan.steps else 'sweep'} of {Path(plan.source.path).name}"
