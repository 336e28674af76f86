"""Trials that differ only in their epochs run one after another, each going on from the last."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from mltasks.engine.job import Rules
from mltasks.engine.policy.estimate import Floats
from mltasks.plan import Trial


class Series:
    """Trials are given by their index. Of each series, one leads and the others are held back."""

    def __init__(self, trials: Sequence[Trial], missing: Iterable[int], rules: Rules) -> None:
        members: dict[Hashable, list[int]] = defaultdict(list)
        for index in (index for index in missing if trials[index].series):
            members[rules.series_of(trials[index])].append(index)
        lines = [
            sorted(each, key=lambda i: trials[i].cost) for each in members.values() if each[1:]
        ]
        self._followers = {leader: followers for leader, *followers in lines}
        self._line_of = {index: line for line in self._followers.values() for index in line}
        self.held: NDArray[np.bool_] = np.isin(np.arange(len(trials)), list(self._line_of))
        self.own_share = np.ones(len(trials))  # Of each one's work. It inherits the rest.
        self._first = np.arange(len(trials))  # Stands for each one's series.
        for shorter, longer in (pair for line in lines for pair in pairwise(line)):
            self.own_share[longer] = 1 - trials[shorter].cost / trials[longer].cost
            self._first[longer] = self._first[shorter]

    def successor(self, index: int) -> int | None:
        """The trial that waits for this one."""
        return next(iter(self._followers.get(index, ())), None)

    def release_after(self, index: int) -> int | None:
        """This one has its result, so its successor takes the lead."""
        if (successor := self.successor(index)) is not None:
            self.discard(successor)
            self._followers[successor] = self._followers.pop(index)
        return successor

    def discard(self, index: int) -> None:
        if self.held[index]:
            self.held[index] = False
            self._line_of.pop(index).remove(index)

    def with_followers(self, seconds: Floats) -> Floats:
        """Each trial's own share of its seconds, and that of all who are held behind it."""
        own = seconds * self.own_share
        behind = np.bincount(self._first, own * self.held, len(own))
        total: Floats = own + behind[self._first] * ~self.held
        return total
