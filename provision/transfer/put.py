"""Copy a file or folder to all nodes."""

import os
import stat
import tarfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, cast

from provision.cluster import Cluster
from provision.errors import NodeError
from provision.transfer.stream import (
    CHUNK_BYTES,
    CopyResult,
    OnBytes,
    Stream,
    copy_on_each,
    path_on_node,
)
from rayrig_common.errors import InputError

_SCRIPT = Path(__file__).with_name("put.sh")


def put(cluster: Cluster, source: Path, target: str, on_bytes: OnBytes) -> list[CopyResult]:
    """A failing node does not stop the others. A faulty source is refused before any login."""
    if not target:
        raise InputError("TARGET is empty. Write . for the home folder on the nodes.")
    try:
        root = source.resolve(strict=True)
        found = list(_walk(root))
    except FileNotFoundError as error:
        raise InputError(f"{error.filename}: no such file or folder. Check the path.") from None
    except (OSError, RuntimeError) as error:  # The latter is a circle of links.
        raise InputError(f"Cannot read {source}: {error}.") from None
    sizes = [info.st_size for _, info in found if stat.S_ISREG(info.st_mode)]

    def copy(stream: Stream) -> CopyResult:
        try:
            with suppress(BrokenPipeError):
                _send(root, [path for path, _ in found], stream)
        except OSError as error:
            raise NodeError(
                f"{stream.name}: {source} changed while it was read ({error}). Copy it again."
            ) from None
        status, output, errors = stream.finish()
        if status:
            raise NodeError(f"{stream.name}: {_cause(errors, status)}")
        return CopyResult(stream.name, os.fsdecode(output.split(b"\0")[1]), len(sizes), sum(sizes))

    name = root.name if source.name in ("", "..") else source.name  # A link keeps its own.
    arguments = [path_on_node(target), name, "folder" if root.is_dir() else "file"]
    argv = ["sh", "-c", _SCRIPT.read_text(), "put", *arguments]
    return copy_on_each(cluster, argv, copy, on_bytes)


def _walk(path: Path, *, top: bool = True) -> Iterator[tuple[Path, os.stat_result]]:
    """Files, folders and links, each folder before its content."""
    info = path.lstat()
    if stat.S_ISLNK(info.st_mode):
        yield path, info
    elif stat.S_ISREG(info.st_mode) or stat.S_ISDIR(info.st_mode):
        if not os.access(path, os.R_OK):
            raise InputError(f"{path}: you may not read it. Change its mode, or move it away.")
        yield path, info
        for child in sorted(path.iterdir()) if stat.S_ISDIR(info.st_mode) else ():
            yield from _walk(child, top=False)
    elif top:
        raise InputError(f"{path} is neither a file nor a folder. Save its content in a file.")


def _send(root: Path, paths: list[Path], stream: Stream) -> None:
    def permissions_only(member: tarfile.TarInfo) -> tarfile.TarInfo:
        member.mode &= 0o777
        return member

    file = cast(IO[bytes], stream)
    with tarfile.open(mode="w|", fileobj=file, bufsize=CHUNK_BYTES) as archive:
        for path in paths:
            name = "content" / path.relative_to(root)
            archive.add(path, name, recursive=False, filter=permissions_only)
        archive.addfile(tarfile.TarInfo("complete"))


def _cause(errors: list[str], status: int) -> str:
    if any(sign in line for line in errors for sign in ("No space", "Wrote only", "quota exc")):
        return "the disk is full. Make room, or choose another target."
    return "\n".join(errors[-3:]) or f"the copy ended with status {status}."
