"""How long trials will take, learnt from those that have finished.

A Bayesian linear model: log(seconds) = log(the plan's cost) + weights . parameters + a term for
the node. It keeps only sums, so its memory does not grow as trials finish.
"""

import copy
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from mltasks.plan import Trial, Value

Floats = NDArray[np.float64]

_MOST_FEATURES = 32
_MOST_CHOICES = 8  # A text column with more values is a label, not a setting.
_NOISE = 0.3  # Of log(seconds), between runs of one trial.
_WEIGHT_SPREAD = 0.5  # Expected of a weight before any trial has finished.
_NODE_DOUBT = 2  # A node counts as average until about this many trials say otherwise.
_SHORTEST = 0.01  # Seconds. Below this, differences are jitter.


class Estimator:
    def __init__(self, trials: Sequence[Trial]) -> None:
        columns = [np.ones(len(trials)), *islice(_features(trials), _MOST_FEATURES)]
        self._features = np.column_stack(columns)
        self._log_cost = np.log([max(trial.cost, 1e-9) for trial in trials])
        self._log_cost -= self._log_cost.mean() if trials else 0
        size = len(columns)
        self._precision = np.diag([1e-3] + [(_NOISE / _WEIGHT_SPREAD) ** 2] * (size - 1))
        self._moments = np.zeros(size)
        # For each node, the sum of its trials' features and, last, of their targets.
        self._node_sums: dict[str, Floats] = defaultdict(lambda: np.zeros(size + 1))
        self._node_terms: dict[str, float] = {}
        self._squares = 0.0  # Of the targets.
        self.observations = 0
        self.refit()

    def copy(self) -> "Estimator":
        """One that goes on by itself. The two share what never changes."""
        other = copy.copy(self)
        sums = copy.deepcopy((self._precision, self._moments, self._node_sums))
        other._precision, other._moments, other._node_sums = sums
        return other

    def observe(self, index: int, node: str, seconds: float) -> None:
        features = self._features[index]
        target = math.log(max(seconds, _SHORTEST)) - self._log_cost[index]
        self._precision += np.outer(features, features)
        self._moments += features * target
        self._node_sums[node] += np.append(features, target)
        self._squares += target**2
        self.observations += 1

    def refit(self) -> None:
        """Update each trial's expected `seconds`, and `at_worst`, which adds the doubt.

        In log(seconds), `noise` is how far runs lie from their expected time, and `doubt` how far
        that may be wrong for each trial, as it is where no trial like it has been observed.
        """
        sums = np.array(list(self._node_sums.values())).reshape(-1, len(self._moments) + 1)
        features, targets, counts = sums[:, :-1], sums[:, -1], sums[:, 0] + _NODE_DOUBT
        # The nodes' terms are eliminated first, so that the system to solve stays small.
        covariance = np.linalg.inv(self._precision - (features.T / counts) @ features)
        moments = self._moments - features.T @ (targets / counts)
        weights = covariance @ moments
        terms = (targets - features @ weights) / counts
        self._node_terms = dict(zip(self._node_sums, terms.tolist(), strict=True))
        mean = self._log_cost + self._features @ weights
        doubt = _NOISE * np.sqrt(((self._features @ covariance) * self._features).sum(axis=1))
        self.seconds: Floats = np.exp(mean)
        self.at_worst: Floats = np.exp(mean + doubt)
        unexplained = max(0, self._squares - targets @ (targets / counts) - weights @ moments)
        self.noise = math.sqrt((_NOISE**2 + unexplained) / max(1, self.observations))
        self.doubt: Floats = doubt * max(1, self.noise / _NOISE)

    def slowness(self, node: str) -> float:
        """2 for a node that takes twice as long as the average one."""
        return math.exp(self._node_terms.get(node, 0))


def _features(trials: Sequence[Trial]) -> Iterator[Floats]:
    for name in dict.fromkeys(name for trial in trials for name in trial.params):
        for column in _columns([trial.params.get(name) for trial in trials]):
            if np.ptp(column) > 0:
                yield (column - column.mean()) / column.std()


def _columns(values: list[Value]) -> Iterator[Floats]:
    if all(isinstance(value, int | float) and abs(value) < 1e100 for value in values):
        numbers = np.array(values, dtype=float)
        yield np.log(numbers) if numbers.min() > 0 else np.arcsinh(numbers)
    elif len(choices := dict.fromkeys(values)) <= _MOST_CHOICES:
        for choice in choices:
            yield np.array([value == choice for value in values], dtype=float)
