"""A lab for one measurement, and the meters on it."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from provision.lab.lab import Lab
from provision.lab.options import LabOptions


@contextmanager
def fresh_lab(options: LabOptions) -> Iterator[Lab]:
    if os.geteuid() != 0:
        sys.exit("This benchmark runs on lab nodes, which need root.")
    with tempfile.TemporaryDirectory(prefix="rayrig-bench-") as folder:
        lab = Lab(Path(folder))
        lab.start(options)
        try:
            yield lab
        finally:
            lab.stop()


def ssh(lab: Lab, node: str, script: str) -> str:
    return run("ssh", "-F", lab.ssh_config, node, script)


def run(*argv: str | Path, env: dict[str, str] | None = None) -> str:
    result = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, text=True, env=env)
    if result.returncode:
        raise SystemExit(f"{argv[0]} failed:\n{result.stdout[-3000:]}{result.stderr[-3000:]}")
    return result.stdout


def seconds_of(*argv: str | Path, env: dict[str, str] | None = None) -> tuple[float, str]:
    start = time.monotonic()
    output = run(*argv, env=env)
    return time.monotonic() - start, output


def controller_megabytes(lab: Lab) -> float:
    """What has crossed the controller's link, both ways."""
    # The next lab may reuse the name, and psutil would take its new counters for wrapped ones.
    counters = psutil.net_io_counters(pernic=True, nowrap=False)[lab.layout.interface]
    return (counters.bytes_sent + counters.bytes_recv) / 1e6


def internet_megabytes(lab: Lab) -> float:
    """What the nodes have downloaded."""
    lines = Path(f"/proc/{lab.hub.pid}/net/dev").read_text().splitlines()
    return sum(int(line.partition(":")[2].split()[0]) for line in lines if "uplink:" in line) / 1e6


def node_cpu_seconds(lab: Lab) -> float:
    """The CPU time of all nodes. An ended process counts under the one that waited for it."""
    total = 0.0
    for node in lab.layout.nodes:
        first = psutil.Process(lab.first_process(node.name))
        for process in (first, *first.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                total += sum(process.cpu_times()[:4])
    return total
