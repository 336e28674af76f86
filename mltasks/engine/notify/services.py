"""All use of Apprise. It logs URLs, so a launcher calls it in a process of its own:

`python -m mltasks.engine.notify.services examine|send`, with JSON on standard input and output.
"""

import json
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import apprise

from mltasks.engine.notify.reach import Endpoint

_ASSET = apprise.AppriseAsset(app_id="rayrig", app_desc="rayrig")


class _Connecting(BaseException):
    """Ends a trial send before anything leaves this machine. Apprise catches any Exception."""


def service_of(url: str) -> Any:
    """None if Apprise does not take the URL. Its errors are dropped, since they may quote it."""
    with suppress(Exception):
        return apprise.Apprise.instantiate(url, _ASSET)
    return None


def send(service: Any, title: str, body: str, level: str) -> bool:
    """As plain text, which Apprise escapes for a service that takes HTML or Markdown."""
    with suppress(Exception):
        sender = apprise.Apprise(service, _ASSET)
        return bool(sender.notify(body, title, level, body_format=apprise.NotifyFormat.TEXT))
    return False


def examine(urls: Sequence[str]) -> list[tuple[str, Endpoint | None] | None]:
    """Each one's name and endpoint. From then on, this process cannot use the network."""
    os.environ["no_proxy"] = "*"
    sys.addaudithook(_refuse_to_send)
    return [
        None if service is None else (str(service.service_name), _endpoint(service))
        for service in map(service_of, urls)
    ]


def _endpoint(service: Any) -> Endpoint | None:
    """Most URLs do not name the host, and Apprise tells it only by connecting to it."""
    try:
        service.send("rayrig will send its notifications here.")
    except _Connecting as stopped:
        return stopped.args or None
    except Exception:
        return None
    return None


def _refuse_to_send(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "socket.getaddrinfo":
        raise _Connecting(*arguments[:2])
    if event in ("socket.connect", "socket.sendto", "syslog.syslog"):
        raise _Connecting


if __name__ == "__main__":
    urls, *message = json.load(sys.stdin)
    if sys.argv[1] == "examine":
        json.dump(examine(urls), sys.stdout)
    else:
        json.dump([send(service_of(url), *message) for url in urls], sys.stdout)
