"""The run folder's own copy of what a job needs, so that it can be resumed with nothing else."""

import os
import shutil
import tarfile
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job
from rayrig.errors import InputError

_OUTPUTS = ("results.csv", "results.xlsx", "summary.csv", "report.html")
_FLOW_OUTPUTS = ("steps.csv", "steps", "sweeps")


@contextmanager
def packed_inputs(folder: SweepFolder, job: Job) -> Iterator[Callable[[], None]]:
    """Copy the grid and the plan's files now, before they can be edited to differ from the plan.

    Gives a function that moves the copies into the run folder.
    """
    grid, bundle = Path(job.plan.source.path), folder.bundle(job.bundle)
    if bundle.exists():  # The job is being resumed from this folder.
        yield lambda: None
        return
    _refuse_to_overwrite(folder, grid)
    if job.plan.steps:
        _refuse_to_overwrite_steps(folder)
    with tempfile.TemporaryDirectory(prefix="rayrig-") as scratch:
        try:
            shutil.copyfile(grid, Path(scratch, grid.name))
            with tarfile.open(Path(scratch, bundle.name), "w", dereference=True) as archive:
                for name, path in job.plan.files.items():
                    archive.add(path, name)
        except OSError as error:
            raise InputError(
                f"The sweep's files cannot be packed in {scratch}: {error}. "
                "If that disk is full, set TMPDIR to another."
            ) from None

        def move_in() -> None:
            bundle.parent.mkdir(exist_ok=True)
            for name in (bundle.name, grid.name):
                with Path(shutil.move(Path(scratch, name), bundle.with_name(name))).open() as file:
                    os.fsync(file.fileno())

        yield move_in


def drop_earlier_inputs(folder: SweepFolder, job: Job) -> None:
    pattern = folder.bundle("*")
    for bundle in pattern.parent.glob(pattern.name):
        if bundle != folder.bundle(job.bundle):
            bundle.unlink()


def _refuse_to_overwrite(folder: SweepFolder, grid: Path) -> None:
    for output in filter(Path.exists, (folder.root / name for name in _OUTPUTS)):
        if output.samefile(grid):
            raise InputError(
                f"{grid} would be overwritten by its own results. Copy it to another name and run "
                "the copy; trials that have finished are not run again."
            )
        if not folder.journal.exists():
            raise InputError(
                f"{output} would be overwritten, and {folder.root} is not a run folder. "
                "Choose another folder with --out."
            )


def _refuse_to_overwrite_steps(folder: SweepFolder) -> None:
    if folder.journal.exists() and (folder.root / "steps.csv").exists():
        return
    for output in filter(os.path.lexists, (folder.root / name for name in _FLOW_OUTPUTS)):
        raise InputError(
            f"{output} would be overwritten, and {folder.root} is not a flow's run folder. "
            "Choose another folder with --out."
        )
