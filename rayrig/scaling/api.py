"""Scaling studies from Python. Notices go to the `rayrig` logger."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from rayrig.cluster import ensure_up
from rayrig.errors import public_errors

if TYPE_CHECKING:
    from collections.abc import Sequence

    from pandas import DataFrame


@public_errors()
def scale(
    grid: str | Path,
    inventory: str | Path | None = None,
    *,
    workers: str | Sequence[int],
    weak: bool = False,
    repeats: int = 3,
    order: str | Sequence[str] = "longest",
    out: str | Path | None = None,
    trainer: str | None = None,
    command: str | None = None,
    sheet: str | None = None,
    rows: str | None = None,
    sample: int | None = None,
    slots: int | None = None,
    metric: str | None = None,
    timeout: str | float | None = None,
) -> DataFrame:
    """Time a grid at several sizes and return the rows of scaling.csv, as `rayrig scale` does.

    Raises InputError before anything starts, or RayrigError if a trial or the cluster fails.
    """
    from pandas import DataFrame

    from mltasks.planning import PlanOptions
    from rayrig.scaling.request import StudyRequest
    from rayrig.scaling.running import carry_out
    from rayrig.sweeps.request import Request

    sweep = Request(
        grid=Path(grid),
        inventory=None if inventory is None else Path(inventory),
        out=None if out is None else Path(out),
        planning=PlanOptions(
            trainer=trainer, command=command, sheet=sheet, rows=rows, sample=sample
        ),
        slots=slots,
        metric=metric,
        timeout=timeout,
    )
    request = StudyRequest(sweep, workers, order, repeats, weak)
    _, results = carry_out(request, ensure_up, lambda _: None)
    if not results.is_complete:
        raise KeyboardInterrupt
    return DataFrame(results.rows())
