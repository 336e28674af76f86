"""Each trial with its latest attempt, its repeats and its place in the ranking."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from mltasks.goal import Goal
from mltasks.plan import Trial, Value
from mltasks.planning.controls import is_seed
from mltasks.record import Attempt, Record, Status, status_of
from mltasks.results.spread import Spread


@dataclass(frozen=True, slots=True)
class Outcome:
    trial: Trial
    attempt: Attempt | None
    attempts: int
    score: float | None  # Higher is better. None unless the trial is done and has a finite metric.
    spread: Spread | None = None  # Of the ranking metric, where the row has several seeds.
    ranking: int | None = None  # From 1. Equals share a place, as do the seeds of a combination.

    @property
    def status(self) -> Status:
        return status_of(self.attempt)

    @property
    def metrics(self) -> Mapping[str, Value]:
        return self.attempt.metrics if self.attempt else {}


def outcomes_of(record: Record) -> list[Outcome]:
    """In the plan's order. Repeats are ranked by their mean, so that a lucky seed does not win."""
    latest = record.latest()
    attempts = Counter(attempt.trial for attempt in record.attempts)
    outcomes = []
    groups: dict[object, list[int]] = defaultdict(list)
    for index, trial in enumerate(record.plan.trials):
        attempt = latest.get(trial.id)
        outcomes.append(Outcome(trial, attempt, attempts[trial.id], _score(record.goal, attempt)))
        groups[combination_of(trial)].append(index)

    sign = -1 if record.goal and record.goal.direction == "min" else 1
    scored = [
        (spread, members)
        for members in groups.values()
        if (spread := _spread([outcomes[index] for index in members], sign))
    ]
    scored.sort(key=lambda group: -sign * group[0].mean)
    places: dict[float, int] = {}
    for place, (spread, members) in enumerate(scored, 1):
        ranking = places.setdefault(spread.mean, place)
        for index in members:
            if outcomes[index].score is not None:
                shown = spread if len(members) > 1 else None
                outcomes[index] = replace(outcomes[index], spread=shown, ranking=ranking)
    return outcomes


def combination_of(trial: Trial) -> tuple[int, str]:
    """The same for a row's trials that differ only in their seed."""
    values = [(name, value) for name, value in trial.params.items() if not is_seed(name)]
    return trial.row, repr(values)


def _score(goal: Goal | None, attempt: Attempt | None) -> float | None:
    return goal.score(attempt.metrics) if goal and attempt and attempt.ending == "done" else None


def _spread(outcomes: Sequence[Outcome], sign: int) -> Spread | None:
    return Spread.of(sign * outcome.score for outcome in outcomes if outcome.score is not None)
