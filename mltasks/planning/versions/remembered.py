"""Remembers the hashes of files on this machine, for as long as the files cannot have changed.

A write, a replacement and a time that is set back all change a file's ctime or its inode. As in
Git, nothing is remembered of a file so new that a further write could get the same time.
"""

import hashlib
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec
from platformdirs import user_cache_path

from rayrig_common.disks import hides_mapped_writes
from rayrig_common.files import atomic_write, sync

LARGE_BYTES = 1 << 20  # A larger file is in no group.

_RACY_NS = 3 * 10**9  # More than a tick of any file system's clock.
_WORTH_BYTES, _OPEN_BYTES = 128 << 10, 4 << 10  # Less is read again. What opening a file costs.
_GROUP_FILES, _GROUP_BYTES = 256, 32 << 20
_MOST_RECORDS = 20_000


class Remembered:
    """What is known of these files as they are now. Make it before they are read."""

    def __init__(self, what: str, paths: Sequence[str | Path]) -> None:
        self._paths, now = paths, time.time_ns()
        self.statuses = list(map(os.stat, paths))
        self._is_settled = all(each.st_ctime_ns < now - _RACY_NS for each in self.statuses)
        self._stamps = list(map(_stamp, self.statuses))
        self._record: Path | None = None
        if sum(each.st_size + _OPEN_BYTES for each in self.statuses) >= _WORTH_BYTES:
            key = hashlib.sha256(ascii([what, self._stamps]).encode()).hexdigest()
            self._record = _folder() / key

    def recall(self) -> list[str] | None:
        if self._record is None:
            return None
        with suppress(OSError, msgspec.DecodeError):
            hashes = msgspec.json.decode(self._record.read_bytes(), type=list[str])
            os.utime(self._record)
            return hashes
        # A write to a mapped file changes its times only if that page has been written out.
        for path, status in zip(self._paths, self.statuses, strict=True):
            if status.st_size > LARGE_BYTES:
                with suppress(OSError):
                    sync(Path(path))
        return None

    def changed(self) -> list[str | Path]:
        """The files that are no longer as they were when this was made."""
        pairs = zip(self._paths, self._stamps, strict=True)
        return [path for path, stamp in pairs if _stamp(os.stat(path)) != stamp]  # noqa: PTH116

    def _may_have_changed(self) -> bool:
        return any(map(hides_mapped_writes, self.statuses)) or bool(self.changed())

    def remember(self, hashes: Sequence[str]) -> None:
        if self._record and self._is_settled and not self._may_have_changed():
            with suppress(OSError):
                self._record.parent.mkdir(0o700, parents=True, exist_ok=True)
                with atomic_write(self._record) as draft:
                    draft.write_bytes(msgspec.json.encode(hashes))


def of_content(path: str | Path) -> Remembered:
    """For the SHA-256 of one file."""
    return Remembered("sha256", [path])


def sha256_of(path: Path) -> str:
    if not (hashes := (known := of_content(path)).recall()):
        with path.open("rb") as file:
            known.remember(hashes := [hashlib.file_digest(file, "sha256").hexdigest()])
    return hashes[0]


def grouped(sizes: Mapping[str, int]) -> Iterator[list[str]]:
    """Small files in groups. Their names end the groups, so a new file changes only its own."""
    group: list[str] = []
    size = 0
    for name in sorted(sizes):
        group.append(name)
        size += sizes[name]
        is_last = hashlib.sha256(os.fsencode(name)).digest()[0] % _GROUP_FILES == 0
        if is_last or size > _GROUP_BYTES:
            yield group
            group, size = [], 0
    if group:
        yield group


def forget_oldest() -> None:
    with suppress(OSError):
        if len(records := list(os.scandir(_folder()))) > _MOST_RECORDS:
            records.sort(key=lambda record: record.stat().st_mtime)
            for record in records[: -_MOST_RECORDS // 2]:
                Path(record).unlink()


def _folder() -> Path:
    return user_cache_path("rayrig") / "hashes"


def _stamp(status: os.stat_result) -> tuple[int, ...]:
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
