"""A job's working folder on one node, and the traffic between it and the head."""

import contextlib
import fcntl
import os
import shutil
import tarfile
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ray

from mltasks.engine.entries import Row, from_row, to_row
from mltasks.engine.folder import INPUTS, SweepFolder
from mltasks.engine.transfer import Piece, batches, file_pieces, folder_pieces, size_of, store
from mltasks.record import Attempt

_HEAD = SweepFolder(Path())
_FULL_DISK_BYTES = 1 << 20


def attempt_name(attempt: Attempt) -> str:
    return f"{attempt.trial}.{attempt.number}"


@dataclass(frozen=True)
class Site:
    root: Path
    inbox: Any  # The head's Inbox actor.

    @property
    def job(self) -> str:
        return self.root.parent.name

    @property
    def files(self) -> Path:
        """The plan's files: every trial's working folder."""
        return self.root / "files"

    @property
    def cache(self) -> Path:
        return self.root / "cache"

    def output(self, attempt: Attempt) -> Path:
        return self.root / "attempts" / attempt_name(attempt)

    def desk(self, attempt: Attempt) -> Path:
        return self.root / "attempts" / f"{attempt_name(attempt)}.desk"

    def outputs_of(self, step: str) -> Path:
        return self.files / INPUTS / step

    def checkpoint(self, attempt: Attempt) -> Path:
        return self.root / "attempts" / f"{attempt_name(attempt)}.checkpoint"

    def _receipt(self, attempt: Attempt) -> Path:
        return self.root / "attempts" / f"{attempt_name(attempt)}.json"

    def set_up(self, bundle_name: str) -> None:
        """Fetch the plan's files, unless this node has them."""
        for folder in (self.cache, self.root / "attempts"):
            folder.mkdir(parents=True, exist_ok=True)
        if not self.files.exists():
            self._unpack(_HEAD.bundle(bundle_name), self.files)

    def fetch_outputs(self, step: str) -> int:
        """Fetch a finished step's outputs, unless this node has them. Gives the bytes moved."""
        with (self.root / f"{step}.lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # Another slot may be at it.
            if self.outputs_of(step).exists():
                return 0
            ray.get(self.inbox.pack.remote(step))
            self._unpack(_HEAD.parcel(step), self.outputs_of(step))
        return size_of(self.outputs_of(step))

    def make_room_for(self, attempt: Attempt) -> None:
        if self.output(attempt).exists():  # A scheduler died before it had noted this number.
            self.forget(attempt)
        self.output(attempt).mkdir()

    def is_full(self) -> bool:
        return shutil.disk_usage(self.root / "attempts").free < _FULL_DISK_BYTES

    def fetch_checkpoint(self, attempt: Attempt) -> None:
        self._download(_HEAD.checkpoint(attempt.trial), self.checkpoint(attempt))

    def send_checkpoint(self, attempt: Attempt) -> None:
        name = str(_HEAD.checkpoint(attempt.trial))
        self._upload(attempt, file_pieces(self.checkpoint(attempt), name))

    def deliver(self, attempt: Attempt) -> None:
        """Send an ended attempt's files, keeping a receipt in case the head never hears of it."""
        if attempt.ending != "lost":
            with contextlib.suppress(OSError):
                self._receipt(attempt).write_text(to_row(attempt).body)
        output = self.output(attempt)
        if _holds_anything(output):
            name = str(_HEAD.incoming / attempt_name(attempt))
            self._upload(attempt, folder_pieces(output, name))

    def receipts(self) -> Iterator[Attempt]:
        """The attempts that ended here lately, whether or not the head knows."""
        for receipt in (self.root / "attempts").glob("*.json"):
            with contextlib.suppress(ValueError):  # A power cut may have torn it.
                attempt = from_row(Row(None, "attempt", "", receipt.read_text()))
                assert isinstance(attempt, Attempt)
                yield attempt

    def forget(self, attempt: Attempt) -> None:
        self._receipt(attempt).unlink(missing_ok=True)
        self.checkpoint(attempt).unlink(missing_ok=True)
        for folder in (self.output(attempt), self.desk(attempt)):
            shutil.rmtree(folder, ignore_errors=True)

    def _upload(self, attempt: Attempt, pieces: Iterable[Piece]) -> None:
        for batch in batches(pieces):
            # While the head's disk is full, a result is worth waiting for.
            while batch := batch[ray.get(self.inbox.write.remote(batch, attempt_name(attempt))) :]:
                time.sleep(1)

    def _unpack(self, name: Path, target: Path) -> None:
        """Turn an archive on the head into a folder here, which appears whole or not at all."""
        packed, unpacked = self.root / name.name, self.root / f"{name.name}.unpacking"
        self._download(name, packed)
        shutil.rmtree(unpacked, ignore_errors=True)
        unpacked.mkdir()
        with tarfile.open(packed) as archive:
            archive.extraction_filter = getattr(tarfile, "data_filter", None)  # New in 3.11.4.
            archive.extractall(unpacked)
        packed.unlink()
        for file in filter(Path.is_file, unpacked.rglob("*")):
            with file.open("rb") as opened:
                os.fsync(opened.fileno())
        target.parent.mkdir(exist_ok=True)
        unpacked.rename(target)

    def _download(self, name: Path, target: Path) -> None:
        offset = 0
        while piece := ray.get(self.inbox.read.remote(str(name), offset)):
            store(target.parent, Piece(target.name, offset, piece.data, piece.last), target.name)
            if piece.last:
                return
            offset += len(piece.data)


def _holds_anything(folder: Path) -> bool:
    try:
        return any(entry.name != "log.txt" or entry.stat().st_size for entry in os.scandir(folder))
    except FileNotFoundError:
        return False
