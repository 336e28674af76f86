"""How a column's numbers go from each of a user's rows to the next, in the file's order."""

import numpy as np

from mltasks.antenna.data.dataset import Integers
from mltasks.antenna.data.timestamps import Floats


class Steps:
    """Tells an ordered file, in which a number starts again, from a file in no order."""

    def __init__(self, values: Floats, users: Integers, cells: Integers) -> None:
        known = np.flatnonzero(~np.isnan(values))
        rows = known[np.argsort(users[known], kind="stable")]
        self._values, self._users = values[rows], users[rows]
        within = np.diff(self._users) == 0
        self._rows = rows[1:][within]  # That each step leads to.
        self._sizes = np.diff(self._values)[within]
        self._moves = np.diff(cells[rows])[within] != 0
        self.rises = int((self._sizes > 0).sum())
        self.falls = int((self._sizes < 0).sum())
        self.ties = len(self._sizes) - self.rises - self.falls

    @property
    def counts_up(self) -> bool:
        return not self.falls and self.rises > self.ties

    @property
    def is_mostly_rising(self) -> bool:
        """In a file that is sorted by cell, the numbers rise only while the cell stays."""
        rising_moves = int((self._moves & (self._sizes > 0)).sum())
        return 2 * self.falls <= self.rises and 2 * rising_moves >= self.falls

    @property
    def restarts(self) -> bool:
        """Whether the numbers rise and then fall far, unlike those of rows that came late."""
        return self.is_mostly_rising and self.deepest_fall > float(np.ptp(self._values)) / 3

    @property
    def recurs(self) -> bool:
        """Whether users often come back to a number, which then cannot say where a row belongs."""
        starts = (np.diff(self._values, prepend=np.nan) != 0) | (
            np.diff(self._users, prepend=-2) != 0
        )
        runs = np.column_stack([self._users, self._values])[starts]
        return len(np.unique(runs, axis=0)) < 0.9 * len(runs)

    @property
    def runs_overlap(self) -> bool:
        """Whether two of a user's rising runs share a range, as parts of one log do not."""
        ends = np.flatnonzero((np.diff(self._values) < 0) | (np.diff(self._users) != 0))
        firsts, lasts = np.append(0, ends + 1), np.append(ends, -1)
        order = np.lexsort((self._values[firsts], self._users[firsts]))
        earlier, later = lasts[order[:-1]], firsts[order[1:]]
        same_user = self._users[earlier] == self._users[later]
        return bool((same_user & (self._values[earlier] >= self._values[later])).any())

    @property
    def deepest_fall(self) -> float:
        return -float(self._sizes.min(initial=0))

    @property
    def first_deep_fall(self) -> int:
        """As an index into the values."""
        return int(self._rows[self._sizes <= -self.deepest_fall / 2].min())
