"""Asynchronous successive halving (ASHA): stop trials that trail others at the same epoch."""

import bisect
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Set

from mltasks.goal import Goal
from mltasks.plan import Value
from mltasks.record import Attempt

_FACTOR = 3  # Rungs are at epochs 1, 3, 9..., and the best third passes each.

_Points = dict[tuple[str, int], Mapping[str, Value]]  # By trial and rung.


def rung_of(epoch: float) -> int:
    """How many rungs a trial has reached at this epoch."""
    rung = 0
    while _FACTOR**rung <= epoch:
        rung += 1
    return rung


class Asha:
    def __init__(self, goal: Goal | None, finished: Iterable[Attempt] = ()) -> None:
        """`finished` has the results from before a resume, which later trials must still beat."""
        self._given_goal = self._goal = goal
        self._planned: Set[str] | None = None  # Any trial, until an edit.
        self._begin(_points_of(finished))

    def replan(self, planned: Set[str], finished: Iterable[Attempt]) -> None:
        """Only these trials set the bars from now on. A row that is back may have a result."""
        self._planned = planned
        self._begin(self._points | _points_of(finished))

    def passes(self, trial: str, rung: int, metrics: Mapping[str, Value]) -> bool:
        """Whether a trial that has just reached a rung may go on."""
        if self._planned is not None and trial not in self._planned:  # It is being ended.
            return True
        self._goal = self._goal or Goal.guess(metrics)
        if self._goal is None or self._goal.metric not in metrics:
            return True
        score = self._goal.score(metrics)
        if score is None:  # It has diverged.
            return False
        scores = self._scores[rung]
        earlier = self._points.get((trial, rung))
        if earlier and (replaced := self._goal.score(earlier)) is not None:  # Of a lost attempt.
            scores.remove(replaced)
        self._points[trial, rung] = metrics
        bisect.insort(scores, score)
        return score >= scores[-math.ceil(len(scores) / _FACTOR)]

    def _begin(self, points: _Points) -> None:
        self._goal = self._given_goal  # A guess may be of code that has changed.
        self._points: _Points = {}
        self._scores: dict[int, list[float]] = defaultdict(list)  # At each rung, ascending.
        for (trial, rung), metrics in points.items():
            self.passes(trial, rung, metrics)


def _points_of(finished: Iterable[Attempt]) -> _Points:
    return {(each.trial, rung): metrics for each in finished for rung, metrics in each.rungs}
