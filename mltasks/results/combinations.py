"""Each combination with its label, its place in the ranking, its spread and what it lacks."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from mltasks.goal import Goal
from mltasks.plan import Trial, Value
from mltasks.record import Attempt, Record, status_of
from mltasks.results.labels import (
    descriptions_of,
    labels_of,
    settings_of,
    trial_label,
    varied_among,
)
from mltasks.results.ranking import Ranked, Ranking, Spread, combinations_of

# Why a trial adds no number to its combination's mean.
Lack = Literal["failed", "NaN", "inf", "no number", "stopped", "running", "pending"]
_FAULTS: tuple[Lack, ...] = ("failed", "NaN", "inf", "no number")


@dataclass(frozen=True, slots=True)
class Combination:
    key: str  # The id of its first trial in the plan, which no result changes.
    label: str  # No other has it.
    description: str  # That without its row or id, for a sentence that names those. May be empty.
    ranked: Ranked | None  # None until one of its trials is done with a finite number.
    trials: Sequence[Trial]  # Distinct. Those with such a number come first, and of them the best.
    attempts: Sequence[Attempt | None]  # The latest of each trial.
    spread: Spread | None  # Of the values.
    lacking: Sequence[Lack]  # For each of the other trials.

    @property
    def rank(self) -> int | None:
        return self.ranked.rank if self.ranked else None

    @property
    def values(self) -> Sequence[float]:
        """Of the goal's metric, for each trial that has one."""
        return self.ranked.values if self.ranked else ()

    @property
    def params(self) -> Mapping[str, Value]:
        """Without the seed and the row's name."""
        return settings_of(self.trials[0])

    @property
    def best(self) -> Trial:
        """The seed whose model and files stand for the combination."""
        return self.trials[0]

    @property
    def incomplete(self) -> str | None:
        """`1 of 3`, if some of its seeds have a value and some have none."""
        return self.ranked.incomplete if self.ranked else None

    @property
    def has_faults(self) -> bool:
        """Whether some trial has failed, or has ended without a finite number."""
        return any(lack in _FAULTS for lack in self.lacking)

    @property
    def lacks(self) -> Counter[Lack]:
        return Counter(self.lacking)

    @property
    def lacks_in_words(self) -> str:
        return lacks_in_words(self.lacks) if self.lacking else ""

    def label_of(self, trial: Trial) -> str:
        return trial_label(self.label, trial, self.trials)

    def spread_of(self, metric: str) -> Spread | None:
        """Of another metric, over the trials that have a value of the goal's."""
        other = Goal(metric, "max")
        counted = self.attempts[: len(self.values)]
        return Spread.of(other.value(attempt.metrics) for attempt in counted if attempt)


def combinations_in(record: Record) -> list[Combination]:
    """In the order of the ranking, then those without a number: the running ones, and the rest."""
    plan, goal, latest = record.plan, record.goal, record.latest()
    ranking = Ranking(plan.trials, goal, record.attempts, plan.labels) if goal else None
    groups = ranking.combinations if ranking else combinations_of(plan.trials, plan.labels)
    descriptions = descriptions_of(groups)
    labels = labels_of(groups, descriptions)
    number_of = {trial.id: number for number, group in enumerate(groups) for trial in group}

    def combination(trials: Sequence[Trial], ranked: Ranked | None = None) -> Combination:
        values = ranked.values if ranked else ()
        number, attempts = number_of[trials[0].id], [latest.get(trial.id) for trial in trials]
        lacking = [_lack_of(attempt, goal) for attempt in attempts[len(values) :]]
        names = (groups[number][0].id, labels[number], descriptions[number])
        return Combination(*names, ranked, trials, attempts, Spread.of(values), lacking)

    found = [combination(each.trials, each) for each in ranking or ()]
    placed = {each.key for each in found}
    unranked = (combination(group) for group in groups if group[0].id not in placed)
    return found + sorted(unranked, key=lambda each: "running" not in each.lacking)


def varied_in(combinations: Sequence[Combination]) -> list[str]:
    """The parameters in which they differ."""
    in_the_grid = sorted(combinations, key=lambda each: min(trial.row for trial in each.trials))
    return varied_among([each.params for each in in_the_grid])


def faults_in_words(combinations: Sequence[Combination]) -> str:
    """How many of all their trials have failed, or have ended without a finite number."""
    lacks = (lack for each in combinations for lack in each.lacking)
    return lacks_in_words(Counter(lack for lack in lacks if lack in _FAULTS))


def lacks_in_words(lacks: Mapping[Lack, int]) -> str:
    """`1 failed, 2 NaN`."""
    words = {"no number": "without a number"}
    return ", ".join(
        f"{lacks[lack]:,} {words.get(lack, lack)}" for lack in get_args(Lack) if lacks.get(lack)
    )


def _lack_of(attempt: Attempt | None, goal: Goal | None) -> Lack:
    status = status_of(attempt)
    value = attempt.metrics.get(goal.metric) if attempt and goal else None
    if status in ("done", "stopped") and isinstance(value, float) and not math.isfinite(value):
        return "NaN" if math.isnan(value) else "inf"
    return "no number" if status == "done" else status
