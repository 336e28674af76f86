"""What one folder's live files have that those of its copy lack."""

import heapq
import os
import zlib
from collections.abc import Iterator
from pathlib import Path

from mltasks.engine.folder import SweepFolder
from mltasks.engine.transfer import MARK_BYTES, Chunk, GrowingFile

_SENT_BYTES = 4 << 20  # Of one file at once. A part of a log is smaller.
_MOST_SUMMED_UP = 1500  # The summary goes on a command line. The other files are sent again.


def summary_of(folder: SweepFolder) -> str:
    """Tells a sender how far the largest files have come. Empty if there are none."""
    root = folder.live_files
    sizes = ((GrowingFile(root / name).unread(), name) for name in _names(root))
    return ",".join(
        f"{_key(name)}:{size}:{_checksum(GrowingFile(root / name), size)}"
        for size, name in heapq.nlargest(_MOST_SUMMED_UP, sizes)
    )


class LiveChanges:
    def __init__(self, folder: SweepFolder, summary: str = "") -> None:
        """`summary` is that of the copy."""
        self._root = folder.live_files
        self._files: dict[str, GrowingFile] = {}
        entries = (entry.split(":") for entry in summary.split(",") if entry)
        self._copied = {key: (int(size), checksum) for key, size, checksum in entries}

    def __iter__(self) -> Iterator[Chunk]:
        """One may stop early. The files that have waited longest come first."""
        found = dict.fromkeys(_names(self._root))
        self._files = {name: file for name, file in self._files.items() if name in found}
        for name in (name for name in found if name not in self._files):
            self._files[name] = self._open(name)
        for name, file in list(self._files.items()):
            before, data = file.offset, file.read(_SENT_BYTES)
            if data or file.offset < before:
                last = len(data) < _SENT_BYTES or file.unread() <= len(data)
                chunk = Chunk(name, file.offset, data, last)
                file.advance(data)
                self._files[name] = self._files.pop(name)
                yield chunk

    def all(self) -> Iterator[Chunk]:
        """With the whole of each large file, of which one round gives only a piece."""
        has_more = True
        while has_more:
            has_more = False
            for chunk in self:
                has_more |= not chunk.last
                yield chunk

    def _open(self, name: str) -> GrowingFile:
        """After what the copy has, if that is still how the file begins."""
        file = GrowingFile(self._root / name)
        size, checksum = self._copied.pop(_key(name), (0, ""))
        if size and _checksum(file, size) != checksum:
            file.skip(size - file.offset)  # So that a file which is empty now is sent too.
            file.rewind()
        return file


def _names(root: Path) -> Iterator[str]:
    start = len(str(root)) + 1
    for folder, _, files in os.walk(root):
        yield from (f"{folder[start:]}/{name}" for name in sorted(files))


def _key(name: str) -> str:
    return f"{zlib.crc32(os.fsencode(name)):x}"


def _checksum(file: GrowingFile, end: int) -> str:
    """Of the last bytes before `end`, to which it advances the file."""
    file.skip(end - MARK_BYTES)
    file.advance(data := file.read(end - file.offset))
    return f"{zlib.crc32(data):x}"
