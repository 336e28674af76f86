"""The run folder's own copy of what a job needs, so that it can be resumed with nothing else."""

import io
import logging
import os
import shutil
import tarfile
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from platformdirs import user_cache_path

from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job
from mltasks.engine.links import link_holding, variable_links
from mltasks.engine.worker.masking import Mask
from mltasks.plan import Plan
from mltasks.planning.versions.digests import digest_of, is_env_file
from monitoring.host import NO_RAW_LOGS
from rayrig.sweeps.variables import completed, refuse_to_store
from rayrig_common.errors import InputError
from rayrig_common.files import DRAFT_PREFIX, atomic_write
from rayrig_common.scratch import scratch_folder

_log = logging.getLogger(__name__)

_OUTPUTS = ("results.csv", "results.xlsx", "summary.csv", "superseded.csv", "report.html")
_FLOW_OUTPUTS = ("steps.csv", "steps", "sweeps")


@contextmanager
def packed_inputs(folder: SweepFolder, plan: Plan) -> Iterator[Callable[[str], None]]:
    """Copy the grid and the plan's files now, before they can be edited to differ from the plan.

    Gives a function that moves the copies into the run folder, given the archive's name.
    """
    grid = Path(plan.source.path)
    _refuse_to_overwrite(folder, grid)
    if plan.steps:
        _refuse_to_overwrite_steps(folder)
    with scratch_folder() as scratch:
        try:
            shutil.copyfile(grid, scratch / "grid")
            with tarfile.open(scratch / "files", "w", dereference=True) as archive:
                for name, path in plan.files.items():
                    archive.add(path, name)
                for name in plan.empty_folders:
                    archive.add(scratch, name, recursive=False)
        except OSError as error:
            raise InputError(
                f"The sweep's files cannot be packed in {scratch}: {error}. "
                "If that disk is full, set TMPDIR to another."
            ) from None

        def move_in(name: str) -> None:
            archive = folder.archive(name)
            archive.parent.mkdir(exist_ok=True)
            # An archive of the same version may be there, which a full disk must not damage.
            for copy, target in (("files", archive), ("grid", archive.with_name(grid.name))):
                with atomic_write(target, durable=True) as draft:
                    shutil.move(scratch / copy, draft)

        yield move_in


def with_private_folder(job: Job) -> Job:
    """Outside the run folder, and where a reboot leaves it."""
    return replace(job, private=str(user_cache_path("rayrig") / "private" / job.id))


def private_links(job: Job, given: Mapping[str, str], *, is_new: bool) -> dict[str, str]:
    """The run folder has no copy of these variables and files, so each launch reads them anew."""
    plan, variables = job.plan, completed(given, job.rules.variables)
    if is_new:  # Planning knew only of those that were given.
        refuse_to_store(plan, {name: variables[name] for name in variables.keys() - given.keys()})
    links = variable_links(variables)
    for name, path in plan.private.items():
        try:
            content = Path(path).read_bytes()
        except OSError as error:
            raise InputError(
                f"{path} cannot be read: {error.strerror}. Trials get this file, and the run "
                "folder has no copy, since it may hold secrets. Put it back, or name the grid "
                "instead, with this folder as --out."
            ) from None
        planned = plan.manifest.digests.get(name) if plan.manifest else None
        if planned not in (None, digest_of(name, io.BytesIO(content))):
            _log.warning("%s has changed. The remaining trials get it as it is now.", path)
        links[name] = link_holding(content)
    return links


def keep_command_lines_out(folder: SweepFolder, variables: Mapping[str, str]) -> None:
    """Such as the launcher's own, with its `--env NAME=VALUE`."""
    if Mask(variables):
        (folder.root / "traces").mkdir(exist_ok=True)
        (folder.root / "traces" / NO_RAW_LOGS).write_text(
            "atop's raw logs are not fetched: their command lines may hold a value of --env.\n"
        )


def copy_released_inputs(folder: SweepFolder, job: Job, version: str) -> None:
    """Give an archive of release 0.1.0 the name of its version, and leave its secrets out."""
    with (
        suppress(FileNotFoundError, tarfile.TarError),
        tarfile.open(folder.archive(job.bundle)) as old,
        atomic_write(folder.archive(version), durable=True) as draft,
        tarfile.open(draft, "w") as new,
    ):
        for member in old:
            if not is_env_file(member.name):
                new.addfile(member, old.extractfile(member))


def drop_inputs(folder: SweepFolder, *, but: Collection[str]) -> None:
    """Also the drafts that a killed launcher left."""
    pattern = folder.archive("*")
    found = {*pattern.parent.glob(pattern.name), *pattern.parent.glob(f"{DRAFT_PREFIX}*")}
    for archive in found.difference(map(folder.archive, but)):
        archive.unlink()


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
