"""What `up` and `down` report, while they work and afterwards."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

WAITING = "Waiting"  # For the other nodes to finish a step.


@dataclass(frozen=True)
class NodeStep:
    """A node has begun a step, or has come to its end."""

    node: str
    title: str
    state: Literal["working", "done", "failed"] = "working"


OnStep = Callable[[NodeStep], None]


def silent(step: NodeStep) -> None:
    """A progress callback that shows nothing."""


@dataclass(frozen=True)
class Change:
    node: str
    step: str
    details: tuple[str, ...] = ()  # The files or services concerned.


@dataclass
class Outcome:
    """What `up` or `down` did, or in a dry run would do. All went well if `failures` is empty."""

    nodes: tuple[str, ...]
    changes: list[Change] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)  # Each names node, step and cause.
    notices: list[str] = field(default_factory=list)
    seconds: dict[str, float] = field(default_factory=dict)  # By step, in the order they began.
    fetched: list[Path] = field(default_factory=list)  # Run folders that `down` brought results to.
    is_partial: bool = False  # Only the head's services were started, for a sweep to begin there.

    def fail(self, failures: Mapping[str, str], progress: OnStep) -> None:
        for node, message in failures.items():
            self.failures.setdefault(node, message)
            progress(NodeStep(node, "Failed", "failed"))

    def spend(self, step: str, seconds: float) -> None:
        self.seconds[step] = self.seconds.get(step, 0) + seconds
