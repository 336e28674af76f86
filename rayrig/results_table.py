"""A folder's table of results from Python, whichever command wrote it."""

from __future__ import annotations

import logging
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from rayrig_common.errors import InputError

if TYPE_CHECKING:
    from pandas import DataFrame

_log = logging.getLogger(__name__)


def results(folder: str | Path, *, metric: str | None = None) -> DataFrame:
    """The table that `sweep`, `flow` or `scale` returns, as its folder holds it now.

    `metric` ranks a sweep's table anew, as `NAME`, `NAME:max` or `NAME:min`. The folder stays as
    it is.
    """
    from pandas import DataFrame

    from mltasks.engine.journal import read_record
    from mltasks.results.table import results_table
    from mltasks.results.trial_results import goal_among
    from rayrig.flows.table import steps_table
    from rayrig.scaling.results import COLUMNS, Results
    from rayrig.scaling.study import Study, is_study
    from rayrig.sweeps.s3 import journal_of

    if is_study(path := Path(folder)):
        if metric is not None:
            raise InputError(
                f"{folder} is a scaling study, and metric= ranks a sweep. "
                f"Name one of the folders in {folder}/runs."
            )
        return DataFrame(Results.read(path, Study.load(path)).rows(), columns=list(COLUMNS))
    with journal_of(path) as here:
        record = read_record(here)
        if record.plan.steps and metric is None:
            return steps_table(here)
    if record.plan.steps:
        raise InputError(
            f"{folder} is a flow, whose later steps rest on each sweep's best. "
            "To rank by another metric, change the step's `metric` and run the flow again."
        )
    if metric is not None:
        record = replace(record, goal=goal_among([record], metric))
    if record.goal and (warning := record.goal.warning()):
        _log.warning("%s", warning)
    return results_table(record)
