"""Flows from Python."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from rayrig.arguments import with_options
from rayrig.cluster import ensure_up

if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence
    from datetime import datetime

    from pandas import DataFrame

    from rayrig.sweeps.progress import Progress


@with_options
def flow(
    file: str | Path,
    inventory: str | Path | Sequence[str | Path] | None = None,
    *,
    out: str | Path | None = None,
    params: Mapping[str, str | float | bool | Path | None] | None = None,
    project: str | Path | None = None,
    requirements: str | Path | None = None,
    python: str | None = None,
    env: str | Sequence[str] | Mapping[str, object] | None = None,
    env_file: str | Path | None = None,
    notify: str | Sequence[str] | None = None,
    slots: int | None = None,
    timeout: str | float | None = None,
    deadline: str | datetime | None = None,
    retries: int = 3,
    max_fails: int | None = None,
    keep: str | Sequence[str] | None = None,
    reuse_process: bool = False,
    keep_results: bool = False,
    first: bool = False,
    down: bool = False,
    sudo_password: str | None = None,
    on_progress: Callable[[Progress], None] | None = None,
) -> DataFrame:
    """Run a flow's unfinished steps and return the rows of steps.csv, as `rayrig flow` does.

    `params` maps "STEP.NAME" to a value, like --set. A failed step is a row with status `failed`,
    not an exception. Raises InputError before anything starts, or RayrigError if the cluster fails.
    """
    from rayrig.flows.table import steps_table
    from rayrig.notebooks.progress import progress_in_jupyter
    from rayrig.sweeps.launch import run_flow
    from rayrig.sweeps.request import Request

    request = Request.of(locals(), grid=file)
    bring_up = partial(ensure_up, sudo_password=sudo_password)
    result = run_flow(request, params or {}, bring_up, on_progress or progress_in_jupyter())
    if result.interrupted:
        raise KeyboardInterrupt
    return steps_table(result.folder)
