"""Split files into small chunks, and join them again: whole files, and those that still grow."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

CHUNK_BYTES = 8 << 20
MARK_BYTES = 2048  # A growing file whose last so many are still there has not been rewritten.


@dataclass(frozen=True)
class Chunk:
    path: str  # Relative to the receiver's folder.
    offset: int
    data: bytes
    last: bool
    executable: bool = False


def file_chunks(file: Path, name: str, offset: int = 0) -> Iterator[Chunk]:
    with file.open("rb") as source:
        executable = bool(os.fstat(source.fileno()).st_mode & stat.S_IXUSR)
        source.seek(offset)
        last = False
        while not last:
            data = source.read(CHUNK_BYTES)
            last = len(data) < CHUNK_BYTES
            yield Chunk(name, offset, data, last, executable)
            offset += len(data)


def folder_chunks(folder: Path, name: str) -> Iterator[Chunk]:
    """Every regular file under a folder."""
    for file in sorted(folder.rglob("*")):
        if file.is_file():
            inner = os.fsencode(file.relative_to(folder)).decode(errors="backslashreplace")
            yield from file_chunks(file, f"{name}/{inner}")


class GrowingFile:
    """Reads on from `offset`, which goes back to 0 when the file has been rewritten."""

    def __init__(self, path: Path) -> None:
        self._path, self._mark = path, b""
        self.offset, self._is_rewound = 0, False

    def unread(self) -> int:
        with suppress(FileNotFoundError):
            return self._path.stat().st_size - self.offset
        return 0

    def read(self, size: int) -> bytes:
        """The same bytes come again, until `advance` is given them."""
        with suppress(FileNotFoundError), self._path.open("rb", buffering=0) as file:
            start = self.offset - len(self._mark)
            if self._is_rewound or os.pread(file.fileno(), len(self._mark), start) != self._mark:
                self.offset, self._mark, self._is_rewound = 0, b"", False
            size = min(size, os.fstat(file.fileno()).st_size - self.offset)
            return os.pread(file.fileno(), max(0, size), self.offset)
        return b""

    def advance(self, data: bytes) -> None:
        self.offset += len(data)
        self._mark = (self._mark + data[-MARK_BYTES:])[-MARK_BYTES:]

    def rewind(self) -> None:
        """The next `read` takes the file for rewritten."""
        self._is_rewound = True

    def skip(self, count: int) -> None:
        self.offset, self._mark = self.offset + max(0, count), b""


def size_of(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


def batches(chunks: Iterable[Chunk]) -> Iterator[list[Chunk]]:
    """Group small chunks, so that many small files cost one round trip."""
    batch: list[Chunk] = []
    size = 0
    for chunk in chunks:
        batch.append(chunk)
        size += len(chunk.data) + len(chunk.path)
        if size >= CHUNK_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def store(root: Path, chunk: Chunk, writer: str = "") -> None:
    """Write one chunk of a file that appears whole or not at all.

    Writers that may send the same path at once must give their names.
    """
    target = _target(root, chunk)
    partial = target.with_name(f".incomplete{writer}")
    target.parent.mkdir(parents=True, exist_ok=True)
    with partial.open("r+b" if chunk.offset else "wb") as file:
        file.seek(chunk.offset)
        file.write(chunk.data)
        if chunk.last and file.tell():
            file.flush()
            os.fsync(file.fileno())
    if chunk.last:
        if chunk.executable:
            partial.chmod(partial.stat().st_mode | stat.S_IXUSR)
        partial.replace(target)


def append(root: Path, chunk: Chunk) -> bool:
    """Write a chunk of a file that is read as it grows. False if what comes before is missing."""
    target = _target(root, chunk)
    if not chunk.offset:
        target.parent.mkdir(parents=True, exist_ok=True)
        target.touch()
    with suppress(FileNotFoundError), target.open("r+b") as file:
        if file.seek(0, os.SEEK_END) >= chunk.offset:
            file.seek(chunk.offset)
            file.write(chunk.data)
            if chunk.last:
                file.truncate()
            return True
    return False


def _target(root: Path, chunk: Chunk) -> Path:
    if chunk.path.startswith("/") or ".." in chunk.path.split("/"):
        raise ValueError(f"{chunk.path!r} lies outside {root}")
    return root / chunk.path
