"""`metrics_relay.py ADDRESS PORT RAY_PORT NETDATA_PORT`: this node's metrics, for Prometheus.

Netdata listens on loopback alone, and Ray's metrics ask for the cluster's token over plain HTTP.
The relay offers both on the LAN, for a password that gives nothing else away.
"""

import hmac
import json
import os
import socket
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

NETDATA_METRICS = "/api/v1/allmetrics?format=prometheus&timestamps=no&filter=system.*%20gpu.*"
ANSWER_SECONDS = 10


def relay(prefix: Path, address: str, port: str, ray_port: str, netdata_port: str) -> None:
    token = (prefix / "etc/token").read_text().strip()
    password = hmac.new(token.encode(), b"metrics", "sha256").hexdigest()
    password_file = prefix / "run/metrics.token"
    password_file.touch(0o600)
    password_file.write_text(password)
    sweeps = CollectorRegistry()
    sweeps.register(_Sweeps(prefix))
    sources: dict[str, Callable[[], bytes]] = {
        "/ray": lambda: _get(int(ray_port), "/metrics", Authorization=f"Bearer {token}"),
        "/netdata": lambda: _get(int(netdata_port), NETDATA_METRICS),
        "/sweeps": lambda: generate_latest(sweeps),
    }

    class Handler(BaseHTTPRequestHandler):
        timeout = ANSWER_SECONDS

        def do_GET(self) -> None:
            given = self.headers.get("Authorization", "").encode()
            if not hmac.compare_digest(given, f"Bearer {password}".encode()):
                return self.send_error(HTTPStatus.UNAUTHORIZED)
            if self.path not in sources:
                return self.send_error(HTTPStatus.NOT_FOUND)
            try:
                metrics = sources[self.path]()
            except (OSError, HTTPException, subprocess.CalledProcessError):
                return self.send_error(HTTPStatus.BAD_GATEWAY)
            self.send_response(HTTPStatus.OK)
            self.send_header("Content-Type", "text/plain; version=0.0.4")
            self.end_headers()
            self.wfile.write(metrics)
            return None

        def log_message(self, *_: object) -> None:
            """A line for each scrape would only fill the disk."""

    class Server(ThreadingHTTPServer):
        address_family = socket.AF_INET6 if ":" in address else socket.AF_INET

    Server((address, int(port)), Handler).serve_forever()


def _get(port: int, path: str, **headers: str) -> bytes:
    """Not urllib, which would send it through any proxy that the environment names."""
    connection = HTTPConnection("127.0.0.1", port, timeout=ANSWER_SECONDS)
    try:
        connection.request("GET", path, headers=headers)
        response = connection.getresponse()
        if response.status != HTTPStatus.OK:
            raise HTTPException(response.reason)
        return response.read()
    finally:
        connection.close()


class _Sweeps(Collector):
    def __init__(self, prefix: Path) -> None:
        self._prefix = prefix

    def collect(self) -> Iterator[GaugeMetricFamily]:
        sweeps = json.loads(subprocess.check_output([self._prefix / "bin/rayrig-node", "sweeps"]))
        for name, key, meaning in (
            ("rayrig_sweep_trials", "total", "The trials of a running sweep"),
            ("rayrig_sweep_finished_trials", "done", "Those that have a result"),
            ("rayrig_sweep_failed_trials", "failed", "Those whose result is a failure"),
        ):
            gauge = GaugeMetricFamily(name, meaning, labels=["folder"])
            for sweep in sweeps:
                gauge.add_metric([sweep["folder"]], sweep[key])
            yield gauge
        running = Counter(trial["node"] for sweep in sweeps for trial in sweep["running"])
        gauge = GaugeMetricFamily("rayrig_running_trials", "Of all sweeps", labels=["node"])
        for node in json.loads((self._prefix / "etc/members.json").read_bytes()):
            gauge.add_metric([node], running[node])
        yield gauge


if __name__ == "__main__":
    relay(Path(os.environ["RAYRIG_PREFIX"]), *sys.argv[1:])
