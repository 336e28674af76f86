"""Count which cell followed in which situation, using only the rows up to a given one."""

from dataclasses import dataclass

import numpy as np

from mltasks.antenna.data.dataset import Array, Integers


@dataclass(frozen=True, eq=False)
class Evidence:
    """How often, and how lately, each candidate was the outcome in its window's situation."""

    counts: Integers
    ages: Integers  # 1 for the situation's latest outcome, 2 for the one before; 0 for never.
    last_events: Integers  # -1 for never.
    totals: Integers  # Of all outcomes, for each window.

    @property
    def shares(self) -> Array:
        return self.counts / (self.totals[:, None] + 1)


class EventCounter:
    """Counts events: an outcome (a cell) in a situation (a code for some facts) at a turn.

    A turn is a row's rank in time. A query for a turn sees only the events up to that turn.
    """

    def __init__(self, situations: Integers, outcomes: Integers, turns: Integers) -> None:
        self._outcomes = outcomes
        self._kinds = int(outcomes.max(initial=0)) + 1
        self._by_situation = _Log(situations, turns)
        self._by_outcome = _Log(situations * self._kinds + outcomes, turns)

    def latest(self, situations: Integers, turns: Integers, depth: int) -> Integers:
        """The last `depth` outcomes in each situation, newest first, padded with -1."""
        start, stop = self._by_situation.span(situations, turns)
        places = stop[:, None] - 1 - np.arange(depth)
        found = places >= start[:, None]
        outcomes = np.full(places.shape, -1)
        outcomes[found] = self._outcomes[self._by_situation.events[places[found]]]
        return outcomes

    def evidence(self, situations: Integers, turns: Integers, candidates: Integers) -> Evidence:
        """The counts and ages of each situation's candidates. A candidate of -1 is padding."""
        start, stop = self._by_situation.span(situations, turns)
        possible = (candidates >= 0) & (candidates < self._kinds) & (stop > start)[:, None]
        windows, _ = np.nonzero(possible)
        keys = situations[windows] * self._kinds + candidates[possible]
        first, after = self._by_outcome.span(keys, turns[windows])
        events = self._by_outcome.events[after - 1]
        counts, ages = np.zeros_like(candidates), np.zeros_like(candidates)
        last = np.full_like(candidates, -1)
        counts[possible] = after - first
        ages[possible] = np.where(
            after > first, stop[windows] - self._by_situation.places[events], 0
        )
        last[possible] = np.where(after > first, events, -1)
        return Evidence(counts, ages, last, stop - start)

    def running_sums(self, values: Array, fading: Array | None = None) -> Array:
        """For each event, the sum of the values so far of its outcome in its situation.

        An earlier value counts less by a factor of e for each 1 by which `fading` has risen since.
        """
        log = self._by_outcome
        sums = values[log.events].astype(np.result_type(values, np.float64))
        kept = (np.diff(log.keys, prepend=-1) == 0).astype(np.float64)
        if fading is not None:
            kept *= np.exp(-np.diff(fading[log.events], prepend=0).clip(min=0))
        # Each pass doubles how far back the sums reach. No rounding comes from any later event.
        reach = 1
        while kept.any():
            sums[reach:] += kept[reach:] * sums[:-reach]
            kept[reach:] *= kept[:-reach]
            reach *= 2
        return sums[log.places]


class _Log:
    """Events sorted by key and then by turn, so that a key's events are contiguous."""

    def __init__(self, keys: Integers, turns: Integers) -> None:
        self.events = np.lexsort((turns, keys))
        self.places = np.argsort(self.events)
        self.keys = keys[self.events]
        self._last_turn = int(turns.max(initial=0))
        # The index of its first event stands for a key, which might overflow if multiplied.
        self._stamps = self._stamp(np.searchsorted(self.keys, self.keys), turns[self.events])

    def span(self, keys: Integers, turns: Integers) -> tuple[Integers, Integers]:
        """Where each key's events start, and where those known by its turn stop."""
        start = np.searchsorted(self.keys, keys)
        present = start < len(self.keys)
        present[present] = self.keys[start[present]] == keys[present]
        stop = start.copy()
        stamps = self._stamp(start[present], turns[present])
        stop[present] = np.searchsorted(self._stamps, stamps, side="right")
        return start, stop

    def _stamp(self, starts: Integers, turns: Integers) -> Integers:
        return starts * (self._last_turn + 1) + np.minimum(turns, self._last_turn)
