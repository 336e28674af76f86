"""`rayrig.results` and `rayrig.traces`: the tables of a folder as pandas DataFrames."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from rayrig.formatting import listed
from rayrig_common.errors import InputError

if TYPE_CHECKING:
    from pandas import DataFrame

_log = logging.getLogger(__name__)


def results(folder: str | Path, *, metric: str | Sequence[str] | None = None) -> DataFrame:
    """The table that `sweep`, `flow` or `scale` returns, as its folder holds it now.

    `metric` ranks a sweep's table anew, as `NAME`, `NAME:max` or `NAME:min`. A list may add a
    second, for the column `pareto_front`. The folder stays as it is.
    """
    from pandas import DataFrame

    from mltasks.engine.journal import read_record
    from mltasks.goal import MEASURED, parse_goals
    from mltasks.results.table import results_table
    from mltasks.results.trial_results import check_given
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
            f"{folder} is a flow, whose later steps depend on each sweep's best. "
            "To rank by another metric, change the step's `metric` and run the flow again."
        )
    goal, second = parse_goals(metric, record.goals)
    if goal:
        check_given([record], goal)
        if second and second.metric not in MEASURED:
            check_given([record], second)
        record = replace(record, goal=goal, second_goal=second)
    if record.goal and (warning := record.goal.warning()):
        _log.warning("%s", warning)
    return results_table(record)


def traces(
    folder: str | Path, table: Literal["netdata", "atop", "processes", "psutil", "ray"] = "netdata"
) -> DataFrame:
    """One trace table of a sweep or a recording, for all nodes, with a `node` column first."""
    import pandas as pd

    from mltasks.s3.address import refuse_address
    from monitoring.tables import COLUMNS, SOURCES, read_table, sources_of

    refuse_address(folder, "the folder to read traces from")
    if table not in COLUMNS:
        raise InputError(f'There is no table "{table}". Choose from {", ".join(COLUMNS)}.')
    folders = sorted(Path(folder).glob("traces/*/"))
    nodes: dict[str, DataFrame] = {n.name: read_table(n, table).to_pandas() for n in folders}
    if not nodes:
        raise InputError(f"{folder} holds no traces. Name the folder of a sweep or a recording.")
    elsewhere = {
        n.name: found[0] for n in folders if (found := sources_of(n)) and table not in found
    }
    if elsewhere and table in SOURCES:
        _log.warning(
            'The table "%s" has no rows of %s, whose traces are in %s.',
            table,
            listed(list(elsewhere)),
            listed([f'"{other}"' for other in dict.fromkeys(elsewhere.values())]),
        )
    return pd.concat(nodes, names=["node"]).reset_index("node").reset_index(drop=True)
