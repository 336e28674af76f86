"""The one ranking of combinations. Every output takes its order and its best from here.

Nodes rank a flow's sweeps, so this imports nothing of the planner or of the other results.
"""

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from mltasks.goal import Goal
from mltasks.plan import Trial, Value, is_seed
from mltasks.record import Attempt
from rayrig_common.messages import rounded

# A mean over only some seeds can look too good, above all where the others failed.
_COMPLETE, _UNFINISHED, _FAILED = range(3)

# The lowest is the best: how complete it is, its mean, and its number in the plan's order.
_Key = tuple[int, float, int]


@dataclass(frozen=True, slots=True)
class Ranked:
    """A combination of which at least one trial is done with a finite number."""

    rank: int  # From 1. Equals share a rank, and stand in the plan's order.
    mean: float  # Of the values.
    trials: Sequence[Trial]  # Distinct. Those with a value come first, and of them the best.
    values: Sequence[float]  # Of the goal's metric, for each of those.
    order: tuple[int, float]  # What it is ranked by, lowest first. It holds between sweeps too.

    @property
    def best(self) -> Trial:
        """The seed whose model and files stand for the combination."""
        return self.trials[0]

    @property
    def incomplete(self) -> str | None:
        """`1 of 3`, if only so many of its seeds have a value."""
        have, planned = len(self.values), len(self.trials)
        return f"{have} of {planned}" if have < planned else None


class Ranking:
    """Combinations by their mean: the complete, then the unfinished, then those with a failure.

    A repeat that is pending, running or was stopped early leaves its combination unfinished. One
    that failed, or gave no finite number, is a failure.
    """

    def __init__(
        self,
        trials: Iterable[Trial],
        goal: Goal,
        attempts: Iterable[Attempt],
        labels: Collection[str] = (),
    ) -> None:
        self._goal, self._sign = goal, -1 if goal.direction == "max" else 1
        self.combinations = combinations_of(trials, labels)
        self._number_of = {t.id: n for n, repeats in enumerate(self.combinations) for t in repeats}
        self._values: dict[str, float] = {}
        self._failed: set[str] = set()
        self._keys: dict[int, _Key] = {}
        self.best: Ranked | None = None
        self.update(attempts)

    def update(self, attempts: Iterable[Attempt]) -> None:
        """Take in attempts, oldest first. Only their own combinations are judged again."""
        changed = {self._note(attempt) for attempt in attempts if attempt.trial in self._number_of}
        for number in changed:
            self._judge(number)
        if changed:
            first = min(self._keys.values(), default=None)
            self.best = self._ranked(1, first) if first else None

    def __iter__(self) -> Iterator[Ranked]:
        """Best first."""
        ranks: dict[tuple[int, float], int] = {}
        for place, key in enumerate(sorted(self._keys.values()), 1):
            yield self._ranked(ranks.setdefault(key[:2], place), key)

    def _note(self, attempt: Attempt) -> int:
        trial, ending, value = attempt.trial, attempt.ending, self._goal.value(attempt.metrics)
        diverged = ending == "stopped" and value is None and self._goal.metric in attempt.metrics
        self._values.pop(trial, None)
        self._failed.discard(trial)
        if ending == "done" and value is not None:
            self._values[trial] = value
        elif ending in ("done", "failed") or diverged:
            self._failed.add(trial)
        return self._number_of[trial]

    def _judge(self, number: int) -> None:
        repeats = self.combinations[number]
        values = [self._values[trial.id] for trial in repeats if trial.id in self._values]
        if not values:
            self._keys.pop(number, None)
            return
        state = _COMPLETE
        if len(values) < len(repeats):
            state = _FAILED if any(trial.id in self._failed for trial in repeats) else _UNFINISHED
        self._keys[number] = (state, self._sign * mean_of(values), number)

    def _ranked(self, rank: int, key: _Key) -> Ranked:
        _, mean, number = key
        values, sign = self._values, self._sign
        trials = sorted(
            self.combinations[number],
            key=lambda trial: sign * values.get(trial.id, sign * math.inf),
        )
        own = [values[trial.id] for trial in trials if trial.id in values]
        return Ranked(rank, sign * mean, trials, own, key[:2])


def mean_of(values: Sequence[float]) -> float:
    """Exact, so that equal means tie whatever the order and number of their values."""
    return float(statistics.mean(values) if len(values) > 1 else values[0])


def combinations_of(trials: Iterable[Trial], labels: Collection[str] = ()) -> list[list[Trial]]:
    """The distinct trials that differ only in their seed, in whichever rows they stand.

    Rows that share a trial ask for the same work, however they are labelled or spelled.
    """
    firsts: dict[str, tuple[int, Trial]] = {}
    numbers: dict[object, int] = {}
    same_as: dict[int, int] = {}
    copies: Counter[object] = Counter()

    def root(number: int) -> int:
        while number in same_as:
            number = same_as[number]
        return number

    for trial in trials:
        params = sorted(parameters_of(trial, labels).items())
        work = (repr(params), trial.data, trial.needs, trial.step)
        # Two trials with one seed are no repeats. A study of weak scaling makes such copies.
        copies[work, trial.seed] += trial.id not in firsts
        copy = max(1, copies[work, trial.seed])
        number = numbers.setdefault((work, copy), len(numbers))
        twin, _ = firsts.setdefault(trial.id, (number, trial))
        if twin != number and root(twin) != root(number):
            earlier, later = sorted((root(twin), root(number)))
            same_as[later] = earlier
    combinations: dict[int, list[Trial]] = defaultdict(list)
    for number, trial in firsts.values():
        combinations[root(number)].append(trial)
    return list(combinations.values())


def parameters_of(trial: Trial, labels: Collection[str] = ()) -> dict[str, Value]:
    """Those that make its combination. `labels` are its plan's, which only tell rows apart."""
    return {k: v for k, v in trial.params.items() if k not in labels and not is_seed(k)}


@dataclass(frozen=True, slots=True)
class Spread:
    count: int
    mean: float
    deviation: float | None  # The sample's standard deviation, which one value does not have.

    @property
    def deviation_in_words(self) -> str:
        """To two digits, which is more than a few values can tell."""
        return rounded(float(rounded(self.deviation or 0, 2)), 6)

    @classmethod
    def of(cls, figures: Iterable[float | None]) -> "Spread | None":
        """Of those that are known."""
        values = [value for value in figures if value is not None]
        if not values:
            return None
        count = len(values)
        mean = mean_of(values)
        if count == 1:
            return cls(1, mean, None)
        return cls(count, mean, math.dist(values, [mean] * count) / math.sqrt(count - 1))
