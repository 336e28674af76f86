"""How many workers a sweep should have, where nodes can be rented and given back."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from mltasks.engine.job import Job
from mltasks.engine.policy.capacity import at_once
from mltasks.engine.steps.state import step_states
from mltasks.plan import Needs
from mltasks.record import Attempt, Machine


@dataclass(frozen=True)
class Demand:
    nodes: int  # That would run all the unfinished trials at once, the head included.
    busy: frozenset[str]  # The nodes that run a trial, or that an unfinished one names.
    seconds_left: float | None = None


@dataclass(frozen=True)
class Decision:
    add: int = 0
    drain: tuple[str, ...] = ()


def is_timed(job: Job) -> bool:
    """Whether the job measures its cluster, which must then stay as it is."""
    return job.rules.nodes is not None or any(trial.needs.alone for trial in job.plan.trials)


def demand_of(
    job: Job, latest: Mapping[str, Attempt], machine: Machine, seconds_left: float | None = None
) -> Demand:
    """All nodes are taken to be like `machine`. A flow's step counts once it may run."""
    steps = step_states(job, latest)
    shut = {
        name
        for name, state in steps.items()
        if not all(steps[earlier].is_finished for earlier in state.step.after)
    }
    missing = job.missing(latest)[: job.wanted(latest)]
    # The trials of a series need one slot between them.
    needs = {job.rules.series_of(t): t.needs for t in missing if t.step not in shut}.values()
    running = {attempt.node for attempt in latest.values() if attempt.ending is None}
    named = {each.node for each in needs if each.node}
    free = (each for each in needs if each.node is None)
    return Demand(_nodes_for(free, machine), frozenset(running | named), seconds_left)


class AutoscalingPolicy:
    def __init__(self, least: int, most: int, idle_seconds: float) -> None:
        self._least, self._most, self._idle_seconds = least, most, idle_seconds
        self._idle_since: dict[str, float] = {}
        self.join_seconds = 0.0  # How long the last new nodes took to get ready.

    def decide(self, demand: Demand, workers: Collection[str], now: float) -> Decision:
        idle = (name for name in workers if name not in demand.busy)
        self._idle_since = {name: self._idle_since.get(name, now) for name in idle}
        wanted = min(max(demand.nodes - 1, self._least), self._most)
        if len(workers) < wanted:
            too_late = demand.seconds_left is not None and demand.seconds_left < self.join_seconds
            return Decision(add=max(0, (self._least if too_late else wanted) - len(workers)))
        ripe = [name for name, at in self._idle_since.items() if now - at >= self._idle_seconds]
        return Decision(drain=tuple(reversed(ripe))[: len(workers) - wanted])


def _nodes_for(needs: Iterable[Needs], machine: Machine) -> int:
    counts = ((count, at_once(each, machine)) for each, count in Counter(needs).items())
    return math.ceil(round(sum(count / most for count, most in counts if most), 6))
