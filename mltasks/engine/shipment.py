"""The files of a launch, as parts that are named by their hashes, and how those are read.

A part is one file, or a tar file of many small ones. A run folder has the list of each version's
parts, and the parts themselves. It also has an archive of each version's code, for people to read.
"""

import hashlib
import json
import shutil
import tarfile
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import IO

import msgspec

from mltasks.engine.folder import SweepFolder
from rayrig_common.file_cache import link_or_copy, mark_damaged
from rayrig_common.files import atomic_write

END_OF_TAR = bytes(2 * tarfile.BLOCKSIZE)

_PIECE_BYTES = 1 << 20
_ARCHIVED_BYTES = 4 << 20  # Of what is not code, the archive has the smallest parts.
_NOTE = "rayrig-other-files.txt"
_NOTE_TEXT = """\
This archive lacks the larger data files. The .json file beside it lists every part of this version.
Each is in the folder by-hash, under its digest. A part without a name is a tar file of small files.
"""


class DamagedError(OSError):
    """A file's content is not what its name says."""

    def __init__(self, file: Path) -> None:
        super().__init__(f"{file} is damaged")
        self.file = file
        mark_damaged(file)


@dataclass(frozen=True)
class Part:
    digest: str
    size: int
    name: str | None = None  # None: a tar file, whose members have their own names and times.
    mode: int = 0
    modified: int = 0  # Nanoseconds.
    is_code: bool = False

    @property
    def key(self) -> str:
        """The same for parts that unpack to the same files."""
        return f"{self.digest}/{self.name or ''}"


@dataclass(frozen=True)
class Shipment:
    parts: Sequence[Part]
    folders: Sequence[str] = ()  # Empty ones.

    @property
    def sizes(self) -> dict[str, int]:
        return {part.digest: part.size for part in self.parts}

    def save(self, file: Path) -> None:
        with atomic_write(file, durable=True) as draft:
            draft.write_text(json.dumps(asdict(self), indent=1))

    @staticmethod
    def load(file: Path) -> "Shipment":
        return msgspec.convert(json.loads(file.read_bytes()), Shipment)


def shipment_in(folder: SweepFolder, name: str) -> Shipment:
    """Earlier releases had only the archive, with every file. That then becomes the one part."""
    if not (listed := folder.shipment(name)).exists():
        with tarfile.open(archive := folder.archive(name)) as opened:
            if (first := opened.next()) and first.name == _NOTE:
                return Shipment.load(listed)  # Which says that it is missing.
        with archive.open("rb") as file:
            part = Part(hashlib.file_digest(file, "sha256").hexdigest(), archive.stat().st_size)
        folder.parts.mkdir(exist_ok=True)
        with atomic_write(folder.parts / part.digest, durable=True) as draft:
            link_or_copy(archive, draft)
        Shipment([part]).save(listed)
    return Shipment.load(listed)


def checked_pieces(file: Path, digest: str) -> Iterator[bytes]:
    """A part's content. If it is damaged, DamagedError comes in place of the last piece."""
    hashed = hashlib.sha256()
    with file.open("rb") as source:
        piece = source.read(_PIECE_BYTES)
        while following := source.read(_PIECE_BYTES):
            hashed.update(piece)
            yield piece
            piece = following
    hashed.update(piece)
    if hashed.hexdigest() != digest:
        raise DamagedError(file)
    yield piece


def tar_header(name: str, size: int, mode: int = 0o644, modified: float = 0) -> bytes:
    member = tarfile.TarInfo(name)
    member.size, member.mode, member.mtime = size, mode, modified
    return member.tobuf()


def tar_padding(size: int) -> bytes:
    return bytes(-size % tarfile.BLOCKSIZE)


def tar_member(name: str, content: bytes, mode: int = 0o644, modified: float = 0) -> bytes:
    return tar_header(name, len(content), mode, modified) + content + tar_padding(len(content))


def write_archive(folder: SweepFolder, name: str) -> None:
    """An archive of the same version may be there, which a full disk must not damage."""
    shipment, room = Shipment.load(folder.shipment(name)), _ARCHIVED_BYTES
    parts = []
    for part in sorted(shipment.parts, key=lambda part: part.size):
        if part.is_code or (room := room - part.size) >= 0:
            parts.append(part)
    with atomic_write(folder.archive(name), durable=True) as draft, draft.open("wb") as archive:
        if len(parts) < len(shipment.parts):
            archive.write(tar_member(_NOTE, _NOTE_TEXT.encode()))
        for part in sorted(parts, key=lambda part: part.name or ""):
            _archive(part, folder.parts / part.digest, archive)
        for empty in map(tarfile.TarInfo, shipment.folders):
            empty.type, empty.mode = tarfile.DIRTYPE, 0o755
            archive.write(empty.tobuf())
        archive.write(END_OF_TAR)


def _archive(part: Part, file: Path, archive: IO[bytes]) -> None:
    if part.name:
        archive.write(tar_header(part.name, part.size, part.mode, part.modified / 1e9))
    with file.open("rb") as content:
        shutil.copyfileobj(content, archive)
    if part.name:
        archive.write(tar_padding(part.size))
    else:
        archive.truncate(archive.seek(-len(END_OF_TAR), 1))
