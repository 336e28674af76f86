"""Following a job from afar: another clock, silences, and schedulers that die."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace

from mltasks.engine.entries import Pulse
from mltasks.engine.job import Job
from mltasks.engine.journal import Journal
from provision.errors import NodeError
from rayrig.errors import RayrigError

_log = logging.getLogger(__name__)

_FRUITLESS_REVIVALS = 5
_PATIENCE_SECONDS = 600

OnRows = Callable[[], None]


class Revivals:
    """Stops a launcher from reviving, for ever, a job that dies before it can say why."""

    def __init__(self) -> None:
        self._at: Counter[int] = Counter()

    def note(self, journal: Journal, log: str) -> None:
        self._at[seq := journal.last_seq()] += 1
        if self._at[seq] > _FRUITLESS_REVIVALS:
            raise RayrigError(f"The scheduler keeps dying as it starts. Its log is {log}.")


class Warnings:
    """Gives each warning once, however often a chore finds it."""

    def __init__(self) -> None:
        self._given: set[str] = set()

    def give(self, messages: Iterable[str]) -> None:
        for message in messages:
            if message not in self._given:
                self._given.add(message)
                _log.warning("%s", message)


def on_clock(job: Job, ahead: float) -> Job:
    """The job with its times on a clock that is so many seconds ahead of this machine's."""
    rules = replace(job.rules, stop_at=job.rules.stop_at and job.rules.stop_at + ahead)
    return replace(job, requested=job.requested + ahead, rules=rules)


def end(journal: Journal, last: Pulse, reason: str) -> None:
    """End a job from here, since its scheduler will not. `reason` is for the trials that ran."""
    journal.abandon_running(reason, time.time())
    journal.write(last)


def follow_patiently(journal: Journal, turn: Callable[[OnRows], None], on_news: OnRows) -> None:
    """Take turns at mirroring until the job has ended, and sit out a place's silences."""
    heard_at, warned = time.monotonic(), False

    def on_rows() -> None:
        nonlocal heard_at, warned
        heard_at, warned = time.monotonic(), False
        on_news()

    while journal.pulse().ending is None:
        try:
            turn(on_rows)
        except NodeError as error:
            if time.monotonic() > heard_at + _PATIENCE_SECONDS:
                raise RayrigError(
                    f"{error}\nThe sweep may still be running. Follow it again with `rayrig "
                    "attach`, or run the rest elsewhere with the same --out and another -i."
                ) from None
            if not warned:
                _log.warning("%s Trying again.", error)
            warned = True
            time.sleep(1)
