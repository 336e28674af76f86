"""Requests to a job that has started: cancel trials, move the deadline, go on with an edited plan.

Each is a file in the job's folder. The scheduler carries it out, and writes a `Reply` to the
journal along with what it has done. A request without a reply is still open, so none is lost or
done twice when the scheduler is restarted.
"""

import json
import os
import shutil
import tarfile
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import IO

import msgspec

from mltasks.engine.entries import Reply
from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job, Rules
from mltasks.engine.journal import Journal
from mltasks.engine.links import add_links
from mltasks.engine.shipment import END_OF_TAR, tar_header, tar_member, tar_padding
from mltasks.engine.supervisor import is_supervised
from mltasks.record import Launch
from rayrig_common.files import atomic_write

CHANGED_MEANWHILE = (
    "Another rayrig has changed the sweep meanwhile, and this edit would undo that. To apply it "
    "all the same, run the command again."
)

_REPLY_SECONDS = 30
_POLL_SECONDS = 0.1
_LINKS = "links"  # Among the files that travel with a request.


class Cancel(msgspec.Struct, frozen=True, tag=True):
    trials: tuple[str, ...]


class NewRules(msgspec.Struct, frozen=True, tag=True):
    rules: Rules
    notice: str  # For those who follow the sweep, once it is done.

    def applied_to(self, job: Job) -> Job:
        return replace(job, rules=self.rules, edits=job.edits + 1)


class Edit(msgspec.Struct, frozen=True, tag=True):
    job: Job  # Takes the place of the one with its id, and has the `edits` of its base.
    notice: str

    def applied_to(self, job: Job) -> Job:
        revision = job.revision + (_on_nodes(job) != _on_nodes(self.job))
        return replace(self.job, revision=revision, edits=self.job.edits + 1)

    def would_undo(self, job: Job) -> bool:
        """Whether the job has had a change that the sender did not know of."""
        return job.id != self.job.id or job.edits > self.job.edits


JobRequest = Cancel | NewRules | Edit


class Outcome(msgspec.Struct, frozen=True):
    """With neither of these, the request is still open."""

    reply: Reply | None
    has_ended: bool  # The job.


def _on_nodes(job: Job) -> tuple[object, ...]:
    """What a node is set up with, as far as an edit can change it and a trial can tell."""
    return job.plan.version, job.plan.trainer, job.plan.empty_folders, job.import_paths


def new_name(job: Job) -> str:
    """Names sort in the order in which their requests were made."""
    return f"{job.id}-{time.time_ns():020}"


def keep_copy(folder: SweepFolder, name: str, request: JobRequest) -> None:
    """In the run folder, whose journal does not tell of a request that is still open."""
    with atomic_write(folder.requests / name) as draft:
        draft.write_bytes(_json(request))


def _json(request: JobRequest) -> bytes:
    return json.dumps(msgspec.to_builtins(request)).encode()


def open_requests(folder: SweepFolder, job: Job, closed: Collection[str]) -> dict[str, JobRequest]:
    """The job's other requests by name, oldest first."""
    try:
        files = sorted(folder.requests.iterdir())
    except FileNotFoundError:
        return {}
    return {
        file.name: msgspec.convert(json.loads(file.read_bytes()), JobRequest)
        for file in files
        if file.name.startswith(job.id) and not file.suffix and file.name not in closed
    }


def replies_in(journal: Journal) -> dict[str, Reply]:
    return {reply.request: reply for reply in journal.all(Reply)}


def job_as_asked(journal: Journal) -> Job:
    """The journal's job, as it will be once its open requests are carried out."""
    closed, job = replies_in(journal), journal.job()
    for request in open_requests(journal.folder, job, closed).values():
        if isinstance(request, NewRules) or (
            isinstance(request, Edit) and not request.would_undo(job)
        ):
            job = request.applied_to(job)
    return job


def place_grids(journal: Journal) -> None:
    """An edit's grid replaces the folder's copy only once the journal has the plan of its rows."""
    folder = journal.folder
    for grid in sorted(folder.requests.glob(folder.edited_grid("[!.]*").name)):
        if reply := replies_in(journal).get(grid.stem):
            with suppress(FileNotFoundError):  # Another process was first.
                if reply.refusal:
                    grid.unlink()
                else:
                    shutil.move(grid, folder.grid(journal.job().plan.source.path))


def pack(
    stream: IO[bytes],
    folder: SweepFolder,
    name: str,
    request: JobRequest,
    files: Collection[Path],
    links: Mapping[str, str],
) -> None:
    """A request, after all that it needs: files of the folder, and links to add to the job's."""
    if links:
        stream.write(tar_member(_LINKS, json.dumps(links).encode()))
    for file in files:
        with file.open("rb") as content:
            size = os.fstat(content.fileno()).st_size
            stream.write(tar_header(str(file.relative_to(folder.root)), size))
            shutil.copyfileobj(content, stream)
            stream.write(tar_padding(size))
    stream.write(tar_member(str((folder.requests / name).relative_to(folder.root)), _json(request)))
    stream.write(END_OF_TAR)


def unpack(stream: IO[bytes], journal: Journal) -> None:
    """Put what `pack` wrote in the job's folder. Each file appears whole or not at all."""
    folder = journal.folder
    folder.requests.mkdir(exist_ok=True)
    with tarfile.open(fileobj=stream, mode="r|") as archive:
        for member in archive:
            content = archive.extractfile(member)
            assert content is not None
            if member.name == _LINKS:
                add_links(journal.job(), folder, json.load(content))
                continue
            with (
                atomic_write(folder.root / member.name, durable=True) as draft,
                draft.open("wb") as copy,
            ):
                shutil.copyfileobj(content, copy)


def wait_for_outcome(journal: Journal, name: str) -> Outcome:
    """It waits only while a scheduler runs, and not for long."""
    folder, give_up_at = journal.folder, time.monotonic() + _REPLY_SECONDS
    requested = journal.job().requested
    has_begun = any(launch.requested == requested for launch in journal.all(Launch))
    while True:
        may_run = has_begun if folder.is_shared else is_supervised(folder)
        has_ended = journal.job_state().ending is not None  # Asked first, to miss no reply.
        reply = replies_in(journal).get(name)
        if reply or has_ended or not may_run or time.monotonic() > give_up_at:
            return Outcome(reply, has_ended)
        time.sleep(_POLL_SECONDS)
