"""Asynchronous successive halving (ASHA): stop trials that trail others at the same epoch."""

import bisect
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping

from mltasks.goal import Goal
from mltasks.plan import Value
from mltasks.record import Attempt

_FACTOR = 3  # Rungs are at epochs 1, 3, 9..., and the best third passes each.


def rung_of(epoch: float) -> int:
    """How many rungs a trial has reached at this epoch."""
    rung = 0
    while _FACTOR**rung <= epoch:
        rung += 1
    return rung


class Asha:
    def __init__(self, goal: Goal | None, finished: Iterable[Attempt] = ()) -> None:
        """`finished` has the results from before a resume, which later trials must still beat."""
        self._goal = goal
        self._scores: dict[int, list[float]] = defaultdict(list)  # At each rung, ascending.
        for attempt in finished:
            for rung, metrics in attempt.rungs:
                self.passes(rung, metrics)

    def passes(self, rung: int, metrics: Mapping[str, Value]) -> bool:
        """Whether a trial that has just reached a rung may go on."""
        self._goal = self._goal or Goal.guess(metrics)
        if self._goal is None or self._goal.metric not in metrics:
            return True
        score = self._goal.score(metrics)
        if score is None:  # It has diverged.
            return False
        scores = self._scores[rung]
        bisect.insort(scores, score)
        return score >= scores[-math.ceil(len(scores) / _FACTOR)]
