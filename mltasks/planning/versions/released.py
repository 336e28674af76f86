"""Run folders of release 0.1.0, whose plans have no manifest. Their archives give one."""

import posixpath
import tarfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import IO

from mltasks.engine.folder import grid_in_archive
from mltasks.engine.job import Job
from mltasks.plan import Manifest, Plan, Trial
from mltasks.planning.user_code.paths import with_folders
from mltasks.planning.user_code.shipping import LOCK_FILES, run_files_in
from mltasks.planning.versions.digests import digest_of, reads_docstrings
from mltasks.planning.versions.ignored import is_markdown, is_never_input
from mltasks.planning.versions.manifest import BUILTIN_TRAINER, ignoring, names_of, with_manifest


def with_manifest_from_archive(job: Job, archive: Path, new: Plan) -> Plan:
    """Where that release recorded nothing of a file, the file is taken to be as `new` has it."""
    plan, now = job.plan, new.manifest or Manifest()
    home = archive.parent.parent
    is_in_project = any(path == str(home / name) for name, path in new.files.items())
    is_of_run = run_files_in(home) if is_in_project else lambda _: False
    digests = {
        name: digest
        for name, digest in _archived(archive)
        if name in now.digests or not (is_of_run(name) or _is_known_not_to_count(name, new))
    }
    digests |= {name: file.version for name, file in plan.stored.items()}
    digests |= {name: now.digests[name] for name in _unrecorded(job, digests, now)}
    builtin = {trial.data: Path(trial.data).stem for trial in plan.trials if trial.data}
    if builtin:
        digests |= {**builtin, BUILTIN_TRAINER: "1"}

    # A path that is no longer shipped may have gone with the row that named it.
    gone = _paths(digests) - _paths(now.digests)
    trials = [
        replace(trial, reads=tuple(gone.intersection(_cells(trial)))) for trial in plan.trials
    ]
    named = {*builtin, *(path for trial in trials for path in trial.reads)}
    extra = tuple(sorted(named))
    named |= _paths(digests).intersection(now.named)
    grids = [plan.source, *(step.grid for step in plan.steps if step.grid)]
    own = [job.inventory, *(grid.path for grid in grids)]
    given = tuple(sorted({name for path in own for name in names_of(path, plan, new)}))
    manifest = Manifest(digests, tuple(sorted(named)), extra=extra, given=given)
    manifest = ignoring(manifest, {*now.ignored, *given})
    return with_manifest(replace(plan, trials=trials), manifest)


def _archived(archive: Path) -> Iterator[tuple[str, str]]:
    """Without its archive, every file of a project shows as added."""
    with suppress(OSError, tarfile.TarError), tarfile.open(archive) as opened:

        def files() -> Iterator[tuple[str, IO[bytes]]]:
            return ((each.name, file) for each in opened if (file := opened.extractfile(each)))

        docstrings = any(reads_docstrings(name, file) for name, file in files())
        yield from ((name, digest_of(name, file, docstrings=docstrings)) for name, file in files())


def _is_known_not_to_count(name: str, new: Plan) -> bool:
    is_grid = name.startswith(grid_in_archive(""))
    return is_grid or name in new.files or is_markdown(name) or is_never_input(name)


def _unrecorded(job: Job, digests: Mapping[str, str], now: Manifest) -> Iterator[str]:
    """Lock files that it did not ship, and data at an absolute path that is older than the job."""
    for name in now.digests.keys() - digests.keys():
        if name.startswith("/"):
            if Path(name).stat().st_mtime < job.requested:
                yield name
        elif posixpath.basename(name) in LOCK_FILES:
            yield name


def _paths(digests: Mapping[str, str]) -> set[str]:
    return {path for name in digests for path in with_folders(name)}


def _cells(trial: Trial) -> Iterator[str]:
    return (posixpath.normpath(each) for each in trial.params.values() if isinstance(each, str))
