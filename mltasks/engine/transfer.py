"""Files of any size as a series of small pieces, and back. A file appears whole or not at all."""

import os
import shutil
import stat
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

PIECE_BYTES = 8 << 20


@dataclass(frozen=True)
class Piece:
    path: str  # Relative to the receiver's folder.
    offset: int
    data: bytes
    last: bool
    executable: bool = False


def file_pieces(file: Path, name: str, offset: int = 0) -> Iterator[Piece]:
    with file.open("rb") as source:
        executable = bool(os.fstat(source.fileno()).st_mode & stat.S_IXUSR)
        source.seek(offset)
        last = False
        while not last:
            data = source.read(PIECE_BYTES)
            last = len(data) < PIECE_BYTES
            yield Piece(name, offset, data, last, executable)
            offset += len(data)


def folder_pieces(folder: Path, name: str) -> Iterator[Piece]:
    """Every regular file under a folder."""
    for file in sorted(folder.rglob("*")):
        if file.is_file():
            inner = os.fsencode(file.relative_to(folder)).decode(errors="backslashreplace")
            yield from file_pieces(file, f"{name}/{inner}")


def size_of(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


def batches(pieces: Iterable[Piece]) -> Iterator[list[Piece]]:
    """Group small pieces, so that many small files cost one round trip."""
    batch: list[Piece] = []
    size = 0
    for piece in pieces:
        batch.append(piece)
        size += len(piece.data) + len(piece.path)
        if size >= PIECE_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def store(root: Path, piece: Piece, writer: str = "") -> None:
    """Write one piece. Writers that may send the same path at once must give their names."""
    if piece.path.startswith("/") or ".." in piece.path.split("/"):
        raise ValueError(f"{piece.path!r} lies outside {root}")
    target = root / piece.path
    partial = target.with_name(f".incomplete{writer}")
    target.parent.mkdir(parents=True, exist_ok=True)
    with partial.open("r+b" if piece.offset else "wb") as file:
        file.seek(piece.offset)
        file.write(piece.data)
        if piece.last and file.tell():
            file.flush()
            os.fsync(file.fileno())
    if piece.last:
        if piece.executable:
            partial.chmod(partial.stat().st_mode | stat.S_IXUSR)
        partial.replace(target)


def link_or_copy(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:  # Not every disk has hard links.
        shutil.copy(source, target)


def sync_folder(folder: Path) -> None:
    """Make the names in a folder survive a power cut."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
