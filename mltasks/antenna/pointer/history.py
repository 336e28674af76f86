"""What is known about a phone at each of its rows, and the rules for counting its moves."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from mltasks.antenna.data.dataset import Dataset, Integers
from mltasks.antenna.pointer.counts import EventCounter

HOUR = 3_600_000
DAY = 24 * HOUR
_EPOCH_WEEKDAY = 3  # 1 January 1970 was a Thursday.

# Which cell is counted. step: that of the next row. move: the next different cell. leap: the
# different cell after that. "back" looks at earlier rows instead, since roads go both ways.
Link = Literal["step", "move", "leap", "move back", "leap back"]


@dataclass(frozen=True)
class CountRule:
    """Count the cells that `link` leads to, from rows with the same `facts` as the last row."""

    facts: tuple[str, ...]
    link: Link
    proposes: int = 0  # How many of its latest outcomes are proposed as candidates.


COUNT_RULES = (
    CountRule(("user",), "move", proposes=24),
    CountRule(("user",), "step"),
    CountRule(("user", "day"), "step"),
    CountRule(("user", "weekend", "time of day"), "step", proposes=6),
    CountRule(("user", "cell"), "step"),
    CountRule(("user", "cell"), "move", proposes=24),
    CountRule(("user", "cell"), "leap", proposes=8),
    CountRule(("user", "cell"), "move back", proposes=8),
    CountRule(("user", "cell"), "leap back", proposes=4),
    CountRule(("user", "cell", "time of day"), "step"),
    CountRule(("user", "origin"), "move", proposes=4),
    CountRule(("user", "cell", "origin"), "move", proposes=12),
    CountRule(("user", "cell", "origin", "earlier origin"), "move", proposes=6),
    CountRule(("cell", "stay"), "step"),
    CountRule(("cell",), "move", proposes=16),
    CountRule(("cell",), "leap", proposes=4),
    CountRule(("cell",), "move back", proposes=8),
    CountRule(("cell", "origin"), "move", proposes=12),
)


class PhoneHistory:
    """Facts about each row of a dataset. None depends on a later row."""

    def __init__(self, dataset: Dataset, visible: NDArray[np.bool_]) -> None:
        """Only `visible` rows are counted, so that no part of a dataset informs an earlier part."""
        self.dataset = dataset
        self._visible = visible
        rows = np.arange(len(dataset))
        self.times = np.zeros_like(rows) if dataset.times is None else dataset.times
        # What the phone's own clock showed. Order and gaps go by `times`.
        self.clocks = self.times if dataset.offsets is None else self.times + dataset.offsets
        # The order in which rows become known. Without times, it is user after user.
        self.turns = np.argsort(np.argsort(self.times, kind="stable"))
        self.moved = (dataset.positions > 0) & (dataset.cells != np.roll(dataset.cells, 1))
        # The row at which the phone reached its present cell, and its last row before that or -1.
        self.arrivals = np.maximum.accumulate(rows * (self.moved | (dataset.positions == 0)))
        self.departures = np.where(self.moved[self.arrivals], self.arrivals - 1, -1)
        self.weekdays = (self.clocks // DAY + _EPOCH_WEEKDAY) % 7
        origins = self._before_arrival(dataset.cells)
        self._facts = {
            "user": dataset.users,
            "cell": dataset.cells,
            "origin": origins,
            "earlier origin": self._before_arrival(origins),
            "stay": np.log2(rows - self.arrivals + 1).astype(np.int64),
            "day": self.clocks // DAY,
            "weekend": self.weekdays >= 5,
            "time of day": self.clocks % DAY // (4 * HOUR),
        }

    def count(self, rule: CountRule) -> tuple[EventCounter, Integers]:
        """The rule's counter, and each row's situation in it."""
        situations = np.zeros(len(self.dataset), dtype=np.int64)
        for fact in rule.facts:
            values, codes = np.unique(self._facts[fact], return_inverse=True)
            _, situations = np.unique(situations * len(values) + codes, return_inverse=True)
        sources, ends = self._linked(rule.link)
        known = self.turns[np.maximum(sources, ends)]
        return EventCounter(situations[sources], self.dataset.cells[ends], known), situations

    def _linked(self, link: Link) -> tuple[Integers, Integers]:
        follows = self.dataset.positions > 0 if link == "step" else self.moved
        later = np.flatnonzero(follows & self._visible)
        earlier = self.departures[later - 1] if link.startswith("leap") else later - 1
        earlier, later = earlier[earlier >= 0], later[earlier >= 0]
        return (later, earlier) if link.endswith("back") else (earlier, later)

    def _before_arrival(self, column: Integers) -> Integers:
        return np.where(self.departures >= 0, column[self.departures], -1)
