"""Sweeps from Python."""

from __future__ import annotations

from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from rayrig.arguments import with_options, with_types
from rayrig.cluster import ensure_up
from rayrig.sweeps.log_lines import LogLine

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Mapping, Sequence
    from datetime import datetime

    from pandas import DataFrame

    from rayrig.sweeps.follow import SweepResult
    from rayrig.sweeps.progress import Progress


@with_options
def sweep(
    grid: str | Path | DataFrame | Mapping[Any, object] | Sequence[Mapping[Any, object]],
    inventory: str | Path | Sequence[str | Path] | None = None,
    *,
    out: str | Path | None = None,
    trainer: str | Path | Callable[..., object] | None = None,
    command: str | None = None,
    sheet: str | None = None,
    rows: str | None = None,
    sample: int | None = None,
    project: str | Path | None = None,
    requirements: str | Path | None = None,
    python: str | None = None,
    env: str | Sequence[str] | Mapping[str, object] | None = None,
    env_file: str | Path | None = None,
    notify: str | Sequence[str] | None = None,
    slots: int | None = None,
    metric: str | Sequence[str] | None = None,
    capture: str | Sequence[str] | None = None,
    timeout: str | float | None = None,
    deadline: str | datetime | None = None,
    retries: int = 3,
    max_fails: int | None = None,
    retry_failed: bool = False,
    retry_cancelled: bool = False,
    order: Literal["longest", "waves"] = "longest",
    asha: bool = False,
    search: int | None = None,
    keep: str | Sequence[str] | None = None,
    reuse_process: bool = False,
    keep_results: bool = False,
    first: bool = False,
    detach: bool = False,
    down: bool = False,
    sudo_password: str | None = None,
    on_progress: Callable[[Progress], None] | None = None,
) -> DataFrame:
    """Train every row of a grid and return the results, as `rayrig sweep` does.

    The arguments are that command's options. The grid may also be a DataFrame or a list of dicts,
    which list trials, or a dict of lists, which gives every combination. The trainer may also be a
    function. With `detach`, the table comes at once, and `attach` gives the results later. Its
    `attrs["folder"]` is the run folder. For an artifact, `attrs["reproduction"]` says which results
    were reproduced.

    A failed trial is a row with status `failed`, not an exception. Raises InputError before
    anything starts, or RayrigError if the cluster fails.
    """
    from rayrig.notebooks.progress import progress_in_jupyter
    from rayrig.notebooks.request import request_for
    from rayrig.sweeps.launch import run_sweep

    bring_up = partial(ensure_up, sudo_password=sudo_password)
    with request_for(dict(locals())) as request:
        return _table(run_sweep(request, bring_up, on_progress or progress_in_jupyter()))


@with_types
def attach(
    folder: str | Path,
    inventory: str | Path | Sequence[str | Path] | None = None,
    *,
    sweep_id: str | None = None,
    deadline: str | datetime | None = None,
    detach: bool = False,
    on_progress: Callable[[Progress], None] | None = None,
) -> DataFrame:
    """Wait for a detached sweep or flow and return its table, as `rayrig attach` does.

    With `inventory`, a folder that is lost is rebuilt from the head. `sweep_id` is --id.
    `deadline` first moves its deadline, or with "none" removes it. With `detach`, it returns the
    table so far, and does not wait.
    """
    from provision.inventory import one_list
    from rayrig.notebooks.progress import progress_in_jupyter
    from rayrig.sweeps import follow
    from rayrig.sweeps.deadline import move_deadline
    from rayrig.sweeps.rebuild import found_folder
    from rayrig.sweeps.renewal import heed_renewal

    with found_folder(Path(folder), one_list(inventory) if inventory else None, sweep_id) as here:
        if deadline is not None:
            move_deadline(here, deadline)
        heed_renewal(here)
        if detach:
            return _table(follow.report(here))
        return _table(follow.attach(here, on_progress or progress_in_jupyter()))


@with_types
def logs(
    folder: str | Path,
    which: int | str | Sequence[int | str] | None = None,
    *,
    follow: bool = False,
    tail: int | None = None,
) -> Iterator[LogLine]:
    """The lines that trials have written, as `rayrig logs` prints them.

    `which` has rows' numbers, trials' ids or a flow's steps. Without it, the lines are those of
    all running trials. With `follow`, they go on coming until those trials have ended.
    """
    from rayrig.sweeps.logs import open_logs

    names = [] if which is None else [which] if isinstance(which, int | str) else which
    with (
        open_logs(Path(folder), list(map(str, names)), tail) as found,
        closing(found.read(follow=follow)) as outputs,
    ):
        for output in outputs:
            yield from output


@with_types
def cancel(folder: str | Path, which: str | int | Sequence[str | int]) -> list[str]:
    """End some trials of a running sweep as `stopped`, as `rayrig cancel` does.

    `which` is a trial's id, a row's number, or a list of those. Returns the ids of the trials that
    are cancelled, which leaves out those that had already ended.
    """
    from rayrig.sweeps.cancel import cancel as cancel_trials
    from rayrig.sweeps.s3 import run_folder

    names = [which] if isinstance(which, str | int) else which
    with run_folder(Path(folder)) as here:
        return [trial.id for trial in cancel_trials(here, list(map(str, names))).trials]


def _table(result: SweepResult) -> DataFrame:
    from mltasks.results.table import results_table
    from rayrig.artifacts.findings import reproduction_document
    from rayrig.flows.table import steps_table

    if result.interrupted:
        raise KeyboardInterrupt
    table = steps_table(result.folder) if result.record.plan.steps else results_table(result.record)
    table.attrs["folder"] = str(result.folder)
    table.attrs |= reproduction_document(result.folder, result.record)
    return table
