"""A runner's TMPDIR, with a folder in it for each trial."""

import contextlib
import itertools
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from mltasks.engine.worker.listing import Stamp, walk
from rayrig_common.scratch import scratch_folder

# A socket's path holds about 100 bytes, and libraries make sockets some way down in TMPDIR.
_LONGEST_PARENT = 30


class TempDir:
    def __init__(self) -> None:
        is_short = len(tempfile.gettempdir()) <= _LONGEST_PARENT
        self._cleanup = contextlib.ExitStack()
        self.path = self._cleanup.enter_context(scratch_folder(None if is_short else Path("/tmp")))
        self.is_changed = False  # Whether a trial has changed what the import made here.
        self._imported: dict[str, Stamp | None] = {}
        self._names = map(str, itertools.count())
        self._of_trial = ""

    def keep_import(self) -> None:
        """Note what importing the trainer has made here, which every trial is to find."""
        self._imported = self._contents()

    @contextlib.contextmanager
    def for_trial(self) -> Iterator[str]:
        """A new folder. What the trial writes beside it, by a path from the import, goes too."""
        self._of_trial = next(self._names)
        (self.path / self._of_trial).mkdir(parents=True, exist_ok=True)
        try:
            yield str(self.path / self._of_trial)
        finally:
            shutil.rmtree(self.path / self._of_trial, ignore_errors=True)
            found = self._contents()
            for name in sorted(found.keys() - self._imported.keys()):
                shutil.rmtree(self.path / name, ignore_errors=True)
                (self.path / name).unlink(missing_ok=True)
            self.is_changed = not self._imported.items() <= found.items()

    def remove(self) -> None:
        self._cleanup.close()

    def _contents(self) -> dict[str, Stamp | None]:
        """A folder has no stamp."""
        return {
            name: None if entry.is_dir(follow_symlinks=False) else Stamp.of(entry)
            for name, entry in (walk(self.path) if self.path.exists() else ())
            if name != self._of_trial
        }
