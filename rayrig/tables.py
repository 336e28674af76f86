"""A folder's table of results from Python, whichever command wrote it."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from rayrig.errors import public_errors

if TYPE_CHECKING:
    from pandas import DataFrame


@public_errors()
def results(folder: str | Path) -> DataFrame:
    """The table that `sweep`, `flow` or `scale` returns, as its folder holds it now."""
    from pandas import DataFrame

    from mltasks.engine.journal import read_record
    from mltasks.results import results_table
    from rayrig.flows.table import steps_table
    from rayrig.scaling.results import COLUMNS, Results
    from rayrig.scaling.study import Study, is_study
    from rayrig.sweeps.mirroring import journal_of

    if is_study(path := Path(folder)):
        return DataFrame(Results.read(path, Study.load(path)).rows(), columns=list(COLUMNS))
    with journal_of(path) as here:
        record = read_record(here)
        return steps_table(here) if record.plan.steps else results_table(record)
