"""Names of files: those that cells and commands hold, and where trials find the files."""

import os
import posixpath
import re
from collections.abc import Iterator, Sequence, Set
from pathlib import Path

from mltasks.planning.user_code.shipping import LOCK_FILES, files_under, may_ship, may_ship_from

# Trials run in a copy of the shipped files, so what lies above them has to move inside.
_PARENT = "_parent_"
_PARENTS = re.compile(rf"^({_PARENT}/)+")
IN_S3 = "_s3_/"  # Where a node keeps what it has fetched from buckets.
_LONGEST = 255

SCRIPT_SUFFIXES = {".py", ".sh", ".bash", ".r", ".jl", ".js", ".mjs", ".ts", ".rb", ".pl", ".lua"}
SCRIPT_SUFFIXES |= {".m", ".php", ".awk", ".go", ".java", ".jar"}

_WORD = re.compile(r"[\w.*+@~/-]+")


def as_typed(text: str) -> str:
    """A path as the grid had it, before it was moved inside."""
    if text.startswith(IN_S3):
        return text.replace(IN_S3, "s3://", 1)
    return _PARENTS.sub(lambda match: match[0].replace(_PARENT, ".."), text)


def is_file(path: Path) -> bool:
    """Any text may end up here, even one that is too long for the system to look up."""
    return os.access(path, os.R_OK) and path.is_file()


def locks_above(root: Path, folders: Sequence[Path]) -> dict[str, Path]:
    """The nearest lock files, where the code has a folder inside the repository or the grid's."""
    tops = [up for up in (root, *root.parents) if up in folders or os.path.lexists(up / ".git")]
    for steps, folder in enumerate((root, *root.parents)):
        if not tops or not folder.is_relative_to(tops[-1]) or folder == Path.home():
            break
        if locks := [folder / name for name in sorted(LOCK_FILES) if is_file(folder / name)]:
            return {f"{_PARENT}/" * steps + lock.name: lock for lock in locks}
    return {}


def find_named(text: str, folders: Sequence[Path]) -> tuple[str, dict[str, Path]] | None:
    """If the text is a relative path that exists: what trials get for it, and its files."""
    if not 0 < len(text) <= _LONGEST or not text.isprintable() or text.startswith("/"):
        return None
    name = posixpath.normpath(text.replace("\\", "/"))
    parts = name.split("/")
    if parts[-1] in (".", "..") or name.startswith("/"):
        return None
    folder = next((folder for folder in folders if os.access(folder / name, os.F_OK)), None)
    if folder is None:
        return None
    path = folder / name
    above = (folder.joinpath(*parts[:count]) for count in range(parts.count("..") + 1, len(parts)))
    if not (may_ship(path) and all(map(may_ship_from, above))):
        return text, {}
    there = "/".join(_PARENT if part == ".." else part for part in parts)
    if path.is_dir():
        files = {f"{there}/{file.relative_to(path).as_posix()}": file for file in files_under(path)}
    else:
        files = {there: path}
    return (there if ".." in text or "\\" in text else text), files


def path_words(text: str) -> list[str]:
    return _WORD.findall(text)


def with_folders(name: str) -> Iterator[str]:
    """The name, and then each folder above it."""
    while name:
        yield name
        name = name.rpartition("/")[0]


def is_under(name: str, paths: Set[str]) -> bool:
    return not paths.isdisjoint(with_folders(name))
