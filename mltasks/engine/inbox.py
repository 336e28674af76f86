"""The Ray actor on the head that slots call on, so the scheduler's loop never waits for a file."""

import errno
from collections.abc import Mapping
from pathlib import Path

from mltasks.engine.policy.halving import Halving
from mltasks.engine.transfer import Piece, file_pieces, store
from mltasks.goal import Goal
from mltasks.plan import Value


class Inbox:
    def __init__(self, root: Path, goal: Goal | None) -> None:
        self._root = root
        self._halving = Halving(goal)

    def write(self, pieces: list[Piece], writer: str) -> bool:
        """False if the disk is full, and the same pieces should be sent again."""
        try:
            for piece in pieces:
                store(self._root, piece, writer)
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                return False
            raise
        return True

    def read(self, name: str, offset: int) -> Piece | None:
        path = self._root / name
        return next(file_pieces(path, name, offset)) if path.exists() else None

    def passes(self, rung: int, metrics: Mapping[str, Value]) -> bool:
        return self._halving.passes(rung, metrics)
