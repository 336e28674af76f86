"""Sweeps from Python."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from rayrig.cluster import ensure_up

if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence
    from datetime import datetime

    from pandas import DataFrame

    from rayrig.sweeps.progress import Progress


def sweep(
    grid: str | Path,
    inventory: str | Path | None = None,
    *,
    out: str | Path | None = None,
    trainer: str | None = None,
    command: str | None = None,
    sheet: str | None = None,
    rows: str | None = None,
    sample: int | None = None,
    project: str | Path | None = None,
    requirements: str | Path | None = None,
    python: str | None = None,
    env: str | Sequence[str] | Mapping[str, object] | None = None,
    env_file: str | Path | None = None,
    slots: int | None = None,
    metric: str | None = None,
    capture: str | Sequence[str] | None = None,
    timeout: str | float | None = None,
    deadline: str | datetime | None = None,
    retries: int = 3,
    max_fails: int | None = None,
    retry_failed: bool = False,
    order: Literal["longest", "waves"] = "longest",
    asha: bool = False,
    search: int | None = None,
    keep: str | Sequence[str] | None = None,
    reuse_process: bool = False,
    keep_results: bool = False,
    down: bool = False,
    sudo_password: str | None = None,
    on_progress: Callable[[Progress], None] | None = None,
) -> DataFrame:
    """Train every row of a grid and return the results, as `rayrig sweep` does.

    The arguments are that command's options. A failed trial is a row with status `failed`, not an
    exception. Raises InputError before anything starts, or RayrigError if the cluster fails.
    """
    from mltasks.results.table import results_table
    from rayrig.sweeps.launch import run_sweep
    from rayrig.sweeps.request import Request

    bring_up = partial(ensure_up, sudo_password=sudo_password)
    result = run_sweep(Request.of(locals()), bring_up, on_progress or (lambda _: None))
    if result.interrupted:
        raise KeyboardInterrupt
    return results_table(result.record)
