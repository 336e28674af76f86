"""Ask every node's agent for its health, all at once."""

import json
import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec

from provision.cluster import Cluster, Remote
from provision.errors import NodeError, UnreachableError

LOOK_SECONDS = 120
_BARE = {"faults": ["not set up"], "base_only": True}
_LOOK = """agent=$prefix/bin/rayrig-node
if [ -e "$agent" ]; then stat -fc '%a %S' "$prefix/sweeps"; "$agent" look -; fi"""


@dataclass(frozen=True)
class RunningTrial:
    row: int | None  # In its grid. A flow's step has one only if it is a sweep.
    node: str
    seconds: float  # Since it started.
    step: str | None = None
    label: str = ""  # Such as "lr 0.01, adam, seed 1". Empty where nothing varies.


@dataclass(frozen=True)
class RunningSweep:
    """One that has not ended. It may still wait for its turn."""

    folder: str
    done: int  # Trials with a result, the failed ones included.
    total: int
    failed: int = 0
    running: tuple[RunningTrial, ...] = ()
    id: str = ""  # By which `stop` and `first` find it from any computer.
    owner: str = ""  # Who started it, as user@computer.
    owner_id: str = ""  # Tells apart owners whose names are alike.
    position: int | None = None  # In the queue, from 1.
    is_waiting: bool = False  # Whether other sweeps keep all its trials from starting.
    is_stuck: bool = False  # Whether its scheduler has long been silent. The queue passes it over.

    def __str__(self) -> str:
        return f"{self.folder} ({self.owner})" if self.owner else self.folder


def in_queue_order(sweeps: Iterable[RunningSweep]) -> list[RunningSweep]:
    return sorted(sweeps, key=lambda sweep: sweep.position or math.inf)


@dataclass(frozen=True)
class UnfetchedSweep:
    """A sweep with results that only the head has."""

    folder: str  # Its run folder, where it was started.
    results: int  # How many, the failed trials included.
    held_in: str  # Its folder on the head.
    into: str | None  # Its run folder, or a new one if that no longer holds the sweep.
    command: str | None  # Which fetches them. Slurm and a running Ray need the run folder.
    owner: str | None = None  # Who started it, if that was on another computer.


@dataclass(frozen=True)
class Health:
    """A node's services, faults and load. The head's also lists its sweeps."""

    name: str
    role: str
    unreachable: str | None = None  # Why SSH failed.
    faults: tuple[str, ...] = ()
    alive: bool = False  # Whether it answers, and Ray's head counts it in.
    services: Mapping[str, str] = field(default_factory=dict)
    load: float | None = None
    cpus: int | None = None
    memory_used: int | None = None  # In bytes.
    memory_total: int | None = None
    sweeps: tuple[RunningSweep, ...] = ()
    in_ray: tuple[str, ...] = ()  # On the head: the nodes that Ray counts as alive.
    digest: str | None = None  # Of the settings that it was last brought up with.
    unfetched: tuple[UnfetchedSweep, ...] = ()
    disk_free: int | None = None  # In bytes, where it keeps sweeps.
    base_only: bool = False  # Whether it has never been given the libraries.
    lacks_monitors: bool = False  # Whether atop and Netdata could not be had. It is no fault.


def check_health(cluster: Cluster, *, ask_sweeps: bool = False) -> list[Health]:
    """Each node's health, in the order of the list."""
    found = cluster.on_each(lambda remote: _check_node(remote, ask_sweeps))
    nodes = [health for health in found.values() if isinstance(health, Health)]
    in_ray = {name for health in nodes for name in health.in_ray}
    return [
        replace(
            node, alive=node.name in in_ray and node.services.get("ray", "stopped") != "stopped"
        )
        for node in nodes
    ]


def _check_node(remote: Remote, ask_sweeps: bool) -> Health:
    node = remote.node
    questions = {"ask_ray": node.role == "head", "ask_sweeps": ask_sweeps}
    report: dict[str, Any]
    try:
        answer = remote.run(
            remote.in_prefix(_LOOK), stdin=json.dumps(questions).encode(), timeout=LOOK_SECONDS
        )
        report = json.loads(answer.splitlines()[-1]) if answer else dict(_BARE)
        if room := re.match(rb"(\d+) (\d+)\n", answer):
            report["disk_free"] = int(room[1]) * int(room[2])
    except UnreachableError as error:
        return Health(node.name, node.role, unreachable=str(error))
    except (NodeError, ValueError):
        report = {"faults": ["its agent is damaged"]}
    report["sweeps"] = in_queue_order(msgspec.convert(report.get("sweeps", []), list[RunningSweep]))
    # Another version of rayrig may have set the node up.
    known = {name: report[name] for name in report.keys() & Health.__dataclass_fields__.keys()}
    known |= {name: tuple(value) for name, value in known.items() if isinstance(value, list)}
    return Health(node.name, node.role, **known)
