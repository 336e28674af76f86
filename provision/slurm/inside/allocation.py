"""What Slurm has given this node's task."""

import math
import os
import random
import re
import socket
import subprocess
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Self

LOOPBACK = "127.0.0.1"

_MIB = 2**20
_PORTS = range(20_000, 32_768)  # Below those that Linux hands out while Ray is still starting.


@dataclass(frozen=True)
class Share:
    """Ray would count the whole node's."""

    cpus: int
    gpus: int
    memory: int | None  # Bytes. None where Slurm does not share it out.

    @classmethod
    def of(cls, environment: Mapping[str, str]) -> Self:
        def number(name: str) -> int:
            return int(environment.get(f"SLURM_{name}") or 0)

        cpus = number("CPUS_PER_TASK") or number("CPUS_ON_NODE")
        memory = number("MEM_PER_NODE") or number("MEM_PER_CPU") * cpus
        # CUDA_VISIBLE_DEVICES alone may be left over from the login shell.
        given = environment.get("SLURM_STEP_GPUS") or environment.get("SLURM_JOB_GPUS")
        gpus = number("GPUS_ON_NODE") or (len(given.split(",")) if given else 0)
        return cls(cpus, gpus, memory * _MIB or None)


def seconds_left() -> float:
    return parse_time(_ask("squeue", "-h", "-o%L", f"--jobs={os.environ['SLURM_JOB_ID']}"))


def parse_time(text: str) -> float:
    """Slurm's days-hours:minutes:seconds, of which the first two may be missing."""
    if not re.fullmatch(r"(\d+-)?(\d+:)?\d+:\d+", text):
        return math.inf  # UNLIMITED or NOT_SET.
    parts = reversed(re.split("[-:]", text))
    return sum(int(part) * unit for part, unit in zip(parts, (1, 60, 3600, 86_400), strict=False))


def own_address() -> str:
    """On the network that leads to the job's other nodes. A job of one node stays on loopback."""
    names = _ask("scontrol", "show", "hostnames", os.environ["SLURM_JOB_NODELIST"]).split()
    names.remove(os.environ["SLURMD_NODENAME"])
    if not names:
        return LOOPBACK
    # Slurm may know the node by another address than its name's. PrivateData=nodes keeps that back.
    ask = ["sinfo", "-haN", "-o%o", f"--nodes={names[0]}"]
    known = subprocess.run(ask, capture_output=True, text=True).stdout.split()
    return address_towards((known or names)[0])


def address_towards(host: str) -> str:
    family, kind, _, _, target = socket.getaddrinfo(host, 9, type=socket.SOCK_DGRAM)[0]
    with socket.socket(family, kind) as probe:
        probe.connect(target)  # This sends nothing.
        return str(probe.getsockname()[0])


def free_ports(address: str) -> Iterator[int]:
    """Each once, in an order that another job on this node is unlikely to share."""
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    for port in random.sample(_PORTS, len(_PORTS)):
        try:
            socket.create_server(("", port), family=family).close()
        except OSError:
            continue
        yield port


def _ask(*argv: str) -> str:
    return subprocess.check_output(argv, text=True).strip()
