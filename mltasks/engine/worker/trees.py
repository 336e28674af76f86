"""An ended job leaves its unpacked files in the node's cache, and a later job takes them over.

Trials have hard links to these files, and root can write to anything and set its time back. Only
the ctime cannot be set. So a file is taken over only if its ctime shows that nothing but rayrig's
own linking has touched it. One job at a time has a tree, so no trial reaches another sweep's.
"""

import fcntl
import os
import secrets
import shutil
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from mltasks.engine.worker.listing import Stamp
from rayrig_common.disks import hides_mapped_writes
from rayrig_common.file_cache import FileCache

Names = dict[str, list[str]]  # The files of each part, by its key.

_WORTH_BYTES = 1 << 20
_WIDTH = 8  # Of a time in the record.
_TOUCHED = bytes(_WIDTH)


class ChangeTimes:
    """The ctime of each of a job's files, as rayrig last left it. All slots share the record."""

    def __init__(self, record: int, folder: Path, stamps: Mapping[str, Stamp]) -> None:
        self._record, self._folder, self._stamps = record, folder, stamps
        self._places = {name: number * _WIDTH for number, name in enumerate(stamps)}

    def begin(self) -> None:
        with os.fdopen(self._record, "wb", closefd=False) as record:
            record.writelines(_change_time(self._folder, name) for name in self._places)

    def is_untouched(self, name: str) -> bool:
        """The stamp shows a write that fell between two readings of the ctime in `relinking`."""
        is_as_sent = name in self._stamps and Stamp.of(self._folder / name) == self._stamps[name]
        return is_as_sent and self._is_as_left(name)

    def _is_as_left(self, name: str) -> bool:
        place = self._places[name]
        return _TOUCHED != os.pread(self._record, _WIDTH, place) == _change_time(self._folder, name)

    @contextmanager
    def relinking(self, name: str) -> Iterator[None]:
        """Within this, making or removing a link to the file does not count as touching it."""
        if (place := self._places.get(name)) is None:
            yield
            return
        fcntl.lockf(self._record, fcntl.LOCK_EX, _WIDTH, place)
        try:
            was_untouched = self._is_as_left(name)
            yield
            now = _change_time(self._folder, name) if was_untouched else _TOUCHED
            os.pwrite(self._record, now, place)
        finally:
            fcntl.lockf(self._record, fcntl.LOCK_UN, _WIDTH, place)


def leave_tree(
    cache: FileCache, files: Path, parts: Names, sizes: Mapping[str, int], times: ChangeTimes
) -> None:
    """Move the folder into the cache, with only the parts that no trial has touched."""
    stamps = {key: {name: _stamp(files, name) for name in names} for key, names in parts.items()}
    stamps = {key: of for key, of in stamps.items() if all(map(times.is_untouched, of))}
    sizes = {key: sizes[key] for key in stamps}
    if not cache.is_usable or (size := sum(sizes.values())) < _WORTH_BYTES:
        return
    if hides_mapped_writes(files.stat()):
        return
    _prune(files, {key: parts[key] for key in stamps})  # Of secrets, too.
    (tree := files.with_name("tree")).mkdir()
    (tree / "size").write_text(str(size))
    (tree / "sizes").write_bytes(msgspec.msgpack.encode(sizes))
    (tree / "stamps").write_bytes(msgspec.msgpack.encode(stamps))
    files.rename(tree / "files")
    tree.rename(cache.trees / secrets.token_hex(8))


def take_tree(cache: FileCache, files: Path, wanted: Collection[str]) -> Names:
    """Make a new folder, of the tree that has most of the wanted parts. Gives those that it has."""
    taken = files.with_name("tree")
    for tree in _useful_trees(cache, wanted):
        shutil.rmtree(taken, ignore_errors=True)
        # Another job may be first, or the cache may be on another disk.
        with suppress(OSError, msgspec.DecodeError):
            tree.rename(taken)
            record = (taken / "stamps").read_bytes()
            stamps = msgspec.msgpack.decode(record, type=dict[str, dict[str, bytes]])
            parts = {
                key: list(of)
                for key, of in stamps.items()
                if key in wanted and all(_stamp(taken / "files", n) == of[n] != b"" for n in of)
            }
            _prune(taken / "files", parts)
            (taken / "files").rename(files)
            shutil.rmtree(taken, ignore_errors=True)
            return parts
    files.mkdir()
    return {}


def _useful_trees(cache: FileCache, wanted: Collection[str]) -> Sequence[Path]:
    """The best first. One that mostly has other files is left for its own project."""
    shared = {}
    for record in cache.trees.glob("*/sizes") if cache.is_usable else ():
        with suppress(OSError, msgspec.DecodeError):
            sizes = msgspec.msgpack.decode(record.read_bytes(), type=dict[str, int])
            if 2 * (size := sum(sizes[k] for k in sizes if k in wanted)) >= sum(sizes.values()):
                shared[record.parent] = size
    return sorted(shared, key=shared.__getitem__, reverse=True)


def _prune(files: Path, parts: Names) -> None:
    """Delete all else, and the folders that are then empty."""
    kept = {name for names in parts.values() for name in names}

    def prune(folder: str | Path, prefix: str) -> None:
        for entry in list(os.scandir(folder)):
            if entry.is_dir(follow_symlinks=False):
                prune(entry.path, f"{prefix}{entry.name}/")
                with suppress(OSError):
                    Path(entry).rmdir()
            elif prefix + entry.name not in kept:
                Path(entry).unlink()

    prune(files, "")


def _stamp(folder: Path, name: str) -> bytes:
    """Empty for a file that is gone, or that has a link elsewhere."""
    with suppress(OSError):
        if (of := os.lstat(f"{folder}/{name}")).st_nlink == 1:
            return b"%d %d %d %d" % (of.st_ino, of.st_size, of.st_mtime_ns, of.st_ctime_ns)
    return b""


def _change_time(folder: Path, name: str) -> bytes:
    try:
        changed = os.lstat(f"{folder}/{name}").st_ctime_ns
    except OSError:
        return _TOUCHED
    return changed.to_bytes(_WIDTH) if changed % 10**9 else _TOUCHED  # Seconds are too coarse.
