"""Passes the trials' own environment from the head, which has built it, to a node.

A node keeps it under its name, for every later sweep. rayrig/environments makes the build.
"""

import contextlib
import fcntl
import os
import platform
import shutil
import tarfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from mltasks.engine.job import Environment
from mltasks.engine.remote import remote_actor
from mltasks.engine.transfer import CHUNK_BYTES
from rayrig_common.files import DRAFT_PREFIX, atomic_write

_LAUNCHER = "bin/trial-python"
_UNUSED_SECONDS = 30 * 24 * 3600


@dataclass(frozen=True)
class Build:
    """An environment on the head."""

    head: str  # Ray's id of that node.
    machine: str
    folder: str
    folder_on_nodes: str  # From a node's own prefix, if the head has it in its prefix.

    @classmethod
    def on_this_head(cls, environment: Environment) -> "Build":
        folder = Path(environment.folder)
        prefix = os.environ.get("RAYRIG_PREFIX", os.devnull)
        on_nodes = folder.relative_to(prefix) if folder.is_relative_to(prefix) else folder
        head = ray.get_runtime_context().get_node_id()
        return cls(head, platform.machine(), str(folder), str(on_nodes))

    def python_on_this_node(self) -> str:
        """Fetches the environment, unless this node has it or shares the head's disk."""
        if platform.machine() != self.machine:
            raise OSError(
                f"the trials' environment is for the head's processor, {self.machine}, and it has "
                f"{platform.machine()}"
            )
        root = Path(os.environ["RAYRIG_PREFIX"], self.folder_on_nodes)
        if not (root / _LAUNCHER).exists():
            root.parent.mkdir(parents=True, exist_ok=True)
            with (root.parent / "build.lock").open("a") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)  # Another sweep may be fetching it.
                if not (root / _LAUNCHER).exists():
                    _remove_unused(root)
                    self._fetch(root)
        with contextlib.suppress(PermissionError):
            (root / _LAUNCHER).touch()
        return str(root / _LAUNCHER)

    def _fetch(self, root: Path) -> None:
        on_head = NodeAffinitySchedulingStrategy(self.head, soft=False)
        sender = _Sender.options(scheduling_strategy=on_head).remote(self.folder)
        with atomic_write(root) as draft:
            stream: Any = _Received(sender)
            with tarfile.open(fileobj=stream, mode="r|", bufsize=1 << 16) as archive:
                # The build has links and programs, which the safer filters refuse or change.
                archive.extraction_filter = lambda member, _: member
                archive.extractall(draft)
            os.sync()


class Sender:
    """On the head: a folder as a tar file, packed while it is being read."""

    def __init__(self, folder: str) -> None:
        reading, writing = os.pipe()
        self._pipe = os.fdopen(reading, "rb")
        self._packing = ThreadPoolExecutor(1).submit(_pack, folder, os.fdopen(writing, "wb"))

    def read(self) -> bytes:
        if len(data := self._pipe.read(CHUNK_BYTES)) < CHUNK_BYTES:
            self._packing.result()  # Raises what has cut the file short.
        return data


_Sender = remote_actor(Sender, num_cpus=0)


def _pack(folder: str, pipe: IO[bytes]) -> None:
    def is_wanted(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
        """The head's own trials may be writing bytecode."""
        return None if member.name.endswith("/__pycache__") else member

    with pipe, tarfile.open(fileobj=pipe, mode="w|", bufsize=1 << 16) as archive:
        archive.add(folder, ".", filter=is_wanted)


class _Received:
    """A sender's bytes, as a file. The next chunk arrives while this one is unpacked."""

    def __init__(self, sender: Any) -> None:
        self._sender, self._next, self._rest = sender, sender.read.remote(), memoryview(b"")

    def read(self, size: int) -> bytes:
        if not self._rest:
            coming, self._next = self._next, self._sender.read.remote()
            self._rest = memoryview(ray.get(coming))
        data, self._rest = self._rest[:size], self._rest[size:]
        return bytes(data)


def _remove_unused(root: Path) -> None:
    for folder in (root, *_unused_in(root.parent)):
        (folder / _LAUNCHER).unlink(missing_ok=True)
        shutil.rmtree(folder, ignore_errors=True)


def _unused_in(folder: Path) -> Iterator[Path]:
    yield from folder.glob(f"{DRAFT_PREFIX}*")
    for launcher in folder.glob(f"*/{_LAUNCHER}"):
        if launcher.stat().st_mtime < time.time() - _UNUSED_SECONDS:
            yield launcher.parents[1]
