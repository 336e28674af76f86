"""Split files into small chunks, and join them again. A file appears whole or not at all."""

import os
import stat
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

CHUNK_BYTES = 8 << 20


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
    """Write one chunk. Writers that may send the same path at once must give their names."""
    if chunk.path.startswith("/") or ".." in chunk.path.split("/"):
        raise ValueError(f"{chunk.path!r} lies outside {root}")
    target = root / chunk.path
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
