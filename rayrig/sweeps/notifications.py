"""`--notify` on the launcher: check the URLs, and stand in for a head that cannot reach them."""

import io
import json
import logging
import os
import re
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from mltasks.engine.entries import Notification
from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job
from mltasks.engine.journal import Journal
from mltasks.engine.links import Destination
from mltasks.engine.notify import VARIABLE, reach
from mltasks.engine.notify.messages import out_of_reach
from mltasks.engine.notify.process import SEND_SECONDS
from mltasks.engine.shipment import END_OF_TAR, tar_member
from rayrig.backends.base import Backend
from rayrig.periodic import every
from rayrig_common.errors import InputError, RayrigError
from rayrig_common.messages import listing

_log = logging.getLogger(__name__)

_RELAY_SECONDS = 2
_BETWEEN_URLS = re.compile(r"[\s,]+(?=\w+://)")


def read_urls(given: str | Sequence[str] | None) -> list[str]:
    """The option wins over the variable, also when it is empty."""
    given = os.environ.get(VARIABLE, "") if given is None else given
    texts = [given] if isinstance(given, str) else given
    urls = (url.strip(", \n") for text in texts for url in _BETWEEN_URLS.split(text.strip()))
    return list(dict.fromkeys(filter(None, urls)))


def checked_destinations(given: str | Sequence[str] | None) -> list[Destination]:
    """No message repeats any part of a URL."""
    urls, source = read_urls(given), VARIABLE if given is None else "--notify"
    destinations = []
    for number, found in enumerate(_apprise("examine", urls) if urls else (), 1):
        which = f"URL {number}" if len(urls) > 1 else "the URL"
        if found is None:
            raise InputError(
                f"{source}: Apprise does not take {which}. Its service is unknown, it lacks a "
                "part, or the service needs a package that is not installed. Write it like "
                "ntfy://TOPIC or json://HOST/PATH, in quotes; `apprise --details` lists the forms."
            )
        name, endpoint = found
        name = f"{name} ({which})" if len(urls) > 1 else name
        destinations.append(Destination(urls[number - 1], name, endpoint and tuple(endpoint)))
    return destinations


def tell_that_they_stay(running: Job, given: Sequence[Destination]) -> None:
    """For a launch that finds its sweep running."""
    if given and running.notify == tuple(each.name for each in given):
        _log.info("It keeps the URLs of --notify that it had.")
    elif given:
        _log.warning(
            "--notify does not change a running sweep, and this one notifies %s. To change that, "
            "end it with `rayrig stop`, and run this command again.",
            listing(running.notify) or "nobody",
        )


@contextmanager
def notifying(
    job: Job,
    last: Job | None,
    backend: Backend | None,
    destinations: Sequence[Destination],
    *,
    detach: bool,
) -> Iterator[None]:
    """The launcher's part, from the start of a job for as long as it follows it.

    Without a backend, the job had nothing to run.
    """
    if backend and last and last.notify and not destinations:
        _log.warning("This launch sends no notifications: the URLs of --notify are never stored.")
    if backend and destinations and detach:
        _warn_of_unreached(job, backend, destinations)
    relays = backend and destinations and job.inventory and not detach
    with _relaying(job, destinations) if relays else nullcontext():
        yield


def _warn_of_unreached(job: Job, backend: Backend, destinations: Sequence[Destination]) -> None:
    """For a launcher that leaves at once. One that stays gets the notifier's own notice."""
    endpoints = [each.endpoint for each in destinations]
    script = tar_member("main.py", Path(reach.__file__).read_bytes())
    question = tar_member("endpoints.json", json.dumps(endpoints).encode())
    try:
        printed = backend.run_python(io.BytesIO(script + question + END_OF_TAR))
        places = json.loads(printed.strip().rpartition("\n")[2])
    except (RayrigError, ValueError) as error:
        _log.warning("--notify: it is not known whether the services can be reached. %s", error)
        return
    if names := [destinations[place].name for place in places]:
        machine = backend.name if job.inventory else None
        _log.warning("%s", out_of_reach(names, machine, is_followed=False))


@contextmanager
def _relaying(job: Job, destinations: Sequence[Destination]) -> Iterator[None]:
    """Send what the head cannot, as its journal's rows arrive."""
    folder = SweepFolder(Path(job.home))
    relayed: set[tuple[str, ...]] = set()

    def relay() -> None:
        with Journal(folder) as journal:
            ours = [each for each in journal.all(Notification) if each.job == job.id]
        for notification in ours:
            if notification.unreached and notification.events not in relayed:
                relayed.add(notification.events)
                _send(notification, [destinations[place] for place in notification.unreached])

    try:
        with every(_RELAY_SECONDS, relay):
            yield
    finally:
        if folder.journal.exists():
            relay()


def _send(notification: Notification, destinations: Sequence[Destination]) -> None:
    urls, title = [each.url for each in destinations], notification.title
    try:
        words = (title, notification.body, notification.level)
        answers = _apprise("send", urls, *words, timeout=SEND_SECONDS)
    except (RayrigError, subprocess.TimeoutExpired):
        answers = [False] * len(urls)
    for destination, is_sent in zip(destinations, answers, strict=True):
        if is_sent:
            _log.info('This machine sent "%s" to %s.', title, destination.name)
        else:
            _log.warning('This machine could not send "%s" to %s either.', title, destination.name)


def _apprise(action: str, *arguments: object, timeout: float | None = None) -> Any:
    result = subprocess.run(
        [sys.executable, "-P", "-m", "mltasks.engine.notify.services", action],
        input=json.dumps(arguments).encode(),
        capture_output=True,
        timeout=timeout,
        check=False,
    )
    if result.returncode:  # Its own message may quote a URL.
        raise RayrigError("Apprise does not start. Check that `apprise --version` works.")
    return json.loads(result.stdout)
