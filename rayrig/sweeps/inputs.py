"""The run folder's own copy of what a job needs, so that it can be resumed with nothing else."""

import os
import shutil
import tarfile
from pathlib import Path

from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job
from rayrig.errors import InputError

_OUTPUTS = ("results.csv", "results.xlsx", "report.html")


def refuse_to_overwrite(folder: SweepFolder, grid: Path | None) -> None:
    for output in filter(Path.exists, (folder.root / name for name in _OUTPUTS)):
        if grid and output.samefile(grid):
            raise InputError(
                f"{grid} would be overwritten by its own results. Copy it to another name and run "
                "the copy; trials that have finished are not run again."
            )
        if not folder.journal.exists():
            raise InputError(
                f"{output} would be overwritten, and {folder.root} is not a run folder. "
                "Choose another folder with --out."
            )


def keep_inputs(folder: SweepFolder, job: Job) -> None:
    """Copy the grid, into which the results are written, and pack the plan's files."""
    grid, bundle = Path(job.plan.source.path), folder.bundle(job.bundle)
    bundle.parent.mkdir(exist_ok=True)
    copy = bundle.with_name(grid.name)
    if not (copy.exists() and copy.samefile(grid)):
        shutil.copyfile(grid, copy)
    with bundle.open("wb") as file:
        with tarfile.open(fileobj=file, mode="w", dereference=True) as archive:
            for name, path in job.plan.files.items():
                archive.add(path, name)
        file.flush()
        os.fsync(file.fileno())


def drop_earlier_inputs(folder: SweepFolder, job: Job) -> None:
    for bundle in folder.root.glob(str(folder.bundle("*").relative_to(folder.root))):
        if bundle != folder.bundle(job.bundle):
            bundle.unlink()
