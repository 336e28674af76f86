"""Copy a file or folder from all nodes, into a folder for each node."""

import os
import re
import shutil
import stat
import tarfile
import tempfile
from pathlib import Path, PurePosixPath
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
from rayrig_common.files import DRAFT_PREFIX
from rayrig_common.messages import listing

# A line with the source's mode and time, then its content. `cat` also reads the files of /proc,
# which have no size for tar to go by.
_SCRIPT = """
export LC_ALL=C
echo >&2  # What the login printed may lack a line end.
cd || exit
fail() { printf '%s\\n' "$1" >&2; exit 3; }
[ -e "$1" ] || fail "${1#./} does not exist, or is in a folder that $(id -un) may not read."
[ -r "$1" ] || fail "$(id -un) may not read ${1#./}."
[ -f "$1" ] || [ -d "$1" ] || fail "${1#./} is neither a file nor a folder."
stat -L -c '%f %Y' "$1"
if [ -f "$1" ]; then cat "$1" || exit 3; exit; fi
cd "$1" && exec tar -cf - --hard-dereference \\
    --warning=no-file-changed --warning=no-file-removed --warning=no-file-ignored .
"""
_SCRIPT_FAILED = 3
# tar leaves such a file out. After any other complaint, it may have padded one with zeros.
_UNREADABLE = re.compile(r"tar: (?:\./)?(.*): Cannot \w+: Permission denied")
_SUMMARY = "tar: Exiting with failure status"

Members = list[tarfile.TarInfo]


def get(cluster: Cluster, source: str, target: Path, on_bytes: OnBytes) -> list[CopyResult]:
    """The copy from each node is `target/NODE/NAME`. A failing node does not stop the others."""
    if not source:
        raise InputError("SOURCE is empty. Write . for the home folder on the nodes.")
    try:
        target.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=target).close()
    except OSError as error:
        cause = "it is a file" if isinstance(error, FileExistsError) else error.strerror
        raise InputError(f"Cannot write in {target}: {cause}. Choose another folder.") from None
    name = PurePosixPath(path_on_node(source)).name

    def copy(stream: Stream) -> CopyResult:
        try:
            with tempfile.TemporaryDirectory(prefix=DRAFT_PREFIX, dir=target) as draft:
                path = target / stream.name / ("" if name == ".." else name)
                return _receive(stream, Path(draft, "content"), path)
        except OSError as error:
            place = error.filename2 or error.filename or target
            raise NodeError(f"{stream.name}: cannot write {place}: {error.strerror}.") from None

    return copy_on_each(cluster, ["sh", "-c", _SCRIPT, "get", path_on_node(source)], copy, on_bytes)


def _receive(stream: Stream, draft: Path, copy: Path) -> CopyResult:
    members: Members = []
    header = b"".join(iter(lambda: stream.read(1).strip(b"\n"), b"")).split()
    if len(header) == 2:
        mode, mtime = header
        if stat.S_ISDIR(int(mode, 16)):
            members = _unpack(stream, draft)
        else:
            with draft.open("xb") as file:
                shutil.copyfileobj(stream, file, CHUNK_BYTES)
            members = [member := tarfile.TarInfo(".")]
            member.mode, member.mtime, member.size = int(mode, 16), int(mtime), draft.stat().st_size
    status, _, errors = stream.finish()
    from_tar = [line for line in errors if line.startswith("tar: ") and _SUMMARY not in line]
    faults = [line for line in from_tar if not _UNREADABLE.fullmatch(line)]
    if faults or not members or status >= _SCRIPT_FAILED:
        cause = "\n".join(faults[:3] or errors[-1:]) or f"the copy ended with status {status}."
        raise NodeError(f"{stream.name}: {cause}")

    _move_into_place(members, draft, copy)
    sizes = [member.size for member in members if member.isfile()]
    error = None
    if unread := [match[1] for match in map(_UNREADABLE.fullmatch, from_tar) if match]:
        error = f"{stream.name}: left out what you may not read: {listing(unread, most=3)}."
    return CopyResult(stream.name, str(copy), len(sizes), sum(sizes), error)


def _unpack(stream: Stream, draft: Path) -> Members:
    """Writes only new names, in folders that it made, so nothing can land outside the draft.

    Gives no members if the stream is cut short.
    """
    members, folders = [], set()
    try:
        with tarfile.open(mode="r|", fileobj=cast(IO[bytes], stream)) as archive:
            for member in archive:
                path = draft / member.name
                if path != draft and (path.parent not in folders or path.name == ".."):
                    raise NodeError(f"{stream.name} sent a path outside the folder: {member.name}")
                if member.isdir():
                    path.mkdir()
                    folders.add(path)
                elif member.issym() and path != draft:
                    path.symlink_to(member.linkname)
                elif member.isfile():
                    with path.open("xb") as file:
                        shutil.copyfileobj(cast(IO[bytes], archive.extractfile(member)), file)
                else:
                    continue
                members.append(member)
    except tarfile.TarError:
        return []
    return members


def _move_into_place(members: Members, draft: Path, copy: Path) -> None:
    copy.parent.mkdir(exist_ok=True)
    for member in members:
        old, new = draft / member.name, copy / member.name
        if member.isdir():
            if new.is_symlink():  # An earlier copy's link may lead anywhere on this machine.
                new.unlink()
            new.mkdir(exist_ok=True)
            new.chmod(0o700)
            continue
        if member.isfile():
            old.chmod(member.mode & 0o777)
            os.utime(old, (member.mtime, member.mtime))
        old.replace(new)
    for member in reversed(members):
        if member.isdir():
            (copy / member.name).chmod(member.mode & 0o777)
