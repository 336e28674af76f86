"""One node's task: join the job's nodes in a Ray, and on the first of them run the work.

Usage: `python -m rayrig_slurm ATOP ARGUMENT...`, in the work's shared folder. The work is Python
with these arguments and then the Unix time by which it should have saved and left. If it ends
with EX_TEMPFAIL, it goes on in another job. ATOP is that program, or empty.
"""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path

import psutil

from . import allocation, ray_node

SAMPLE_SECONDS = 5
HEAD_SECONDS = 600
LEAST_MARGIN, MARGIN_SHARE, MOST_MARGIN = 20, 0.1, 300

FOLDER = Path.cwd()
# A job that Slurm has queued again keeps its id.
MEETING = FOLDER / f"ray-{os.environ['SLURM_JOB_ID']}-{os.environ.get('SLURM_RESTART_COUNT', 0)}"


def lead(scratch: Path, work: list[str], *, sample_ray: bool) -> int:
    left = allocation.seconds_left()
    leave_at = time.time() + left - min(max(LEAST_MARGIN, left * MARGIN_SHARE), MOST_MARGIN)
    address = allocation.own_address()
    MEETING.mkdir(mode=0o700)
    (MEETING / "token").touch(0o600)
    (MEETING / "token").write_text(secrets.token_hex(32))
    ray_node.set_environment(scratch, MEETING / "token", address)
    port = ray_node.start_head(address, scratch, dashboard=sample_ray)
    (MEETING / "draft").write_text(f"{address} {port}")
    (MEETING / "draft").rename(MEETING / "head")
    if sample_ray:
        subprocess.Popen([sys.executable, "-P", "sampler.py", "samples"])
    ray_node.wait_for_nodes(int(os.environ["SLURM_JOB_NUM_NODES"]))
    status = subprocess.call([sys.executable, "-P", *work, str(leave_at)])
    if status == os.EX_TEMPFAIL:
        (FOLDER / "unfinished").touch()
        return 0
    return status


def serve(scratch: Path) -> int:
    deadline = time.monotonic() + HEAD_SECONDS
    while not (_is_listed(MEETING) and _is_listed(MEETING / "head")):
        if time.monotonic() > deadline:
            sys.exit(f"The first node has not started Ray, or {FOLDER} is not on a shared disk.")
        time.sleep(0.3)
    head, port = (MEETING / "head").read_text().split()
    address = allocation.address_towards(head)
    ray_node.set_environment(scratch, MEETING / "token", address)
    ray_node.start_worker(address, scratch, ray_node.endpoint(head, int(port)))
    while _listens(head, int(port)):
        time.sleep(1)
    return 0


def start_atop(program: str) -> bool:
    if not shutil.which(program):
        return False
    log = FOLDER / "atop" / os.environ["SLURMD_NODENAME"] / f"{int(time.time())}.atop"
    log.parent.mkdir(parents=True, exist_ok=True)
    # An empty ATOPACCT keeps atop from switching on the kernel's process accounting.
    subprocess.Popen([program, "-w", log, str(SAMPLE_SECONDS)], env=os.environ | {"ATOPACCT": ""})
    return True


def start_psutil() -> None:
    logs = FOLDER / "psutil" / os.environ["SLURMD_NODENAME"]
    subprocess.Popen([sys.executable, "-P", "psutil_sampler.py", logs, str(SAMPLE_SECONDS)])


@contextmanager
def tidy_node() -> Iterator[Path]:
    """Gives Ray a folder. Without cgroups, Slurm would not end all that the task has started."""
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    # Ray's sockets need a short path. Trials' files go where the site has room for them.
    with (
        tempfile.TemporaryDirectory("", "rayrig-", "/tmp", ignore_cleanup_errors=True) as scratch,
        tempfile.TemporaryDirectory("", "rayrig-", ignore_cleanup_errors=True) as files,
    ):
        os.environ.update(RAYRIG_PREFIX=files, TMPDIR=files)  # Trials that are killed leave theirs.
        try:
            yield Path(scratch)
        finally:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            _end_all_marked_with(files)


def _end_all_marked_with(prefix: str) -> None:
    """Ray's workers overwrite their environment with a title, and orphans have no ancestry."""
    listed = psutil.process_iter(["environ"])
    marked = [
        each for each in listed if (each.info["environ"] or {}).get("RAYRIG_PREFIX") == prefix
    ]
    for process in {*marked, *psutil.Process().children(recursive=True)} - {psutil.Process()}:
        with suppress(psutil.Error):
            process.kill()


def _is_listed(path: Path) -> bool:
    """NFS remembers for a minute that a name was missing, but reads a folder afresh."""
    return path in path.parent.iterdir()


def _listens(address: str, port: int) -> bool:
    try:
        socket.create_connection((address, port), timeout=60).close()
    except OSError:
        return False
    return True


def main(atop: str, *work: str) -> int:
    with tidy_node() as scratch:
        if not (traced := start_atop(atop)):
            start_psutil()
        if os.environ["SLURM_PROCID"] != "0":
            return serve(scratch)
        has_dashboard = all(map(find_spec, ("aiohttp", "opencensus", "prometheus_client")))
        return lead(scratch, list(work), sample_ray=has_dashboard and not traced)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
