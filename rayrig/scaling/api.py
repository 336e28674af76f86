"""Scaling studies from Python."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from rayrig.arguments import with_options
from rayrig.cluster import ensure_up

if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence

    from pandas import DataFrame

    from rayrig.sweeps.progress import Progress


@with_options
def scale(
    grid: str | Path,
    inventory: str | Path | Sequence[str | Path] | None = None,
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
    project: str | Path | None = None,
    requirements: str | Path | None = None,
    python: str | None = None,
    env: str | Sequence[str] | Mapping[str, object] | None = None,
    env_file: str | Path | None = None,
    slots: int | None = None,
    metric: str | Sequence[str] | None = None,
    capture: str | Sequence[str] | None = None,
    timeout: str | float | None = None,
    keep: str | Sequence[str] | None = None,
    reuse_process: bool = False,
    keep_results: bool = False,
    down: bool = False,
    sudo_password: str | None = None,
    on_progress: Callable[[Progress], None] | None = None,
) -> DataFrame:
    """Time a grid at several sizes and return the rows of scaling.csv, as `rayrig scale` does.

    `on_progress` follows one run after another. Raises InputError before anything starts, or
    RayrigError if a trial or the cluster fails.
    """
    from pandas import DataFrame

    from rayrig.notebooks.progress import progress_in_jupyter
    from rayrig.scaling.request import StudyRequest
    from rayrig.scaling.run import run_study

    bring_up = partial(ensure_up, sudo_password=sudo_password)
    _, results = run_study(
        StudyRequest.of(locals()), bring_up, on_progress or progress_in_jupyter()
    )
    if not results.is_complete:
        raise KeyboardInterrupt
    return DataFrame(results.rows())
