"""The trials that wait, by their index in the plan."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from mltasks.plan import Needs

_NEAR = 0.5  # Of the most urgent trial's priority.
_MOST_PASSED = 64  # Trials, on the way to a preferred one.


class Queue:
    """One line for each kind of request, so a trial that does not fit holds up no other."""

    def __init__(self, needs: Sequence[Needs]) -> None:
        self._needs = needs
        self._priority: NDArray[np.float64] = np.zeros(len(needs))
        self._lines: dict[Needs, list[int]] = {}  # The next to run is at the end.
        self.waiting = np.zeros(len(needs), dtype=bool)

    def __bool__(self) -> bool:
        return bool(self._lines)

    def has(self, needs: Needs) -> bool:
        return needs in self._lines

    def add(self, index: int) -> None:
        """Put a trial at the front of its line."""
        self.waiting[index] = True
        self._lines.setdefault(self._needs[index], []).append(index)

    def discard(self, index: int) -> None:
        if self.waiting[index]:
            self._remove(self._needs[index], self._lines[self._needs[index]].index(index))

    def rank(self, priority: NDArray[np.float64]) -> None:
        """Run the highest first, and equals in the sheet's order."""
        self._priority = priority
        for line in self._lines.values():
            indices = np.array(line)
            line[:] = indices[np.lexsort((-indices, priority[indices]))].tolist()

    def pop(
        self,
        fits: Callable[[Needs], bool],
        allowed: Callable[[int], bool],
        preference: Callable[[int], int] | None = None,
    ) -> int | None:
        """Take the most urgent trial that fits and is allowed, or a preferred one that is near."""
        candidates = []
        for needs, line in self._lines.items():
            if fits(needs):
                places = (place for place in reversed(range(len(line))) if allowed(line[place]))
                if (place := next(places, None)) is not None:
                    # Trials that only some nodes can run go before those that any can.
                    choosy = needs.node is not None or needs.gpus > 0
                    urgency = (choosy, self._priority[line[place]], -line[place])
                    candidates.append((urgency, needs, place))
        if not candidates:
            return None
        _, needs, place = max(candidates)
        if preference:
            line = self._lines[needs]
            others = (other for other in self._near(line, place) if allowed(line[other]))
            place = max((place, *others), key=lambda place: preference(line[place]))
        return self._remove(needs, place)

    def _near(self, line: list[int], place: int) -> Iterator[int]:
        """The next places in a line whose trials are nearly as urgent."""
        least = _NEAR * self._priority[line[place]]
        behind = range(place - 1, max(-1, place - _MOST_PASSED), -1)
        return (other for other in behind if self._priority[line[other]] >= least > 0)

    def _remove(self, needs: Needs, place: int) -> int:
        index = self._lines[needs].pop(place)
        if not self._lines[needs]:
            del self._lines[needs]
        self.waiting[index] = False
        return index
