"""A job's working folder on one node, and the traffic between it and the head."""

import contextlib
import fcntl
import os
import shutil
import tarfile
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
import psutil

from mltasks.engine.entries import Row, from_row, to_row
from mltasks.engine.folder import INPUTS, SweepFolder
from mltasks.engine.inbox import Inbox
from mltasks.engine.transfer import Chunk, batches, file_chunks, folder_chunks, size_of, store
from mltasks.engine.worker.downloads import Download, fetch_stored
from mltasks.engine.worker.listing import FileListing, listing_of
from mltasks.record import Attempt
from rayrig_common.files import atomic_write

_HEAD = SweepFolder(Path())
_FULL_DISK_BYTES = 1 << 20


def attempt_name(attempt: Attempt) -> str:
    return f"{attempt.trial}.{attempt.number}"


@dataclass(frozen=True)
class NodeFolder:
    job: str
    node: str
    inbox: Any  # The head's Inbox actor, or an Inbox where the head is the only node.
    archive: str  # Names the plan's files there.
    downloads: Sequence[Download]
    slots: int

    @cached_property
    def root(self) -> Path:
        """On the node that asks. Its name keeps apart nodes whose prefix is on one shared disk."""
        return Path(os.environ["RAYRIG_PREFIX"], "sweeps", "work", self.job, self.node)

    @property
    def left_behind(self) -> Path:
        """Files of finished trials that did not come back. It outlasts the job."""
        return Path(os.environ["RAYRIG_PREFIX"], "left")

    @cached_property
    def files(self) -> Path:
        """The plan's files, from which working folders are made."""
        return self.root / "files"

    @cached_property
    def cache(self) -> Path:
        return self.root / "cache"

    @cached_property
    def _attempts(self) -> Path:
        return self.root / "attempts"

    def output(self, attempt: Attempt) -> Path:
        return self._attempts / attempt_name(attempt)

    def log(self, attempt: Attempt) -> Path:
        return self.output(attempt) / "log.txt"

    def checkpoint(self, attempt: Attempt) -> Path:
        return self._attempts / f"{attempt_name(attempt)}.checkpoint"

    def _receipt(self, attempt: Attempt) -> Path:
        return self._attempts / f"{attempt_name(attempt)}.json"

    def _listing(self, step: str | None) -> Path:
        return self.root / "listings" / (f"step-{step}" if step else "project")

    def ask_inbox(self, method: str, *arguments: object) -> Any:
        if isinstance(self.inbox, Inbox):
            return getattr(self.inbox, method)(*arguments)
        import ray  # Late, since `rayrig try` has none.

        return ray.get(getattr(self.inbox, method).remote(*arguments))

    def set_up(self) -> None:
        """Fetch the plan's files, unless this node has them."""
        for folder in (self.cache, self._attempts):
            folder.mkdir(parents=True, exist_ok=True)
        if not self.has_files():
            self._unpack(None, self.files)
            fetch_stored(self.downloads, self.files)
            self._list(None)

    def has_files(self) -> bool:
        return self._listing(None).exists()

    def fetch_outputs(self, step: str) -> int:
        """Fetch a finished step's outputs, unless this node has them. Gives the bytes moved."""
        with self._lock(step):
            if self._listing(step).exists():
                return 0
            self.ask_inbox("pack", step)
            self._unpack(step, self.files)
            self._list(step)
        return size_of(self.files / _prefix(step))

    def listing(self, step: str | None) -> FileListing:
        """Of a step's outputs, or else of the plan's files."""
        return msgspec.msgpack.decode(self._listing(step).read_bytes(), type=FileListing)

    def fetch_again(self, name: str, step: str | None) -> Path:
        """An intact copy of a file that a trial has written to. No working folder links to it."""
        spare = self.root / "spare" / self._listing(step).name
        with self._lock(step):
            self._unpack(step, spare)
            fetch_stored([each for each in self.downloads if each.name == name], spare)
        return spare / name

    def new_workdir(self) -> Path:
        """A path for this process's own. Those of slots that have died are removed."""
        for earlier in self.root.glob("slots/*"):
            if earlier.name.isdigit() and not psutil.pid_exists(int(earlier.name)):
                shutil.rmtree(earlier, ignore_errors=True)
        return self.root / "slots" / str(os.getpid())

    def make_room_for(self, attempt: Attempt) -> None:
        if self.output(attempt).exists():  # A scheduler died before it had noted this number.
            self.forget(attempt)
        self.output(attempt).mkdir()

    def is_full(self) -> bool:
        return shutil.disk_usage(self._attempts).free < _FULL_DISK_BYTES

    def fetch_checkpoint(self, attempt: Attempt) -> None:
        self._download(_HEAD.checkpoint(attempt.trial), self.checkpoint(attempt))

    def send_checkpoint(self, attempt: Attempt) -> None:
        name = str(_HEAD.checkpoint(attempt.trial))
        self._upload(attempt, file_chunks(self.checkpoint(attempt), name))

    def deliver(self, attempt: Attempt) -> None:
        """Send an ended attempt's files, keeping a receipt in case the head never hears of it."""
        if attempt.ending != "lost":
            with contextlib.suppress(OSError):
                self._receipt(attempt).write_text(to_row(attempt).body)
        self.send_output(attempt)

    def send_output(self, attempt: Attempt) -> None:
        output = self.output(attempt)
        if _holds_anything(output):
            name = str(_HEAD.incoming / attempt_name(attempt))
            self._upload(attempt, folder_chunks(output, name))

    def receipts(self) -> Iterator[Attempt]:
        """The attempts that ended here lately, whether or not the head knows."""
        for receipt in self._attempts.glob("*.json"):
            with contextlib.suppress(ValueError):  # A power cut may have torn it.
                attempt = from_row(Row(None, "attempt", "", receipt.read_text()))
                assert isinstance(attempt, Attempt)
                yield attempt

    def forget(self, attempt: Attempt) -> None:
        self._receipt(attempt).unlink(missing_ok=True)
        self.checkpoint(attempt).unlink(missing_ok=True)
        shutil.rmtree(self.output(attempt), ignore_errors=True)

    def remove(self) -> None:
        shutil.rmtree(self.root.parent, ignore_errors=True)

    @contextlib.contextmanager
    def _lock(self, step: str | None) -> Iterator[None]:
        """Another slot may be fetching the same files."""
        with (self.root / f"{self._listing(step).name}.lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def _list(self, step: str | None) -> None:
        listing = listing_of(self.files / _prefix(step), _prefix(step), self.slots)
        self._listing(step).parent.mkdir(exist_ok=True)
        with atomic_write(self._listing(step), durable=True) as draft:
            draft.write_bytes(msgspec.msgpack.encode(listing))

    def _upload(self, attempt: Attempt, chunks: Iterable[Chunk]) -> None:
        for batch in batches(chunks):
            # While the head's disk is full, a result is worth waiting for.
            while batch := batch[self.ask_inbox("write", batch, attempt_name(attempt)) :]:
                time.sleep(1)

    def _unpack(self, step: str | None, files: Path) -> None:
        """Turn an archive on the head into a folder here, which appears whole or not at all."""
        if (target := files / _prefix(step)).exists():
            return
        name = _HEAD.packed_outputs(step) if step else _HEAD.archive(self.archive)
        self._download(name, packed := self.root / name.name)
        target.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(target, durable=True) as draft, tarfile.open(packed) as archive:
            draft.mkdir()
            archive.extraction_filter = getattr(tarfile, "data_filter", None)  # New in 3.11.4.
            archive.extractall(draft)
        packed.unlink()

    def _download(self, name: Path, target: Path) -> None:
        offset = 0
        while chunk := self.ask_inbox("read", str(name), offset):
            store(target.parent, Chunk(target.name, offset, chunk.data, chunk.last), target.name)
            if chunk.last:
                return
            offset += len(chunk.data)


def _prefix(step: str | None) -> str:
    """Where a step's outputs lie among the plan's files."""
    return f"{INPUTS}/{step}/" if step else ""


def _holds_anything(folder: Path) -> bool:
    try:
        return any(entry.name != "log.txt" or entry.stat().st_size for entry in os.scandir(folder))
    except FileNotFoundError:
        return False
