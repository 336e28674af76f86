"""A job's working folder on one node, and the traffic between it and the head."""

import contextlib
import fcntl
import os
import shutil
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
import psutil

from mltasks.engine.entries import Row, from_row, to_row
from mltasks.engine.folder import INPUTS, SweepFolder, attempt_name
from mltasks.engine.inbox import Inbox
from mltasks.engine.shipment import Shipment
from mltasks.engine.transfer import Chunk, batches, file_chunks, folder_chunks, size_of, store
from mltasks.engine.worker.downloads import Download, fetch_stored
from mltasks.engine.worker.listing import FileListing, listing_of, walk
from mltasks.engine.worker.trees import ChangeTimes, Names, leave_tree
from mltasks.engine.worker.unpacking import Unpacker
from mltasks.record import Attempt
from rayrig_common.archives import extract
from rayrig_common.file_cache import CACHE_IN_PREFIX, DEFAULT_MEGABYTES, FileCache
from rayrig_common.files import atomic_write, sync

WORKDIR = "project"  # In a slot's folder.

_HEAD = SweepFolder(Path())
_FULL_DISK_BYTES = 1 << 20


class _Unpacked(msgspec.Struct, frozen=True):
    shipment: Shipment
    names: Names


@dataclass(frozen=True)
class NodeFolder:
    job: str
    node: str
    inbox: Any  # The head's Inbox actor, or an Inbox where the head is the only node.
    downloads: Sequence[Download]
    slots: int
    cache_folder: str | None = field(default=None, kw_only=True)  # As a job has these three.
    cache_megabytes: int = field(default=DEFAULT_MEGABYTES, kw_only=True)
    revision: int = field(default=0, kw_only=True)

    @cached_property
    def root(self) -> Path:
        """On the node that asks. Its name keeps apart nodes whose prefix is on one shared disk."""
        return Path(os.environ["RAYRIG_PREFIX"], "sweeps", "work", self.job, self.node)

    @property
    def left_behind(self) -> Path:
        """Files of finished trials that did not come back. It outlasts the job."""
        return Path(os.environ["RAYRIG_PREFIX"], "left")

    @cached_property
    def _shipped(self) -> Path:
        """One for each revision, so that an edit changes no file under a running trial."""
        return self.root / f"revision-{self.revision}"

    @cached_property
    def files(self) -> Path:
        """The plan's files, from which working folders are made."""
        return self._shipped / "files"

    @cached_property
    def cache(self) -> Path:
        return self.root / "cache"

    @property
    def lasting_cache(self) -> Path:
        """The folder of the node's `FileCache`."""
        return Path(self.cache_folder or Path(os.environ["RAYRIG_PREFIX"], CACHE_IN_PREFIX))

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

    def _cancel_mark(self, attempt: Attempt) -> Path:
        return self._attempts / f"{attempt_name(attempt)}.cancelled"

    def _listing(self, step: str | None) -> Path:
        return self._shipped / "listings" / (f"step-{step}" if step else "project")

    def ask_inbox(self, method: str, *arguments: object) -> Any:
        if isinstance(self.inbox, Inbox):
            return getattr(self.inbox, method)(*arguments)
        import ray  # Late, since `rayrig try` has none.

        return ray.get(getattr(self.inbox, method).remote(*arguments))

    def set_up(self, shipment: Shipment) -> None:
        """Have the plan's files. Only those that this node has never had come from the head."""
        for folder in (self.cache, self._attempts, self._shipped):
            folder.mkdir(parents=True, exist_ok=True)
        if self.has_files():
            return
        if not (record := self._shipped / "unpacked").exists():
            shutil.rmtree(self.files, ignore_errors=True)
            names = self._unpacker().unpack_all(shipment, self.files)
            with atomic_write(record, durable=True) as draft:
                draft.write_bytes(msgspec.json.encode(_Unpacked(shipment, names)))
        fetch_stored(self.downloads, self.files)
        self._list(None)

    def drop_revisions(self, in_use: Collection[int]) -> None:
        """Delete the files of the earlier ones that no trial uses."""
        for revision in set(range(self.revision)).difference(in_use):
            shutil.rmtree(replace(self, revision=revision)._shipped, ignore_errors=True)

    def has_files(self) -> bool:
        return self._listing(None).exists()

    def fetch_outputs(self, step: str) -> int:
        """Fetch a finished step's outputs, unless this node has them. Gives the bytes moved."""
        with self._lock(step):
            if self._listing(step).exists():
                return 0
            self.ask_inbox("pack", step)
            self._unpack_outputs(step, self.files)
            self._list(step)
        return size_of(self.files / _prefix(step))

    def listing(self, step: str | None) -> FileListing:
        """Of a step's outputs, or else of the plan's files."""
        return msgspec.msgpack.decode(self._listing(step).read_bytes(), type=FileListing)

    def fetch_again(self, name: str, step: str | None) -> Path:
        """An intact copy of a file that a trial has written to. No working folder links to it."""
        spare = self._shipped / "spare" / self._listing(step).name
        with self._lock(step):
            if step:
                self._unpack_outputs(step, spare)
            elif not (spare / name).exists():
                self._unpack_again(name, spare)
        return spare / name

    def new_workdir(self) -> Path:
        """A path for this process's own. Those of slots that have died are removed."""
        for earlier in self.root.glob("slots/*"):
            if earlier.name.isdigit() and not psutil.pid_exists(int(earlier.name)):
                self.remove_workdir(earlier)
        return self.root / "slots" / str(os.getpid())

    def remove_workdir(self, parent: Path) -> None:
        if (parent / WORKDIR).is_dir() and not (parent / WORKDIR).is_symlink():
            with contextlib.suppress(OSError), self.change_times(self.listing(None)) as times:
                for name, entry in walk(parent / WORKDIR):
                    if entry.is_file(follow_symlinks=False):
                        with times.relinking(name):
                            Path(entry).unlink()
        shutil.rmtree(parent, ignore_errors=True)

    @contextlib.contextmanager
    def change_times(self, listing: FileListing) -> Iterator[ChangeTimes]:
        """Of the plan's files, given their listing."""
        record = os.open(self._shipped / "change-times", os.O_RDWR | os.O_CREAT, 0o600)
        try:
            yield ChangeTimes(record, self.files, listing.files)
        finally:
            os.close(record)

    def make_room_for(self, attempt: Attempt) -> None:
        if self.output(attempt).exists():  # A scheduler died before it had noted this number.
            self.forget(attempt)
        self.output(attempt).mkdir()

    def cancel(self, attempt: Attempt) -> None:
        """Its slot sees this within a moment, or else when it begins."""
        self._cancel_mark(attempt).touch()

    def is_cancelled(self, attempt: Attempt) -> bool:
        return self._cancel_mark(attempt).exists()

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
        """What later jobs can use of it goes to the cache."""
        cache = self.file_cache()
        with contextlib.suppress(OSError), self.change_times(self.listing(None)) as times:
            for parent in (*self.root.glob("slots/*"), self.root / "workers"):
                self.remove_workdir(parent)
            unpacked = self._unpacked()
            sizes = {part.key: part.size for part in unpacked.shipment.parts}
            leave_tree(cache, self.files, unpacked.names, sizes, times)
        shutil.rmtree(self.root, ignore_errors=True)
        with contextlib.suppress(OSError):  # On a shared disk, it has other nodes' folders.
            self.root.parent.rmdir()
        cache.trim()

    def file_cache(self) -> FileCache:
        return FileCache(self.lasting_cache, self.cache_megabytes)

    def _unpacker(self) -> Unpacker:
        return Unpacker(self.file_cache(), self.ask_inbox, self._shipped)

    def _unpacked(self) -> _Unpacked:
        return msgspec.json.decode((self._shipped / "unpacked").read_bytes(), type=_Unpacked)

    @contextlib.contextmanager
    def _lock(self, step: str | None) -> Iterator[None]:
        """Another slot may be fetching the same files."""
        with (self.root / f"{self._listing(step).name}.lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def _list(self, step: str | None) -> None:
        listing = listing_of(self.files / _prefix(step), _prefix(step), self.slots)
        if step is None:
            with self.change_times(listing) as times:
                times.begin()
        self._listing(step).parent.mkdir(exist_ok=True)
        with atomic_write(self._listing(step), durable=True) as draft:
            draft.write_bytes(msgspec.msgpack.encode(listing))

    def _upload(self, attempt: Attempt, chunks: Iterable[Chunk]) -> None:
        for batch in batches(chunks):
            # While the head's disk is full, a result is worth waiting for.
            while batch := batch[self.ask_inbox("write", batch, attempt_name(attempt)) :]:
                time.sleep(1)

    def _unpack_outputs(self, step: str, files: Path) -> None:
        """Turn an archive on the head into a folder here, which appears whole or not at all."""
        if (target := files / _prefix(step)).exists():
            return
        name = _HEAD.packed_outputs(step)
        self._download(name, packed := self.root / name.name)
        target.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(target, durable=True) as draft:
            draft.mkdir()
            extract(packed, draft)
        packed.unlink()

    def _unpack_again(self, name: str, spare: Path) -> None:
        """One of the plan's files, and the others of its part. Each appears whole or not at all."""
        unpacked, draft = self._unpacked(), self._shipped / "draft"
        for part in (each for each in unpacked.shipment.parts if name in unpacked.names[each.key]):
            for each in self._unpacker().unpack(part, draft):
                (spare / each).parent.mkdir(parents=True, exist_ok=True)
                sync(draft / each)
                (draft / each).replace(spare / each)
        fetch_stored([each for each in self.downloads if each.name == name], spare)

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
