"""How long one run took, and what each of its slots was doing at every moment."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from mltasks.record import Attempt, Machine, Record
from rayrig.formatting import natural_order

Phase = Literal["startup", "transfer", "compute", "idle"]

PHASES: Mapping[Phase, str] = {
    "startup": "Start-up",
    "transfer": "Data transfer",
    "compute": "Compute",
    "idle": "Idle",
}


class PhaseSpan(NamedTuple):
    phase: Phase
    seconds: float


@dataclass(frozen=True)
class Lane:
    """One slot. Its spans follow each other from the run's start to its end."""

    node: str
    slot: int
    spans: Sequence[PhaseSpan]


@dataclass(frozen=True)
class Timing:
    seconds: float  # From the start of the first trial until the head has the last result.
    total_seconds: float  # The same from the first node's fetching the files.
    lanes: Sequence[Lane]
    machines: Sequence[Machine]
    cpu_efficiency: float  # CPU time used, over what the trials reserved while they ran.

    def per_slot(self, phase: Phase) -> float:
        """The four phases add up to `total_seconds`."""
        spans = (span for lane in self.lanes for span in lane.spans)
        return sum(span.seconds for span in spans if span.phase == phase) / len(self.lanes)


def timing_of(record: Record) -> Timing | None:
    """None unless the run did all of its work in one go, with no fault to lengthen it."""
    done = [attempt for attempt in record.attempts if attempt.ending == "done"]
    whole = len(done) == len(record.attempts) == len({trial.id for trial in record.plan.trials})
    if not whole or len(record.launches) != 1:
        return None
    machines = sorted(record.launches[0].machines, key=lambda each: natural_order(each.name))
    fetches = {machine.name: machine.transfer for machine in machines if machine.transfer}
    if turn := record.launches[0].turn:  # Its wait in the queue is no part of its time.
        waited = max(0, turn - max(ended for _, ended in fetches.values()))
        fetches = {name: (a + waited, b + waited) for name, (a, b) in fetches.items()}
    start = min(began for began, _ in fetches.values())
    end = max(_finished(attempt) + attempt.transfer_seconds for attempt in done)
    in_slot = defaultdict(list)
    for attempt in sorted(done, key=_finished):
        in_slot[attempt.node, attempt.slot].append(attempt)
    lanes = [
        Lane(machine.name, slot, list(_spans(start, end, fetch, in_slot[machine.name, slot])))
        for machine in machines
        if (fetch := fetches.get(machine.name))
        for slot in range(machine.slots)
    ]
    used = sum(attempt.busy_cpu_seconds or 0 for attempt in done)
    reserved = sum(attempt.cpus * (_finished(attempt) - attempt.started) for attempt in done)
    first = min(attempt.started for attempt in done)
    return Timing(end - first, end - start, lanes, machines, used / reserved if reserved else 0)


def _spans(
    start: float, end: float, fetch: tuple[float, float], attempts: Sequence[Attempt]
) -> Iterator[PhaseSpan]:
    ends: list[tuple[Phase, float]] = [("startup", fetch[0]), ("transfer", fetch[1])]
    for attempt in attempts:
        ends += [
            ("idle", attempt.started - attempt.startup_seconds),
            ("startup", attempt.started),
            ("compute", _finished(attempt)),
            ("transfer", _finished(attempt) + attempt.transfer_seconds),
        ]
    for phase, until in [*ends, ("idle", end)]:
        # Nodes' times are right only to within a round trip, so they may overlap a little.
        if (until := min(until, end)) > start:
            yield PhaseSpan(phase, until - start)
            start = until


def _finished(attempt: Attempt) -> float:
    assert attempt.finished is not None
    return attempt.finished
