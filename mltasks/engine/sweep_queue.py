"""The queue of the sweeps that share a cluster: a folder on its head, with two files for each.

A sweep's place is on disk before it counts, so the order survives a power cut. Its pulse is
written again and again, and tells what it claims. A sweep whose pulse has stopped holds up nobody,
and still has its place when it is started again. No process serves the queue, so none can fail.
"""

import fcntl
import json
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypeVar

import msgspec
import psutil

from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job
from mltasks.engine.policy.sharing import Claim
from rayrig_common.files import atomic_write, sync

SILENT_SECONDS = 60  # After so long without a pulse, a sweep counts as stuck.

T = TypeVar("T")


@dataclass(frozen=True, order=True)
class Place:
    rank: int  # The lowest is served first.
    job: str
    folder: str  # On this machine.
    home: str  # Its run folder, on its owner's machine.
    owner: str

    def __str__(self) -> str:
        return f"{self.home} ({self.owner})" if self.owner else self.home


@dataclass(frozen=True)
class _Pulse:
    claim: Claim
    time: float  # On the monotonic clock, which nobody sets, and which all processes share.
    supervisor: int | None  # Its process id, once it has one.


class SweepQueue:
    def __init__(self, root: Path) -> None:
        self._root = root

    @classmethod
    def of(cls, folder: SweepFolder) -> Self | None:
        """The queue that a sweep's backend has named for it, if any."""
        try:
            return cls(Path(folder.queue_name.read_text().removesuffix("\n")))
        except FileNotFoundError:
            return None

    def join(self, job: Job, folder: SweepFolder, *, first: bool = False) -> None:
        """At the end, or at the front. Without `first`, a sweep keeps the place that it has."""
        with self._locked():
            places = self.places()
            own = next((place for place in places if place.job == job.id), None)
            if own and own.folder == str(folder.root) and not first:
                return
            for place in (each for each in places if each is not own):
                is_replaced = place.folder == str(folder.root)
                if is_replaced or not SweepFolder(Path(place.folder)).journal.exists():
                    self.leave(place.job)
            ranks = [0, *(place.rank for place in places)]
            rank = min(ranks) - 1 if first else own.rank if own else max(ranks) + 1
            if own is None:
                self.publish(job.id, Claim(), supervisor=None)
            place = Place(rank, job.id, str(folder.root), job.home, job.owner)
            _write(self._root / f"{job.id}.place", place, durable=True)
            sync(self._root)

    def leave(self, job_id: str) -> None:
        for kind in ("place", "pulse"):
            with suppress(OSError):  # It is gone already, or the folder could never be written.
                (self._root / f"{job_id}.{kind}").unlink()

    def publish(self, job_id: str, claim: Claim, supervisor: int | None) -> None:
        _write(self._root / f"{job_id}.pulse", _Pulse(claim, time.monotonic(), supervisor))

    def places(self) -> list[Place]:
        """In order, with those of dead and stuck sweeps."""
        return sorted(filter(None, (_read(file, Place) for file in self._root.glob("[!.]*.place"))))

    def claims(self, silent: Claim | None = None) -> dict[Place, Claim]:
        """In order. A dead or stuck sweep is left out, or else gets the claim `silent`."""
        claims = ((place, self._claim_of(place) or silent) for place in self.places())
        return {place: claim for place, claim in claims if claim}

    def ahead_of(self, job_id: str) -> list[Place] | None:
        """The live sweeps before this one. None if it is not among the live ones itself."""
        places = list(self.claims())
        return next((places[:n] for n, place in enumerate(places) if place.job == job_id), None)

    def _claim_of(self, place: Place) -> Claim | None:
        pulse = _read(self._root / f"{place.job}.pulse", _Pulse)
        if pulse is None or not 0 <= time.monotonic() - pulse.time < SILENT_SECONDS:
            return None
        is_dead = pulse.supervisor is not None and not psutil.pid_exists(pulse.supervisor)
        return None if is_dead else pulse.claim

    @contextmanager
    def _locked(self) -> Iterator[None]:
        self._root.mkdir(0o700, parents=True, exist_ok=True)
        with (self._root / "lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield


def _write(file: Path, content: object, *, durable: bool = False) -> None:
    with atomic_write(file, durable=durable) as draft:
        draft.write_text(json.dumps(msgspec.to_builtins(content)))


def _read(file: Path, kind: type[T]) -> T | None:
    """None if its sweep has just left, or if a power cut has left half of it."""
    with suppress(FileNotFoundError, ValueError, msgspec.ValidationError):
        return msgspec.convert(json.loads(file.read_bytes()), kind)
    return None
