"""Sends a job's notifications, until none can become due any more."""

import fcntl
import socket
import sqlite3
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TypeVar

from mltasks.engine.entries import JournalEntry, Notice, Notification
from mltasks.engine.folder import SweepFolder
from mltasks.engine.journal import Journal
from mltasks.engine.links import Destination, destinations_in, links_file, read_links
from mltasks.engine.notify import messages, reach
from mltasks.engine.notify.due import Due
from mltasks.engine.notify.process import SEND_SECONDS, lock_file
from mltasks.engine.supervisor import is_supervised, wait_until_gone
from rayrig_common.errors import InputError

_POLL_SECONDS, _IDLE_POLL_SECONDS = 0.2, 1

T = TypeVar("T")
Send = Callable[[str, str, str], bool]  # Given the title, the body and the level.


def notify(folder: SweepFolder) -> None:
    """Returns at once if the job has a notifier already."""
    with Journal(folder) as journal, lock_file(job := journal.job(), folder).open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return
        destinations = destinations_in(read_links(job, folder))
        sender = Sender(folder, destinations, socket.gethostname() if job.inventory else None)
        due = Due(journal, job, time.time())
        with suppress(OSError, sqlite3.Error):  # The folder is being deleted.
            _watch(folder, due, sender.start)
        sender.wait()
        if due.has_ended and due.job.rules.expires:  # They may have been kept for the reminder.
            with suppress(FileNotFoundError):
                wait_until_gone(folder)  # Or the supervisor might write them again.
            links_file(job, folder).unlink(missing_ok=True)


def _watch(folder: SweepFolder, due: Due, send: Callable[[Notification], None]) -> None:
    while True:
        # Asked before the rows are read, so that none is missed.
        is_kept = folder.journal.exists()
        is_running = is_kept and not due.has_ended and is_supervised(folder)
        for notification in due.take(time.time()):
            send(notification)
        if due.is_replaced or not (is_running or (is_kept and due.awaits_expiry(time.time()))):
            return
        time.sleep(_POLL_SECONDS if is_running else _IDLE_POLL_SECONDS)


class Sender:
    """Gives each notification one try, in a thread of its own."""

    def __init__(
        self, folder: SweepFolder, destinations: Sequence[Destination], machine: str | None
    ) -> None:
        self._folder, self._destinations = folder, destinations
        self._threads: list[threading.Thread] = []
        self._unreached = set(reach.unreached([each.endpoint for each in destinations]))
        # Now, since a launcher deletes Apprise with the job's folder as soon as the job has ended.
        self._senders = _senders(destinations)
        self._unreached |= {place for place, sender in enumerate(self._senders) if sender is None}
        if names := [destinations[place].name for place in sorted(self._unreached)]:
            self._record(Notice(time.time(), messages.out_of_reach(names, machine)))

    def start(self, notification: Notification) -> None:
        """It is recorded first, so that it is not sent again after a crash."""
        notification = replace(notification, unreached=tuple(sorted(self._unreached)))
        self._record(notification)
        self._threads.append(_started(self._deliver, notification))

    def wait(self) -> None:
        for thread in self._threads:
            thread.join()

    def _deliver(self, notification: Notification) -> None:
        is_sent: dict[int, bool] = {}

        def send(place: int) -> None:
            if sender := self._senders[place]:
                is_sent[place] = sender(notification.title, notification.body, notification.level)

        end = time.monotonic() + SEND_SECONDS
        for thread in [_started(send, place) for place in range(len(self._senders))]:
            thread.join(max(0, end - time.monotonic()))
        failed = [place for place in range(len(self._senders)) if not is_sent.get(place)]
        self._unreached &= set(failed)
        notices = (self._failure(notification, place) for place in failed)
        self._record(*notices, replace(notification, is_settled=True))

    def _failure(self, notification: Notification, place: int) -> Notice:
        if self._senders[place] is None:
            cause = "the head lacks a package that Apprise needs for it"
        elif place in self._unreached:
            cause = "it is out of reach"
        else:
            cause = "it refused, or did not answer. Try its URL with the `apprise` command"
        name = self._destinations[place].name
        return Notice(
            time.time(), f'The head could not send "{notification.title}" to {name}: {cause}.'
        )

    def _record(self, *entries: JournalEntry) -> None:
        """The disk may be full, or the folder gone."""
        with suppress(InputError, sqlite3.Error), Journal(self._folder) as journal:
            journal.write(*entries)


def _senders(destinations: Sequence[Destination]) -> list[Send | None]:
    """None where this machine lacks a package, as a Ray with someone else's image may."""
    try:
        from mltasks.engine.notify.services import send, service_of
    except ImportError:
        return [None] * len(destinations)
    services = (service_of(each.url) for each in destinations)
    return [None if service is None else partial(send, service) for service in services]


def _started(work: Callable[[T], None], argument: T) -> threading.Thread:
    (thread := threading.Thread(target=work, args=[argument], daemon=True)).start()
    return thread
