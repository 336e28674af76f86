"""Lets Optuna choose which of a plan's trials to run.

Every candidate was checked and named when the sheet was planned. Optuna proposes a point, and the
nearest candidate not yet tried is run, so a search never repeats a trial and can be resumed.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, IntDistribution

from mltasks.goal import Goal
from mltasks.plan import Trial, Value


class Search:
    def __init__(self, trials: Sequence[Trial], goal: Goal | None) -> None:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self._goal = goal
        self._study = optuna.create_study(
            direction="maximize", sampler=optuna.samplers.TPESampler(seed=0)
        )
        self._axes: dict[str, BaseDistribution] = {}
        columns = []
        for name in dict.fromkeys(name for trial in trials for name in trial.params):
            axis, places = _axis([trial.params.get(name) for trial in trials])
            if not axis.single():
                self._axes[name] = axis
                columns.append(places)
        self._points = np.array(columns, dtype=int).reshape(len(columns), len(trials)).T
        self._ordered = np.array([isinstance(a, IntDistribution) for a in self._axes.values()])
        self._untried = np.ones(len(trials), dtype=bool)

    def exclude(self, index: int) -> None:
        self._untried[index] = False

    def propose(self) -> int:
        asked = self._study.ask(self._axes)
        # The trial that really runs is added when it ends. Optuna ignores failed ones.
        self._study.tell(asked, state=optuna.trial.TrialState.FAIL)
        gaps = np.abs(self._points - [asked.params[name] for name in self._axes])
        distance = np.where(self._ordered, gaps / self._points.max(axis=0), gaps > 0).sum(axis=1)
        index = int(np.where(self._untried, distance, np.inf).argmin())
        self.exclude(index)
        return index

    def observe(self, index: int, metrics: Mapping[str, Value]) -> None:
        self._goal = self._goal or Goal.guess(metrics)
        score = self._goal.score(metrics) if self._goal else None
        self._study.add_trial(
            optuna.trial.create_trial(
                params=dict(zip(self._axes, self._points[index].tolist(), strict=True)),
                distributions=self._axes,
                value=-np.inf if score is None else score,
            )
        )


def _axis(values: list[Value]) -> tuple[BaseDistribution, list[int]]:
    """A parameter's distinct values, numbered, and each trial's number among them."""
    distinct = list(dict.fromkeys(values))
    numbers = sorted(value for value in distinct if isinstance(value, int | float))
    axis: BaseDistribution = CategoricalDistribution(range(len(distinct)))
    if len(numbers) == len(distinct):
        distinct, axis = [*numbers], IntDistribution(0, len(numbers) - 1)
    place = {value: number for number, value in enumerate(distinct)}
    return axis, [place[value] for value in values]
