"""The real scheduling policy on a simulated cluster, with a simulated clock."""

import heapq
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from mltasks.engine.job import Job, Rules
from mltasks.engine.policy.capacity import Assignment
from mltasks.engine.policy.dispatcher import Dispatcher
from mltasks.plan import Plan, Source, Trainer, Trial
from mltasks.record import Attempt, Machine

_SURVEY_SECONDS = 1.0  # The real scheduler looks at least this often.

Behaviour = Callable[[Trial, Attempt], Attempt]


@dataclass(frozen=True)
class Simulated:
    attempts: list[Attempt]
    makespan: float
    policy_seconds: float  # Real time spent deciding.


def job_of(trials: Sequence[Trial], rules: Rules = Rules()) -> Job:  # noqa: B008
    return Job("simulated", 0, Plan(Source("grid.csv", None, 1), Trainer("builtin"), trials), rules)


def machines_of(count: int, slots: int) -> list[Machine]:
    return [Machine(f"node{number}", slots, 0, 16 << 30, slots) for number in range(count)]


def takes(seconds: float, attempt: Attempt) -> Attempt:
    return replace(attempt, finished=attempt.started + seconds, ending="done")


def simulate(
    job: Job, machines: Sequence[Machine], behave: Behaviour, *, overhead: float = 0
) -> Simulated:
    """`behave` says how and when an attempt ends. The head spends `overhead` on each one."""
    now, attempts = 0.0, []
    running: list[tuple[float, str, Attempt]] = []
    started = time.process_time()
    dispatcher = Dispatcher(job, {}, now)
    for machine in machines:
        dispatcher.add_node(machine)

    def start(assignments: Iterator[Assignment]) -> None:
        nonlocal now
        for assignment in assignments:
            now += overhead
            ended = behave(assignment.trial, replace(assignment.attempt, started=now))
            assert ended.finished is not None
            heapq.heappush(running, (ended.finished, ended.trial, ended))

    while not dispatcher.finished:
        start(dispatcher.assign(now))
        now = max(now, running[0][0]) if running else now + _SURVEY_SECONDS
        while running and running[0][0] <= now:
            attempts.append(dispatcher.finish(heapq.heappop(running)[-1], now))
            list(dispatcher.retries_elsewhere())
    return Simulated(attempts, now, time.process_time() - started)
