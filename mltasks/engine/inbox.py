"""The sweep's folder on the head, as slots use it. The scheduler's loop never waits for a file.

On a cluster, and for ASHA, it is a Ray actor. Otherwise slots call it in their own process.
"""

import tarfile
from collections.abc import Iterable, Mapping, Set
from pathlib import Path

from mltasks.engine import live
from mltasks.engine.folder import SweepFolder
from mltasks.engine.policy.asha import Asha
from mltasks.engine.transfer import Chunk, file_chunks, store
from mltasks.engine.worker.runner.accounting import is_disk_full
from mltasks.goal import Goal
from mltasks.plan import Value
from mltasks.record import Attempt
from rayrig_common.file_cache import mark_damaged
from rayrig_common.files import atomic_write


class Inbox:
    def __init__(self, root: Path, goal: Goal | None, finished: Iterable[Attempt] = ()) -> None:
        self._root = root
        self._asha = Asha(goal, finished)

    def ready(self) -> None:
        """Returns once the actor has started."""

    def write(self, chunks: list[Chunk], writer: str) -> int:
        """How many were stored. If not all, the disk is full, and the rest must be sent again."""
        for count, chunk in enumerate(chunks):
            try:
                store(self._root, chunk, writer)
            except OSError as error:
                if is_disk_full(error):
                    return count
                raise
        return len(chunks)

    def append(self, chunks: list[Chunk]) -> bool:
        """Add to the live files of a running attempt. Whether all were stored."""
        folder = SweepFolder(self._root)
        try:
            return all(live.store(folder, chunk) for chunk in chunks)
        except OSError:
            return False

    def read(self, name: str, offset: int) -> Chunk | None:
        path = self._root / name
        return next(file_chunks(path, name, offset)) if path.exists() else None

    def mark_damaged(self, name: str) -> None:
        """So that the next launch sends it again."""
        mark_damaged(self._root / name)

    def pack(self, step: str) -> None:
        """Have a finished step's outputs in one file, which is quicker to `read` than many."""
        folder = SweepFolder(self._root)
        if not (packed := folder.packed_outputs(step)).exists():
            with atomic_write(packed) as draft, tarfile.open(draft, "w") as archive:
                archive.add(folder.handover / step, ".")

    def passes(self, trial: str, rung: int, metrics: Mapping[str, Value]) -> bool:
        return self._asha.passes(trial, rung, metrics)

    def replan(self, planned: Set[str], finished: Iterable[Attempt]) -> None:
        self._asha.replan(planned, finished)
