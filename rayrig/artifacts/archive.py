"""An artifact's folder as a .tar.gz file, and back."""

import gzip
import lzma
import tarfile
import zlib
from pathlib import Path, PurePosixPath

from rayrig.artifacts.description import DESCRIPTION, GET_AGAIN, is_inside, stem_of
from rayrig_common.errors import InputError
from rayrig_common.files import atomic_write
from rayrig_common.messages import quoted
from rayrig_common.text import missing_file_hint

_DAMAGE = (tarfile.TarError, EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile, ValueError)


def pack(folder: Path, archive: Path, modified: float) -> None:
    """With one time and no owner, so that the same sweep always gives the same bytes."""

    def anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo:
        member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
        member.mtime, member.mode = int(modified), 0o755 if member.mode & 0o100 else 0o644
        return member

    with (
        atomic_write(archive, durable=True) as draft,
        draft.open("wb") as file,
        gzip.GzipFile("", "wb", compresslevel=6, fileobj=file, mtime=0) as zipped,
        tarfile.open(fileobj=zipped, mode="w") as opened,
    ):
        opened.add(folder, stem_of(archive), filter=anonymous)


def unpack(archive: Path, folder: Path) -> Path:
    """Gives the artifact's own folder, within `folder`."""
    if not archive.is_file():
        raise InputError(f"{archive} does not exist.{missing_file_hint(archive)}")
    try:
        with tarfile.open(archive) as opened:
            top = _top_folder(archive, opened.getmembers())
            assert opened.fileobj is not None
            while opened.fileobj.read(1 << 20):  # gzip compares its checksum only at the very end.
                pass
            opened.extraction_filter = getattr(tarfile, "data_filter", None)  # New in 3.11.4.
            opened.extractall(folder)
    except _DAMAGE:
        raise InputError(
            f"{archive} is damaged, cut short or no tar archive. {GET_AGAIN}"
        ) from None
    except OSError as error:
        raise InputError(
            f"{archive} cannot be unpacked in {folder.parent}: {error.strerror or error}."
        ) from None
    return folder / top


def _top_folder(archive: Path, members: list[tarfile.TarInfo]) -> PurePosixPath:
    paths = (PurePosixPath(member.name) for member in members if member.isfile())
    tops = [path.parent for path in paths if path.name == DESCRIPTION and len(path.parts) <= 2]
    if not tops:
        raise InputError(
            f"{archive} is not an artifact: it has no {DESCRIPTION}. `rayrig export DIR artifact` "
            "writes one. If it holds a run folder or a grid, unpack it and name that."
        )
    for member in members:
        if not (is_inside(member.name) and (member.isfile() or member.isdir())):
            raise InputError(
                f"{archive} holds {quoted(member.name)}, which is no plain file within its folder. "
                f"Nothing was unpacked. {GET_AGAIN}"
            )
    return min(tops, key=lambda top: len(top.parts))
