"""A job as it travels to a place: the start of its folder there, as one tar stream."""

import io
import tarfile
from collections.abc import Mapping
from pathlib import Path
from typing import IO

from mltasks.engine import ENGINE_PACKAGES
from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job
from mltasks.engine.journal import Journal
from mltasks.engine.steps.resume import inherited
from rayrig_common.scratch import scratch_folder


def pack(
    folder: SweepFolder, job: Job, journal: Journal, scripts: Mapping[str, str], stream: IO[bytes]
) -> None:
    """Write the journal, the inputs, links and checkpoints, the engine under `code/`, scripts."""
    there = SweepFolder(Path())
    latest = journal.latest()
    with (
        scratch_folder(folder.private) as scratch,
        tarfile.open(fileobj=stream, mode="w|", dereference=True) as archive,
    ):
        archive.add(scratch, str(there.private), recursive=False)
        journal.copy_to(copy := scratch / "journal")
        archive.add(copy, str(there.journal))
        archive.add(folder.archive(job.bundle), str(there.archive(job.bundle)))
        grid = folder.archive(job.bundle).with_name(Path(job.plan.source.path).name)
        checkpoints = (folder.checkpoint(trial.id) for trial in job.missing(latest))
        for file in filter(Path.is_file, (grid, folder.links, *checkpoints)):
            archive.add(file, str(file.relative_to(folder.root)))
        for trial in inherited(job, latest):
            archive.add(folder.trial(trial), str(there.trial(trial)))
        for package in ENGINE_PACKAGES:
            for file in package.rglob("*.py"):
                archive.add(file, f"code/{file.relative_to(package.parent)}")
        for name, text in scripts.items():
            member, content = tarfile.TarInfo(name), text.encode()
            member.size, member.mode = len(content), 0o755
            archive.addfile(member, io.BytesIO(content))
