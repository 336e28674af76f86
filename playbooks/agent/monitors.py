"""Keeping atop's logs within bounds, and reading a sample from each monitor."""

import json
import socket
import subprocess
import time
from pathlib import Path

from .prefix import AgentError, Prefix, read_json

FILE_SECONDS = 3600


def keep_atop(prefix: Prefix, interval: str, megabytes: str) -> None:
    """Log for ever. Never appends to a file, since a power cut may have left half a record."""
    samples = max(2, FILE_SECONDS // int(interval))
    while True:
        prefix.atop_logs.mkdir(parents=True, exist_ok=True)
        prune(prefix.atop_logs, int(megabytes) << 20)
        log = prefix.atop_logs / f"{int(time.time())}.atop"
        if subprocess.call([prefix.root / "bin/atop", "-w", log, interval, str(samples)]):
            raise AgentError("atop failed.")


def prune(folder: Path, limit: int) -> None:
    """Delete the oldest logs until the rest fit in `limit` bytes."""
    total = 0
    for log in sorted(folder.glob("*.atop"), reverse=True):
        total += log.stat().st_size
        if total > limit:
            log.unlink()


def atop_has_sample(prefix: Prefix) -> bool:
    if not (log := max(prefix.atop_logs.glob("*.atop"), default=None)):
        return False
    command = [str(prefix.root / "bin/atop"), "-r", str(log), "-P", "CPU"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as reader:
        assert reader.stdout
        found = any(line.startswith(b"CPU ") for line in reader.stdout)
        reader.kill()
    return found


def netdata_port(prefix: Prefix) -> int:
    return int((read_json(prefix.services / "netdata.json") or {}).get("port", 0))


def netdata_has_sample(prefix: Prefix) -> bool:
    # Not urllib, which takes longer to import than all the rest of a look at the node.
    try:
        address = ("127.0.0.1", netdata_port(prefix))
        with socket.create_connection(address, timeout=10) as connection:
            connection.sendall(b"GET /api/v1/data?chart=system.cpu&after=-5 HTTP/1.0\r\n\r\n")
            answer = connection.makefile("rb").read()
        rows = json.loads(answer.partition(b"\r\n\r\n")[2])["data"]
    except (OSError, ValueError):
        return False
    return any(value is not None for row in rows for value in row[1:])


SAMPLERS = {"atop": atop_has_sample, "netdata": netdata_has_sample}
