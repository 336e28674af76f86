"""The sweeps that were started from here on a cloud file's head, and are not all home yet.

When the head does not answer, these notes alone tell whether deleting it would lose anything.
"""

import os
from collections.abc import Collection
from pathlib import Path

from provision.cloud.identity import Identity
from provision.cloud.spec import CloudSpec


class Outstanding:
    def __init__(self, spec: CloudSpec) -> None:
        identity = Identity.of(spec)
        self._folder = identity.key.with_name(f"{identity.cluster}.sweeps")

    def add(self, job_id: str, home: str) -> None:
        self._folder.mkdir(exist_ok=True)
        (self._folder / job_id).write_bytes(os.fsencode(home))

    def remove(self, job_id: str) -> None:
        (self._folder / job_id).unlink(missing_ok=True)

    def homes(self) -> list[Path]:
        """Their run folders."""
        return sorted(set(self._notes().values()))

    def forget(self, homes: Collection[Path]) -> None:
        for job_id, home in self._notes().items():
            if home in homes:
                self.remove(job_id)

    def _notes(self) -> dict[str, Path]:
        return {note.name: Path(os.fsdecode(note.read_bytes())) for note in self._folder.glob("*")}
