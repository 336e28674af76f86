"""The HTTP server of `watch`. It listens on loopback, and answers only to its token.

    GET  /TOKEN/                    the page
    GET  /TOKEN/news?revision=N     what has changed since
    GET  /TOKEN/log?trial=ID        the end of a trial's log
    POST /TOKEN/cancel?trial=ID

A flow's page links to /TOKEN/sweeps/STEP/report.html, which has the same three beside it.
"""

import re
import secrets
import socketserver
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, unquote

import msgspec

from rayrig.watching.watcher import Watcher
from rayrig_common.errors import InputError, RayrigError

_ADDRESS = "127.0.0.1"
# With any port, since an SSH tunnel may lead here. Another name is another site's, rebound to us.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?")
_ROUTE = re.compile(r"(?:sweeps/(?P<step>[^/]+)/)?(?P<name>[^/]*)")
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}

Answer = tuple[HTTPStatus, str, bytes]  # With its content's type.


class Server(socketserver.ThreadingTCPServer):
    """Not http.server's own, which looks up this machine's name as it starts."""

    allow_reuse_address = daemon_threads = True

    def __init__(self, watcher: Watcher, port: int) -> None:
        self.watcher, self.token = watcher, secrets.token_urlsafe(24)
        try:
            super().__init__((_ADDRESS, port), _Handler)
        except (OSError, OverflowError) as error:
            cause = error.strerror if isinstance(error, OSError) else "ports go from 1 to 65535"
            raise InputError(
                f"Port {port} cannot be used: {cause}. Choose another --port, or leave it out to "
                "get a free one."
            ) from None

    @property
    def url(self) -> str:
        return f"http://{_ADDRESS}:{self.server_address[1]}/{self.token}/"

    def service_actions(self) -> None:
        self.watcher.rest_if_idle()


class _Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = 60  # For a browser that stops reading, or never asks.

    def handle(self) -> None:
        with suppress(ConnectionError):  # The page was closed.
            super().handle()

    def log_message(self, *_: object) -> None:
        """A request's line holds the token."""

    def do_GET(self) -> None:
        try:
            status, kind, content = self._answer()
        except (RayrigError, OSError) as error:  # A file may have gone just as it was read.
            status, kind, content = _text(str(error), HTTPStatus.CONFLICT)
        self.send_response(status)
        for name, value in _HEADERS.items():
            self.send_header(name, value)
        self.send_header("Content-Type", f"{kind}; charset=utf-8")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def do_POST(self) -> None:
        self.do_GET()

    def _answer(self) -> Answer:
        path, _, query = self.path.partition("?")
        token, slash, rest = path.removeprefix("/").partition("/")
        if not self._is_from_own_page():
            return _text("Only the page of `rayrig watch` may ask this.", HTTPStatus.FORBIDDEN)
        if not (slash and secrets.compare_digest(token.encode(), self.server.token.encode())):
            advice = "Open the whole address that `rayrig watch` printed. Each start has a new one."
            return _text(advice, HTTPStatus.FORBIDDEN)
        route, watcher = _ROUTE.fullmatch(rest), self.server.watcher
        step = unquote(route["step"]) if route and route["step"] else None
        match self.command, route and route["name"], dict(parse_qsl(query)):
            case "GET", "" | "report.html", _:
                return HTTPStatus.OK, "text/html", watcher.html(step).encode()
            case "GET", "news", {"revision": revision} if re.fullmatch("[0-9]{1,15}", revision):
                news = watcher.news(step, int(revision))
                return HTTPStatus.OK, "application/json", msgspec.json.encode(news)
            case "GET", "log", {"trial": trial}:
                return _text(watcher.log(step, trial))
            case "POST", "cancel", {"trial": trial}:
                return _text(watcher.cancel(step, trial))
        return _text("There is no such page.", HTTPStatus.NOT_FOUND)

    def _is_from_own_page(self) -> bool:
        """Browsers name the origin of every POST, and of a GET that another site's script makes."""
        host, origin = self.headers.get("Host", ""), self.headers.get("Origin")
        is_own = origin == f"http://{host}" or (origin is None and self.command == "GET")
        return is_own and bool(_OWN_HOST.fullmatch(host))


def _text(text: str, status: HTTPStatus = HTTPStatus.OK) -> Answer:
    return status, "text/plain", text.encode(errors="replace")
