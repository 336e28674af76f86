"""What is known about a phone at each of its rows, and the rules for counting its moves."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from mltasks.antenna.data.dataset import Array, Dataset, Integers
from mltasks.antenna.pointer.counts import EventCounter, Evidence

MINUTE = 60_000
HOUR = 60 * MINUTE
DAY = 24 * HOUR
_EPOCH_WEEKDAY = 3  # 1 January 1970 was a Thursday.

# Which cell is counted. step: that of the next row. move: the next different cell. leap: the
# different cell after that. soon: each of the next few rows. "back" looks at earlier rows instead,
# since roads go both ways. A step is quick or late by the time that it took.
Link = Literal[
    "step", "quick step", "late step", "move", "move back", "leap", "leap back", "soon", "soon back"
]
_SOON = 6  # Rows.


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


@dataclass(frozen=True, eq=False)
class Counted:
    """One rule's events in a dataset. A question about a row sees only what was known by then."""

    counter: EventCounter
    situations: Integers  # Of each row,
    turns: Integers  # and its place in time.
    ends: Integers  # For each event, the row whose cell is its outcome.

    def latest(self, rows: Integers, depth: int) -> Integers:
        return self.counter.latest(self.situations[rows], self.turns[rows], depth)

    def evidence(self, rows: Integers, candidates: Integers) -> Evidence:
        return self.counter.evidence(self.situations[rows], self.turns[rows], candidates)

    def last_rows(self, rows: Integers, candidates: Integers) -> Integers:
        """The row at which each candidate was last the outcome, or -1."""
        events = self.evidence(rows, candidates).last_events
        events[events >= 0] = self.ends[events[events >= 0]]
        return events

    def running_sums(self, column: Array, fading: Array | None = None) -> Array:
        """The counter's, from row to row. It is for rules by which a row ends one event at most."""
        sums = self.counter.running_sums(
            column[self.ends], None if fading is None else fading[self.ends]
        )
        by_row = np.zeros(len(column), sums.dtype)
        by_row[self.ends] = sums
        return by_row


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
        self.moves = np.cumsum(self.moved)
        self.gaps = np.where(dataset.positions > 0, self.times - np.roll(self.times, 1), 0)
        self.angles = 2 * np.pi * (self.clocks % DAY) / DAY  # The time of day.
        # The row at which the phone reached its present cell, and its last row before that or -1.
        self.arrivals = np.maximum.accumulate(rows * (self.moved | (dataset.positions == 0)))
        self.departures = np.where(self.moved[self.arrivals], self.arrivals - 1, -1)
        self.weekdays = (self.clocks // DAY + _EPOCH_WEEKDAY) % 7
        origins = self._before_arrival(dataset.cells)
        self._facts = {
            "user": dataset.users,
            "cell": dataset.cells,
            "previous": dataset.before(dataset.cells),
            "gap": np.digitize(self.gaps, [2 * MINUTE, 20 * MINUTE]),
            "origin": origins,
            "earlier origin": self._before_arrival(origins),
            "stay": np.log2(rows - self.arrivals + 1).astype(np.int64),
            "day": self.clocks // DAY,
            "weekend": self.weekdays >= 5,
            "time of day": self.clocks % DAY // (4 * HOUR),
            "hour": self.clocks % DAY // (2 * HOUR),
        }

    def count(self, rule: CountRule) -> Counted:
        situations = np.zeros(len(self.dataset), dtype=np.int64)
        for fact in rule.facts:
            values, codes = np.unique(self._facts[fact], return_inverse=True)
            _, situations = np.unique(situations * len(values) + codes, return_inverse=True)
        earlier, later = self._linked(rule.link.removesuffix(" back"))
        sources, ends = (later, earlier) if rule.link.endswith(" back") else (earlier, later)
        counter = EventCounter(situations[sources], self.dataset.cells[ends], self.turns[later])
        return Counted(counter, situations, self.turns, ends)

    def sightings(self, rows: NDArray[np.bool_]) -> Counted:
        """Counts the cells of these rows themselves, for all users together."""
        ends, situations = np.flatnonzero(rows & self._visible), np.zeros_like(self.turns)
        counter = EventCounter(situations[ends], self.dataset.cells[ends], self.turns[ends])
        return Counted(counter, situations, self.turns, ends)

    def _linked(self, link: str) -> tuple[Integers, Integers]:
        """The earlier and the later row of each pair."""
        positions = self.dataset.positions
        if link == "soon":
            later, back = np.nonzero(
                (positions[:, None] > np.arange(_SOON)) & self._visible[:, None]
            )
            return later - back - 1, later
        follows = {
            "step": positions > 0,
            "quick step": (positions > 0) & (self.gaps < 5 * MINUTE),
            "late step": self.gaps > HOUR,
        }.get(link, self.moved)
        later = np.flatnonzero(follows & self._visible)
        earlier = self.departures[later - 1] if link == "leap" else later - 1
        return earlier[earlier >= 0], later[earlier >= 0]

    def _before_arrival(self, column: Integers) -> Integers:
        return np.where(self.departures >= 0, column[self.departures], -1)


def scaled(amounts: Array) -> Array:
    """Counts and seconds, brought near the range from 0 to 1."""
    logarithms: Array = np.log1p(amounts, dtype=np.float32)
    return logarithms / 4
