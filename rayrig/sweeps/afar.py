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
from rayrig.sweeps.unconfirmed import mark_unconfirmed, unmark_unconfirmed
from rayrig_common.errors import RayrigError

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
    # Counted from the first error, not from the last row: one large file may take a long time.
    give_up_at: float | None = None

    def on_rows() -> None:
        nonlocal give_up_at
        if give_up_at is not None:
            unmark_unconfirmed(journal)
        give_up_at = None
        on_news()

    while journal.pulse().ending is None:
        try:
            turn(on_rows)
        except NodeError as error:
            if give_up_at is None:
                give_up_at = time.monotonic() + _PATIENCE_SECONDS
                _log.warning("%s Trying again.", error)
                mark_unconfirmed(journal)
            elif time.monotonic() > give_up_at:
                raise RayrigError(
                    f"{error}\nThe sweep may still be running. Follow it again with `rayrig "
                    "attach`, or run the rest elsewhere with the same --out and another -i."
                ) from None
            time.sleep(1)
