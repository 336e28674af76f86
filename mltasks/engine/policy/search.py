"""Lets Optuna choose which of a plan's combinations to run.

Every candidate was checked and named when the sheet was planned. Optuna proposes a point, and the
nearest candidate not yet tried is run, so a search never repeats a trial and can be resumed. All
of a combination's seeds are run before the next is chosen, and Optuna is told their mean.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, IntDistribution

from mltasks.goal import Goal
from mltasks.plan import Trial, Value
from mltasks.results.ranking import combinations_of, mean_of, parameters_of


class Search:
    """Trials are known by their index among the distinct ones that it is given."""

    def __init__(
        self, trials: Sequence[Trial], goal: Goal | None, labels: Sequence[str] = ()
    ) -> None:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self._goal = goal
        self._study = optuna.create_study(
            direction="maximize", sampler=optuna.samplers.TPESampler(seed=0)
        )
        index_of = {trial.id: index for index, trial in enumerate(trials)}
        combinations = combinations_of(trials, labels)
        self._repeats = [[index_of[trial.id] for trial in each] for each in combinations]
        self._number_of = {index: n for n, each in enumerate(self._repeats) for index in each}
        candidates = [parameters_of(each[0], labels) for each in combinations]
        self._axes: dict[str, BaseDistribution] = {}
        columns = []
        for name in dict.fromkeys(name for params in candidates for name in params):
            axis, places = _axis([params.get(name) for params in candidates])
            if not axis.single():
                self._axes[name] = axis
                columns.append(places)
        self._points = np.array(columns, dtype=int).reshape(len(columns), len(candidates)).T
        self._ordered = np.array([isinstance(a, IntDistribution) for a in self._axes.values()])
        self._untried = np.ones(len(candidates), dtype=bool)
        self._owed: dict[int, None] = {}  # The untried repeats of combinations that have begun.
        self._scores: dict[int, dict[int, float | None]] = defaultdict(dict)

    def exclude(self, index: int) -> None:
        number = self._number_of[index]
        if self._untried[number]:
            self._untried[number] = False
            self._owed |= dict.fromkeys(self._repeats[number])
        self._owed.pop(index, None)

    def withdraw(self, index: int) -> None:
        """Never propose this trial. Its combination is judged by its other repeats."""
        number = self._number_of[index]
        self._repeats[number] = [each for each in self._repeats[number] if each != index]
        self._untried[number] &= bool(self._repeats[number])
        self._owed.pop(index, None)

    def propose(self) -> int:
        index = next(iter(self._owed)) if self._owed else self._repeats[self._nearest()][0]
        self.exclude(index)
        return index

    def observe(self, index: int, metrics: Mapping[str, Value]) -> None:
        self._goal = self._goal or Goal.guess(metrics)
        number = self._number_of[index]
        scores = self._scores[number]
        scores[index] = self._goal.score(metrics) if self._goal else None
        if len(scores) < len(self._repeats[number]):
            return
        known = [score for score in scores.values() if score is not None]
        self._study.add_trial(
            optuna.trial.create_trial(
                params=dict(zip(self._axes, self._points[number].tolist(), strict=True)),
                distributions=self._axes,
                value=mean_of(known) if len(known) == len(scores) else -np.inf,
            )
        )

    def _nearest(self) -> int:
        """The untried combination that is nearest to what Optuna asks for."""
        asked = self._study.ask(self._axes)
        # The one that really runs is added when it ends. Optuna ignores failed ones.
        self._study.tell(asked, state=optuna.trial.TrialState.FAIL)
        gaps = np.abs(self._points - [asked.params[name] for name in self._axes])
        distance = np.where(self._ordered, gaps / self._points.max(axis=0), gaps > 0).sum(axis=1)
        return int(np.where(self._untried, distance, np.inf).argmin())


def _axis(values: list[Value]) -> tuple[BaseDistribution, list[int]]:
    """A parameter's distinct values, numbered, and each trial's number among them."""
    distinct = list(dict.fromkeys(values))
    numbers = sorted(value for value in distinct if isinstance(value, int | float))
    axis: BaseDistribution = CategoricalDistribution(range(len(distinct)))
    if len(numbers) == len(distinct):
        distinct, axis = [*numbers], IntDistribution(0, len(numbers) - 1)
    place = {value: number for number, value in enumerate(distinct)}
    return axis, [place[value] for value in values]
