"""Make files of a shipment's parts, which come from the node's cache or else from the head."""

import os
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from mltasks.engine.folder import SweepFolder
from mltasks.engine.shipment import DamagedError, Part, Shipment, checked_pieces
from mltasks.engine.worker.trees import Names, take_tree
from rayrig_common.archives import extract
from rayrig_common.file_cache import FileCache
from rayrig_common.files import sync

_START_AGAIN = "Stop the sweep, and start it from its grid with the same --out"


class Unpacker:
    def __init__(self, cache: FileCache, ask_inbox: Callable[..., Any], scratch: Path) -> None:
        self._cache, self._ask_inbox, self._scratch = cache, ask_inbox, scratch

    def unpack_all(self, shipment: Shipment, files: Path) -> Names:
        """Make a new folder. Only what no earlier job has left is written."""
        parts = take_tree(self._cache, files, {part.key for part in shipment.parts})
        absent = [part for part in shipment.parts if not self._cache.find(part.digest)]
        if missing := [part for part in shipment.parts if part.key not in parts]:
            fetched = [part for part in absent if part.key not in parts]
            self._cache.trim(room_for=sum(part.size for part in (*missing, *fetched)))
        for part in missing:
            parts[part.key] = self.unpack(part, files)
        for part in shipment.parts:
            if part.name:
                _set_status(part, files / part.name)
        for name in shipment.folders:
            (files / name).mkdir(parents=True, exist_ok=True)
        written = [files / name for part in missing for name in parts[part.key]]
        for path in (*written, *(Path(folder) for folder, _, _ in os.walk(files))):
            sync(path)
        return parts

    def unpack(self, part: Part, files: Path) -> list[str]:
        """Gives the names of its files, which are copies. Every byte is checked by the digest."""
        if cached := self._cache.find(part.digest):
            with suppress(DamagedError, FileNotFoundError):
                return _unpack(part, cached, files)
        with suppress(DamagedError):  # The fault may lie in what an earlier job had fetched.
            return self._fetch(part, files)
        try:
            return self._fetch(part, files)
        except DamagedError:
            self._ask_inbox("mark_damaged", name := _on_head(part))
            raise OSError(f"the sweep's {name} is damaged. {_START_AGAIN}") from None

    def _fetch(self, part: Part, files: Path) -> list[str]:
        """Go on from where an earlier job stopped. A short sweep may end before a node has all."""
        download = self._scratch / part.digest
        self._cache.link_partial(part.digest, download)
        download.touch()
        with download.open("r+b") as file:  # Another job may be writing the same bytes to it.
            offset = file.seek(0, os.SEEK_END)
            while offset < part.size:
                chunk = self._ask_inbox("read", _on_head(part), offset)
                if chunk is None:
                    raise OSError(f"the sweep's {_on_head(part)} is gone. {_START_AGAIN}")
                offset += file.write(chunk.data)
                if chunk.last:
                    break
        try:
            names = _unpack(part, download, files)
        except DamagedError:
            self._forget(download)
            raise
        self._cache.add(part.digest, download)
        self._forget(download)
        return names

    def _forget(self, download: Path) -> None:
        self._cache.drop_partial(download.name)
        download.unlink()


def _on_head(part: Part) -> str:
    return str(SweepFolder(Path()).parts / part.digest)


def _unpack(part: Part, source: Path, files: Path) -> list[str]:
    pieces = checked_pieces(source, part.digest)
    if part.name is None:
        deque(pieces, maxlen=0)
        return extract(source, files)
    if part.name.startswith("/") or ".." in part.name.split("/"):
        raise ValueError(f"{part.name!r} lies outside {files}")
    (target := files / part.name).parent.mkdir(parents=True, exist_ok=True)
    with target.open("wb") as copy:
        copy.writelines(pieces)
    _set_status(part, target)
    return [part.name]


def _set_status(part: Part, file: Path) -> None:
    file.chmod(part.mode)
    os.utime(file, ns=(part.modified, part.modified))
