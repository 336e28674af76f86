"""Trials that differ only in their epochs run one after another, each going on from the last."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from mltasks.engine.job import Rules
from mltasks.engine.policy.estimate import Floats
from mltasks.plan import Trial


class Series:
    """Trials are given by their index. Of each series, one leads and the others are held back."""

    def __init__(self, trials: Sequence[Trial], missing: Iterable[int], rules: Rules) -> None:
        members: dict[object, list[int]] = defaultdict(list)
        # These rules decide which trials run, when, or for how long, or they time them.
        if not (rules.asha or rules.nodes or rules.order == "waves" or rules.search is not None):
            for index in missing:
                if (trial := trials[index]).series and not trial.needs.alone:
                    members[trial.series, trial.needs].append(index)
        lines = [sorted(each, key=lambda i: trials[i].cost) for each in members.values()]
        self._followers = {leader: followers for leader, *followers in lines if followers}
        self._line_of = {index: line for line in self._followers.values() for index in line}
        self.held: NDArray[np.bool_] = np.isin(np.arange(len(trials)), list(self._line_of))
        self.trials = list(trials)  # Each with the cost of its own epochs alone.
        for shorter, longer in (pair for line in lines for pair in pairwise(line)):
            cost = trials[longer].cost - trials[shorter].cost
            self.trials[longer] = replace(trials[longer], cost=cost)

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
        """A leader is as urgent as all that must run after it, together."""
        total = seconds.copy()
        for leader, followers in self._followers.items():
            total[leader] += seconds[followers].sum()
        return total
