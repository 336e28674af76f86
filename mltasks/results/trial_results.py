"""Each trial with its latest attempt, its repeats and its place in the ranking."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from mltasks.goal import Goal
from mltasks.plan import Trial, Value, is_seed
from mltasks.record import Attempt, Record, Status, status_of
from mltasks.results.ranking import Ranked, Ranking, Spread
from rayrig_common.errors import InputError


@dataclass(frozen=True, slots=True)
class TrialResult:
    trial: Trial
    attempt: Attempt | None
    attempts: int
    combination: Ranked | None = None  # None until one of its repeats has a value.
    # These three are only for a trial that is done, with a finite number for the goal's metric.
    ranking: int | None = None  # Its combination's.
    spread: Spread | None = None  # Of that metric, where its combination has several seeds.
    position: float = math.inf  # Among all trials: by combination, and within it the best first.

    @property
    def status(self) -> Status:
        return status_of(self.attempt)

    @property
    def metrics(self) -> Mapping[str, Value]:
        return self.attempt.metrics if self.attempt else {}

    @property
    def incomplete(self) -> str | None:
        return self.combination.incomplete if self.combination else None


def ranking_of(record: Record) -> list[Ranked]:
    """Best first."""
    plan, goal = record.plan, record.goal
    return list(Ranking(plan.trials, goal, record.attempts, plan.labels)) if goal else []


def trial_results_of(record: Record) -> list[TrialResult]:
    """In the plan's order."""
    latest = record.latest()
    attempts = Counter(attempt.trial for attempt in record.attempts if attempt.node)
    combinations: dict[str, Ranked] = {}
    places: dict[str, tuple[int, Spread | None, int]] = {}
    for ranked in ranking_of(record):
        combinations |= {trial.id: ranked for trial in ranked.trials}
        spread = Spread.of(ranked.values) if len(ranked.trials) > 1 else None
        for trial in ranked.trials[: len(ranked.values)]:
            places[trial.id] = (ranked.rank, spread, len(places))
    return [
        TrialResult(
            t, latest.get(t.id), attempts[t.id], combinations.get(t.id), *places.get(t.id, ())
        )
        for t in record.plan.trials
    ]


def goal_among(records: Collection[Record], metric: str) -> Goal:
    """The goal that `--metric` names, to rank finished trials by. One of them must have it."""
    goal = Goal.parse(metric, [known for each in records for known in each.goals])
    check_given(records, goal)
    return goal


def check_given(records: Iterable[Record], goal: Goal) -> None:
    """Raises InputError unless some finished trial has a number for the goal's metric."""
    done = [a.metrics for each in records for a in each.latest().values() if a.ending == "done"]
    if any(goal.value(metrics) is not None for metrics in done):
        return
    names = [
        name
        for name in dict.fromkeys(name for metrics in done for name in metrics)
        if any(Goal(name, "max").value(metrics) is not None for metrics in done)
    ]
    fix = f"Choose one of: {', '.join(names)}." if names else "None has a number to rank by."
    raise InputError(f'--metric "{goal.metric}": no finished trial has such a number. {fix}')


def combination_of(trial: Trial) -> tuple[int, str]:
    """The same for a row's trials that differ only in their seed. The ranking also joins rows."""
    values = [(name, value) for name, value in trial.params.items() if not is_seed(name)]
    return trial.row, repr(values)


def choice_of(trial: Trial, of_row: Sequence[Trial]) -> str:
    """The values that a trial took from its row's cells with several."""
    return ", ".join(
        f"{name}={value}"
        for name, value in trial.params.items()
        if not is_seed(name) and any(other.params.get(name) != value for other in of_row)
    )
