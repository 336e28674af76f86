"""A study's finished runs, as speed-up and efficiency."""

import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from pathlib import Path

from mltasks.engine.job import Order
from mltasks.engine.journal import read_record
from mltasks.goal import Goal
from mltasks.plan import Value
from mltasks.record import Machine
from mltasks.results.columns import goal_cell
from mltasks.results.ranking import Spread
from mltasks.results.trial_results import ranking_of
from rayrig.formatting import listed
from rayrig.scaling.study import Point, Study
from rayrig.scaling.timing import PHASES, Phase, Timing, timing_of
from rayrig_common.errors import InputError
from rayrig_common.messages import counted

COLUMNS = (
    *("workers", "repeat", "seconds", "speedup", "efficiency", "order", "trials"),
    *("total_seconds", "total_speedup", *(f"{phase}_seconds" for phase in PHASES)),
    *("cpu_efficiency", "best", "run", "ranked_by", "incomplete"),
)


@dataclass(frozen=True)
class Measurement:
    point: Point
    timing: Timing
    trials: int
    goal: Goal | None
    best: float | None  # The best combination's mean of the goal's metric.
    incomplete: str | None = None  # As `1 of 3`, if that lacks some seeds.

    @classmethod
    def read(cls, folder: Path, study: Study, point: Point) -> "Measurement | None":
        """None if the run is missing, damaged, unfinished or was disturbed."""
        try:
            record = read_record(folder / study.run_folder(point))
        except InputError:
            return None
        timing, nodes = timing_of(record), point.workers if study.on_nodes else 1
        if timing is None or len(timing.machines) != nodes:
            return None
        best = next(iter(ranking_of(record)), None)
        if best is None or record.goal is None:
            return cls(point, timing, len(record.attempts), record.goal, None)
        counted = type(record.latest()[best.best.id].metrics[record.goal.metric]) is int
        mean = int(best.mean) if counted and best.mean.is_integer() else best.mean
        return cls(point, timing, len(record.attempts), record.goal, mean, best.incomplete)


@dataclass(frozen=True)
class Size:
    """The repeats of one size under one policy."""

    workers: int
    order: Order
    runs: Sequence[Measurement]
    seconds: Spread
    total_seconds: Spread
    speedup: Spread | None  # None, as is the efficiency, until the smallest size has been run.
    efficiency: Spread | None

    @property
    def typical(self) -> Measurement:
        """The run of median length."""
        return sorted(self.runs, key=lambda run: run.timing.seconds)[(len(self.runs) - 1) // 2]

    def share(self, phase: Phase) -> float:
        """Of the slots' time."""
        spent = statistics.fmean(run.timing.per_slot(phase) for run in self.runs)
        return spent / self.total_seconds.mean


@dataclass(frozen=True)
class Results:
    study: Study
    runs: Sequence[Measurement]  # In the order of the study's points.

    @classmethod
    def read(cls, folder: Path, study: Study) -> "Results":
        found = (Measurement.read(folder, study, point) for point in study.points)
        return cls(study, [run for run in found if run])

    @property
    def is_complete(self) -> bool:
        return len(self.runs) == len(self.study.points)

    def ideal(self, workers: int) -> float:
        return workers / self.study.workers[0]

    def speedup(self, run: Measurement) -> float | None:
        """In a weak study, which gives more workers more work, it is the gain in throughput."""
        return self._gain(run, lambda timing: timing.seconds)

    def total_speedup(self, run: Measurement) -> float | None:
        return self._gain(run, lambda timing: timing.total_seconds)

    def efficiency(self, run: Measurement) -> float | None:
        speedup = self.speedup(run)
        return speedup and speedup / self.ideal(run.point.workers)

    @cached_property
    def sizes(self) -> list[Size]:
        groups = groupby(self.runs, key=lambda run: (run.point.workers, run.point.order))
        return [self._size(workers, order, list(runs)) for (workers, order), runs in groups]

    @property
    def warning(self) -> str | None:
        largest_first = sorted(self.runs, key=lambda run: -run.point.workers)
        return next(filter(None, (shared_cores(r.timing.machines) for r in largest_first)), None)

    def rows(self) -> list[dict[str, Value]]:
        """One for each run, with the COLUMNS of scaling.csv."""
        return [dict(zip(COLUMNS, map(_rounded, self._row(r)), strict=True)) for r in self.runs]

    def _gain(self, run: Measurement, clock: Callable[[Timing], float]) -> float | None:
        """All policies are held against the first, so that their curves can be compared."""
        first = (self.study.workers[0], self.study.orders[0])
        times = [clock(r.timing) for r in self.runs if (r.point.workers, r.point.order) == first]
        work = self.ideal(run.point.workers) if self.study.weak else 1
        return work * statistics.fmean(times) / clock(run.timing) if times else None

    def _size(self, workers: int, order: Order, runs: Sequence[Measurement]) -> Size:
        seconds = Spread.of(run.timing.seconds for run in runs)
        total = Spread.of(run.timing.total_seconds for run in runs)
        assert seconds
        assert total
        speedup, efficiency = (
            _of_ratios([*map(of, runs)]) for of in (self.speedup, self.efficiency)
        )
        return Size(workers, order, runs, seconds, total, speedup, efficiency)

    def _row(self, run: Measurement) -> list[Value]:
        point, timing = run.point, run.timing
        return [
            *(point.workers, point.repeat, timing.seconds, self.speedup(run), self.efficiency(run)),
            *(point.order, run.trials, timing.total_seconds, self.total_speedup(run)),
            *(*map(timing.per_slot, PHASES), timing.cpu_efficiency),
            *(run.best, self.study.run_folder(point).as_posix()),
            *(goal_cell(run.goal), run.incomplete),
        ]


def _of_ratios(ratios: Sequence[float | None]) -> Spread | None:
    """Their harmonic mean is the ratio of the mean times. The plain one grows with the noise."""
    known = [ratio for ratio in ratios if ratio is not None]
    spread = Spread.of(known)
    return spread and replace(spread, mean=statistics.harmonic_mean(known))


def _rounded(value: Value) -> Value:
    return float(f"{value:.6g}") if isinstance(value, float) else value


def shared_cores(machines: Sequence[Machine]) -> str | None:
    """A warning if workers share cores: a study then measures that, and not the work."""
    if sharing := [one.name for one in machines if sum(map(one.shares_host_with, machines)) > 1]:
        return (
            f"The nodes {listed(sharing)} share cores: they run on one kernel, as lab nodes and "
            "containers do. Their speed-up says little about separate machines."
        )
    for machine in machines:
        if 0 < machine.cpus < machine.slots:
            return (
                f"{machine.slots} slots share cores on {machine.name}, which has "
                f"{counted(round(machine.cpus), 'core')}. Busy work gains nothing beyond that."
            )
    return None
