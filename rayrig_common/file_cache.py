"""A machine's cache of shipped files, each under the SHA-256 of its content.

The built-in trainer also keeps what it has computed here, under a SHA-256 of its inputs.

Whoever needs a file gets a hard link of their own, so dropping an entry harms no sweep and nothing
takes a lock. No user's code gets such a link. A cache that fails only lacks the file.

A head runs this file's text before it has any other code, so it imports only the standard library.
"""

import os
import shutil
import sys
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

DEFAULT_MEGABYTES = 10_240
CACHE_IN_PREFIX = "shipped"

_SHARE_OF_DISK = 0.5  # Of the room that the disk would have without the cache.
_LEAST_BYTES = 256 << 10  # What any entry counts for, which bounds their number.
_MOST_TREES = 8
_BACKDATE_SECONDS = 3  # More than a tick of any file system's clock.
_ABANDONED_SECONDS = 24 * 3600


class _Entry(NamedTuple):
    used: float
    size: int
    path: Path


class FileCache:
    def __init__(self, root: Path, megabytes: int = DEFAULT_MEGABYTES) -> None:
        self.root, self._limit = root, megabytes << 20
        self._files, self._drafts = root / "files", root / "drafts"
        self._partials = root / "partials"  # Files whose download has not ended.
        # For each file, its status when it was known to be whole. A seal's time is the last use.
        self._seals = root / "seals"
        # The unpacked projects of ended sweeps. Each folder has a file `size`.
        self.trees = root / "trees"
        try:
            root.mkdir(0o700, parents=True, exist_ok=True)
            self.is_usable = root.lstat().st_uid == os.geteuid()  # It may lie in /tmp.
            if self.is_usable:
                for folder in (self._files, self._seals, self._drafts, self._partials, self.trees):
                    folder.mkdir(exist_ok=True)
        except OSError:
            self.is_usable = False

    def find(self, digest: str) -> Path | None:
        """The entry, to be opened at once, unless it was changed or cut short since it came."""
        with suppress(OSError):
            file, seal = self._files / digest, self._seals / digest
            if self.is_usable and seal.read_bytes() == _seal_of(file):
                os.utime(seal)
                return file
        return None

    def take(self, digest: str, target: Path) -> bool:
        """Put the file at a new path, if the cache has it."""
        if file := self.find(digest):
            try:
                link_or_copy(file, target)
            except OSError:
                target.unlink(missing_ok=True)
            else:
                return True
        return False

    def add(self, digest: str, file: Path) -> None:
        """Keep a file that is known to have this digest, and that nobody will write to."""
        if not self.is_usable or self.find(digest):
            return
        draft = self._draft()
        with suppress(OSError):
            os.utime(file, (time.time() - _BACKDATE_SECONDS,) * 2)  # Or a write might not show.
            link_or_copy(file, draft)
            with draft.open("rb") as written:
                os.fsync(written.fileno())
            seal = _seal_of(draft)
            draft.replace(self._files / digest)
            (self._seals / digest).write_bytes(seal)
        _remove(draft)

    def link_partial(self, digest: str, download: Path) -> None:
        """Start a download with what has come of it before, and keep what comes now."""
        if self.is_usable:
            with suppress(OSError):
                (self._partials / digest).touch()
                os.link(self._partials / digest, download)

    def drop_partial(self, digest: str) -> None:
        if self.is_usable:
            _remove(self._partials / digest)

    def trim(self, room_for: int = 0) -> None:
        """Drop what was used longest ago. What a sweep links to neither goes nor counts."""
        if not self.is_usable:
            return
        with suppress(OSError):
            trees = sorted(self._tree_entries())
            for tree in trees[:-_MOST_TREES]:
                self._drop(tree.path)
            entries = sorted([*self._file_entries(), *trees[-_MOST_TREES:]])
            held = sum(entry.size for entry in entries)
            room = held + shutil.disk_usage(self.root).free - room_for
            limit = min(self._limit, room * _SHARE_OF_DISK)
            for entry in entries:
                if held > limit:
                    self._drop(entry.path)
                    held -= entry.size
            for draft in self._drafts.iterdir():
                if draft.lstat().st_ctime < time.time() - _ABANDONED_SECONDS:
                    _remove(draft)

    def _file_entries(self) -> Iterator[_Entry]:
        for file in (*self._files.iterdir(), *self._partials.iterdir()):
            with suppress(FileNotFoundError):
                if (status := file.stat()).st_nlink == 1:
                    used = max(_modified(self._seals / file.name), status.st_mtime)
                    yield _Entry(used, max(status.st_size, _LEAST_BYTES), file)

    def _tree_entries(self) -> Iterator[_Entry]:
        for tree in self.trees.iterdir():
            try:
                yield _Entry(_modified(tree / "size"), int((tree / "size").read_bytes()), tree)
            except (FileNotFoundError, ValueError):
                self._drop(tree)

    def _drop(self, entry: Path) -> None:
        """It is moved first, or a sweep could take a tree that is being deleted."""
        with suppress(FileNotFoundError):
            _remove(entry.rename(self._draft()))
            (self._seals / entry.name).unlink()

    def _draft(self) -> Path:
        return self._drafts / os.urandom(8).hex()


def mark_damaged(file: Path) -> None:
    """No cache that has this file, under whatever link, hands it out again."""
    with suppress(OSError):
        os.utime(file, (0, 0))


def link_or_copy(source: str | Path, target: str | Path) -> None:
    try:
        os.link(source, target)
    except OSError:  # They are on two disks, or on one that has no hard links.
        shutil.copy2(source, target)


def _seal_of(file: Path) -> bytes:
    status = file.stat()
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns}\n".encode()


def _modified(file: Path) -> float:
    try:
        return file.stat().st_mtime
    except FileNotFoundError:
        return 0


def _remove(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    with suppress(OSError):
        path.unlink()


def _claim(cache: FileCache, folder: Path, wanted: Collection[str]) -> list[str]:
    """Fill a new folder with those that the cache has, each `DIGEST:SIZE`. Gives the others."""
    folder.mkdir(parents=True)
    sizes = dict(each.split(":") for each in wanted)
    missing = [digest for digest in sizes if not cache.take(digest, folder / digest)]
    cache.trim(room_for=sum(int(sizes[digest]) for digest in missing))
    return missing


def _main(root: str, megabytes: str, action: str, folder: str = "") -> None:
    cache = FileCache(Path(root), int(megabytes))
    match action:
        case "claim":
            missing = _claim(cache, Path(folder), sys.stdin.readline().split())
            sys.stdout.write(" ".join(["missing:", *missing]) + "\n")
        case "keep":  # Once the missing files have come.
            for file in Path(folder).iterdir():
                cache.add(file.name, file)
        case "trim":
            cache.trim()


if __name__ == "__main__":
    _main(*sys.argv[1:])
