"""Flows from Python. Notices go to the `rayrig` logger."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from rayrig.cluster import ensure_up
from rayrig.errors import public_errors

if TYPE_CHECKING:
    from collections.abc import Mapping

    from pandas import DataFrame

    from mltasks.plan import Value


@public_errors()
def flow(
    file: str | Path,
    inventory: str | Path | None = None,
    *,
    out: str | Path | None = None,
    params: Mapping[str, Value | Path] | None = None,
    slots: int | None = None,
    timeout: str | float | None = None,
) -> DataFrame:
    """Run a flow's unfinished steps and return the rows of steps.csv, as `rayrig flow` does.

    `params` maps "STEP.NAME" to a value, like --set. A failed step is a row with status `failed`,
    not an exception. Raises InputError before anything starts, or RayrigError if the cluster fails.
    """
    import pandas as pd

    from rayrig.flows.request import carry_out
    from rayrig.flows.table import read_steps, row_of
    from rayrig.sweeps.request import Request

    request = Request(
        grid=Path(file),
        inventory=None if inventory is None else Path(inventory),
        out=None if out is None else Path(out),
        slots=slots,
        timeout=timeout,
    )
    outcome = carry_out(request, params or {}, ensure_up, lambda _: None)
    if outcome.interrupted:
        raise KeyboardInterrupt
    return pd.DataFrame([asdict(row_of(standing)) for standing in read_steps(outcome.folder)])
