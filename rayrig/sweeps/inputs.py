"""The run folder's own copy of what a job needs, so that it can be resumed with nothing else."""

import io
import logging
import os
import re
import shutil
import tarfile
import tempfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from platformdirs import user_cache_path

from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job
from mltasks.engine.links import link_holding, variable_links
from mltasks.engine.shipment import DamagedError, Shipment, shipment_in, write_archive
from mltasks.plan import Plan
from mltasks.planning.versions.digests import digest_of, is_env_file
from mltasks.planning.versions.remembered import forget_oldest
from rayrig.backends.local import own_cache
from rayrig.sweeps.packing import pack_parts
from rayrig.sweeps.variables import completed, refuse_to_store
from rayrig_common.errors import InputError
from rayrig_common.file_cache import DEFAULT_MEGABYTES, FileCache, link_or_copy
from rayrig_common.files import DRAFT_PREFIX, atomic_write, sync
from rayrig_common.messages import quoted
from rayrig_common.scratch import scratch_folder

_log = logging.getLogger(__name__)

_CACHE_VARIABLE = "RAYRIG_CACHE_MEGABYTES"
_OUTPUTS = (
    "results.csv",
    "results.xlsx",
    "summary.csv",
    "superseded.csv",
    "report.html",
    "compute_cost.csv",
)
_FLOW_OUTPUTS = ("steps.csv", "steps", "sweeps")


class MoveIn(Protocol):
    def __call__(self, name: str, edited_grid: Path | None = None) -> None:
        """Put the copies in the run folder, given the version's name.

        An edit, which may yet come to nothing, has a place of its own for the grid.
        """


@contextmanager
def packed_inputs(folder: SweepFolder, job: Job) -> Iterator[MoveIn]:
    """Copy the grid and the plan's files now, before they can be edited to differ from the plan."""
    grid, cache = Path(job.plan.source.path), FileCache(own_cache(), job.cache_megabytes)
    _refuse_to_overwrite(folder, grid)
    if job.plan.steps:
        _refuse_to_overwrite_steps(folder)
    with ExitStack() as stack:
        scratch, shipment = _packed(job.plan, cache, stack)

        def move_in(name: str, edited_grid: Path | None = None) -> None:
            folder.parts.mkdir(parents=True, exist_ok=True)
            for digest in shipment.sizes:
                if not _is_same(scratch / digest, folder.parts / digest):
                    _put(scratch / digest, folder.parts / digest)
            sync(folder.parts)
            _put(scratch / "grid", edited_grid or folder.grid(job.plan.source.path))
            shipment.save(folder.shipment(name))
            write_archive(folder, name)
            if edited_grid is None:
                stack.close()

        yield move_in


def check_inputs(folder: SweepFolder, name: str) -> None:
    """Raises InputError unless the run folder has all of this version's files."""
    try:
        folder.archive(name).stat()
        for digest, size in shipment_in(folder, name).sizes.items():
            if (folder.parts / digest).stat().st_size != size:
                raise DamagedError(folder.parts / digest)
    except FileNotFoundError as error:
        problem = f"{error.filename} is missing"
    except (ValueError, tarfile.TarError):
        problem = f"{folder.archive(name)} or the list beside it is damaged"
    except OSError as error:
        problem = str(error)
    else:
        return
    raise InputError(f"{problem}. Name the grid instead, with this folder as --out.")


def cache_megabytes() -> int:
    text = os.environ.get(_CACHE_VARIABLE, "").strip() or str(DEFAULT_MEGABYTES)
    if not re.fullmatch(r"[0-9]{1,12}", text):
        raise InputError(
            f"{_CACHE_VARIABLE} is {quoted(text)}. Give a whole number of megabytes, such as "
            f"{DEFAULT_MEGABYTES}."
        )
    return int(text)


def _packed(plan: Plan, cache: FileCache, stack: ExitStack) -> tuple[Path, Shipment]:
    """On the cache's disk, where a link is enough. If that has no room, in the temporary folder."""

    def pack_in(parent: Path | None) -> tuple[Path, Shipment]:
        with ExitStack() as attempt:
            scratch = attempt.enter_context(scratch_folder(parent))
            shutil.copyfile(plan.source.path, scratch / "grid")
            shipment = pack_parts(plan, scratch, cache)
            stack.push(attempt.pop_all())
        cache.trim()
        forget_oldest()
        return scratch, shipment

    if cache.is_usable:
        with suppress(OSError):
            return pack_in(cache.root)
        cache.trim()
        cache.is_usable = False
    try:
        return pack_in(None)
    except OSError as error:
        raise InputError(
            f"The sweep's files cannot be packed in {tempfile.gettempdir()}: {error}. "
            "If that disk is full, set TMPDIR to another."
        ) from None


def _put(copy: Path, target: Path) -> None:
    with atomic_write(target) as draft:
        link_or_copy(copy, draft)
        if draft.stat().st_nlink <= 2:  # A third link is the cache's, which has synced the file.
            sync(draft)


def _is_same(part: Path, target: Path) -> bool:
    """On another disk, an earlier copy does if it still has the size and the time."""
    if not target.exists():
        return False
    here, there = part.stat(), target.stat()
    if here.st_dev == there.st_dev and there.st_nlink > 1:
        return here.st_ino == there.st_ino
    return (here.st_size, int(here.st_mtime)) == (there.st_size, int(there.st_mtime))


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
    """Also the parts that no version has any more, and the drafts that a killed launcher left."""
    kept = [name for name in but if folder.archive(name).exists()]
    inputs = folder.parts.parent
    any_name = "[a-z0-9]" * 12  # The user may have files here too.
    patterns = (folder.archive(any_name).name, folder.shipment(any_name).name, f"{DRAFT_PREFIX}*")
    found = {file for pattern in patterns for file in inputs.glob(pattern)}
    found.update(folder.parts.glob("*"))
    for name in kept:
        found -= {folder.archive(name), folder.shipment(name)}
        with suppress(FileNotFoundError):
            found -= {folder.parts / each for each in Shipment.load(folder.shipment(name)).sizes}
    for file in found:
        file.unlink()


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
