"""A sweep's record, arranged as the report reads it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from mltasks.goal import Goal
from mltasks.plan import Source, Trial, Value
from mltasks.record import Attempt, Launch, Machine, Record, Status, status_of
from mltasks.results.combinations import (
    Combination,
    Lack,
    combinations_in,
    faults_in_words,
    varied_in,
)
from mltasks.results.cost import Cost, Costs
from provision.cloud.leases import Lease
from rayrig.formatting import natural_order


@dataclass(frozen=True)
class TrialView:
    """A distinct trial, with all the rows that asked for it and all its attempts."""

    trial: Trial
    rows: Sequence[int]
    attempts: Sequence[Attempt]
    combination: Combination
    lack: Lack | None  # None if it is done with a finite number.

    @property
    def rank(self) -> int | None:
        """Its combination's, if it counts towards that."""
        return None if self.lack else self.combination.rank

    @property
    def latest(self) -> Attempt | None:
        return self.attempts[-1] if self.attempts else None

    @property
    def status(self) -> Status:
        return status_of(self.latest)

    @property
    def metrics(self) -> Mapping[str, Value]:
        return self.latest.metrics if self.latest else {}

    @property
    def label(self) -> str:
        return self.combination.label_of(self.trial)


@dataclass(frozen=True)
class Period:
    """The time in which one launch ran trials. Time between periods is not counted."""

    requested: float
    scheduling: float
    ended: float
    machines: Sequence[Machine]
    attempts: Sequence[Attempt]

    @cached_property
    def attempts_on(self) -> Mapping[str, Sequence[Attempt]]:
        by_node: dict[str, list[Attempt]] = {machine.name: [] for machine in self.machines}
        for attempt in self.attempts:
            by_node[attempt.node].append(attempt)
        return by_node


@dataclass(frozen=True)
class RunView:
    source: Source
    goal: Goal | None
    combinations: Sequence[Combination]  # Best first, then the unranked in the sheet's order.
    trials: Sequence[TrialView]  # In that order, then the running ones, then the other unranked.
    periods: Sequence[Period]
    costs: Costs
    leases: Sequence[Lease] = ()  # Empty, unless rayrig rented the machines.
    is_collecting: bool = False  # Traces are still being fetched, even if no trial runs.

    @classmethod
    def of(cls, record: Record, leases: Sequence[Lease] = (), now: float = 0) -> "RunView":
        """Attempts that still run are shown up to `now`, or else up to the record's last event."""
        combinations = combinations_in(record)
        trials, periods = _trial_views(record, combinations), _periods(record, now)
        return cls(
            record.plan.source, record.goal, combinations, trials, periods, Costs(record), leases
        )

    def held(self, node: str, start: float, end: float) -> float:
        """For how many seconds of a span the sweep had a node. Only a rented node can lack some."""
        leases = [lease for lease in self.leases if lease.node == node]
        overlaps = (min(end, lease.until) - max(start, lease.since) for lease in leases)
        return sum(max(0, overlap) for overlap in overlaps) if leases else end - start

    @cached_property
    def ranked(self) -> list[TrialView]:
        return [view for view in self.trials if view.rank]

    @cached_property
    def ranking(self) -> list[Combination]:
        """The combinations that have a rank, best first."""
        return [each for each in self.combinations if each.rank]

    @property
    def faults_in_words(self) -> str:
        """`5 failed, 3 NaN`, of all trials."""
        return faults_in_words(self.combinations)

    @cached_property
    def cost_of(self) -> Mapping[str, Cost]:
        """Of each combination, by its key."""
        return {each.key: self.costs.of(each.trials) for each in self.combinations}

    @cached_property
    def has_repeats(self) -> bool:
        return len(self.trials) > len(self.combinations)

    @cached_property
    def machines(self) -> list[Machine]:
        by_name = {machine.name: machine for period in self.periods for machine in period.machines}
        return [by_name[name] for name in sorted(by_name, key=natural_order)]

    @cached_property
    def attempts_on(self) -> Mapping[str, Sequence[Attempt]]:
        return {
            name: [each for period in self.periods for each in period.attempts_on.get(name, ())]
            for name in (machine.name for machine in self.machines)
        }

    @cached_property
    def alone(self) -> set[str]:
        """The trials that hold every slot of every node while they run."""
        return {view.trial.id for view in self.trials if view.trial.needs.alone}

    @cached_property
    def varied(self) -> list[str]:
        """The parameters in which combinations differ."""
        return varied_in(self.combinations)

    @property
    def seconds(self) -> float:
        return sum(period.ended - period.requested for period in self.periods)

    @cached_property
    def running(self) -> list[TrialView]:
        return [view for view in self.trials if view.status == "running"]

    @property
    def is_running(self) -> bool:
        return bool(self.running)

    @property
    def awaits_traces(self) -> bool:
        return self.is_running or self.is_collecting

    def result(self, view: TrialView) -> float:
        """The goal's metric of a ranked trial."""
        assert self.goal
        return float(view.metrics[self.goal.metric] or 0)


def end_of(attempt: Attempt) -> float:
    """When an attempt of a period ended. One that still runs has the period's end."""
    assert attempt.finished is not None
    return attempt.finished


def _trial_views(record: Record, combinations: Sequence[Combination]) -> list[TrialView]:
    attempts, rows = defaultdict(list), defaultdict(list)
    for attempt in record.attempts:
        attempts[attempt.trial].append(attempt)
    for trial in record.plan.trials:
        rows[trial.id].append(trial.row)
    views = {
        trial.id: TrialView(trial, rows[trial.id], attempts[trial.id], each, lack)
        for each in combinations
        for trial, lack in zip(
            each.trials, (*[None] * len(each.values), *each.lacking), strict=True
        )
    }
    unranked = [views[trial] for trial in rows if views[trial].lack]
    unranked.sort(key=lambda view: view.lack != "running")
    return [view for view in views.values() if not view.lack] + unranked


def _periods(record: Record, now: float) -> list[Period]:
    # A trial that was cancelled before it started has an attempt, but on no node.
    left = sorted(
        (each for each in record.attempts if each.node), key=lambda attempt: attempt.started
    )
    if not left:
        return []
    launches = sorted(record.launches, key=lambda launch: launch.scheduling)
    launches = launches or [Launch(left[0].started, left[0].started)]
    periods: list[Period] = []
    for launch, following in zip(launches, [*launches[1:], None], strict=True):
        own = [a for a in left if following is None or a.started < following.scheduling]
        left = left[len(own) :]
        if own:
            not_before = periods[-1].ended if periods else 0
            periods.append(_period(launch, own, not_before, 0 if left else now))
    return periods


def _period(launch: Launch, attempts: Sequence[Attempt], not_before: float, now: float) -> Period:
    ended = max(attempt.finished or max(attempt.started, now) for attempt in attempts)
    if launch.turn:  # Until then, the nodes worked for other sweeps.
        launch = replace(launch, requested=launch.turn, scheduling=launch.turn)
    scheduling = min(launch.scheduling, attempts[0].started)
    machines = {machine.name: machine for machine in launch.machines}
    for attempt in attempts:  # A node that joined later is known by its attempts alone.
        machine = machines.setdefault(attempt.node, Machine(attempt.node, 0, 0, 0, 0))
        if attempt.slot >= machine.slots:
            machines[attempt.node] = replace(machine, slots=attempt.slot + 1)
    return Period(
        requested=min(max(launch.requested, not_before), scheduling),
        scheduling=scheduling,
        ended=ended,
        machines=list(machines.values()),
        attempts=[a if a.finished else replace(a, finished=ended) for a in attempts],
    )
