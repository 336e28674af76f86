"""The files that a node was sent, as they arrived, and which of them its slots share."""

import os
import shutil
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec

# Each slot gets copies of the small files, and of saved models, which scripts often write again.
# A wrong choice costs time or room, but never a result: see `Workdir.overwritten`.
_SMALL_BYTES = 64 << 20
_MODEL_BYTES = 1 << 30
_LEAST_BYTES = 16 << 10  # What copying any file costs.
_MODEL_SUFFIXES = (".pt", ".pth", ".ckpt", ".keras", ".h5", ".safetensors", ".pkl", ".joblib")
_SHARE_OF_DISK = 0.25  # Of its free room, for the copies of all slots.
_MILLISECOND = 10**6


class Stamp(NamedTuple):
    """What changes when a file is written."""

    size: int
    modified: int
    mode: int

    @classmethod
    def of(cls, path: str | os.PathLike[str]) -> "Stamp | None":
        try:
            status = os.lstat(path)
        except (FileNotFoundError, NotADirectoryError):
            return None
        return cls(status.st_size, status.st_mtime_ns, status.st_mode)


class FileListing(msgspec.Struct, frozen=True):
    """Names are relative to a trial's working folder."""

    folders: list[str]
    files: dict[str, Stamp]
    shared: set[str]  # The files that slots link to.


def walk(folder: str | Path, prefix: str = "") -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Everything in a folder but Python's caches, by its name from there. Follows no link."""
    with os.scandir(folder) as entries:
        for entry in list(entries):
            if entry.name != "__pycache__":
                yield prefix + entry.name, entry
                if entry.is_dir(follow_symlinks=False):
                    yield from walk(entry.path, f"{prefix}{entry.name}/")


def listing_of(folder: Path, prefix: str, slots: int) -> FileListing:
    folders = [prefix.rstrip("/")] if prefix else []
    files: dict[str, Stamp] = {}
    for name, entry in walk(folder, prefix):
        if entry.is_dir(follow_symlinks=False):
            folders.append(name)
            continue
        # With times that differ, a file that is copied over another of its size shows as a change.
        modified = entry.stat().st_mtime_ns // _MILLISECOND * _MILLISECOND + len(files)
        os.utime(entry, ns=(modified, modified))
        if stamp := Stamp.of(entry):
            files[name] = stamp
    room = int(shutil.disk_usage(folder).free * _SHARE_OF_DISK / slots)
    small = smallest({name: stamp.size for name, stamp in files.items()}, min(_SMALL_BYTES, room))
    models = {n: files[n].size for n in files.keys() - small if n.endswith(_MODEL_SUFFIXES)}
    return FileListing(
        folders, files, files.keys() - small - smallest(models, min(_MODEL_BYTES, room))
    )


def smallest(sizes: dict[str, int], limit: int) -> set[str]:
    """As many files as fit the limit. Those that are large, or one of very many, come last."""
    costs = {name: max(size, _LEAST_BYTES) for name, size in sizes.items()}
    folder_of = {name: name.rpartition("/")[0] for name in sizes}
    siblings = Counter(folder_of.values())
    chosen = set()
    for name in sorted(costs, key=lambda name: (costs[name] * siblings[folder_of[name]], name)):
        if costs[name] <= limit:
            chosen.add(name)
            limit -= costs[name]
    return chosen
