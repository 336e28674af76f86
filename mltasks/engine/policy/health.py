"""Tells a broken node from broken trials.

A node that fails at once would otherwise swallow the whole queue. After a few failures in a row it
is rested, for longer each time, and if other nodes do succeed its trials get a second go there.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from mltasks.record import Attempt

_STREAK = 3
_FIRST_REST = 15.0
_LONGEST_REST = 600.0


@dataclass
class _Streak:
    length: int = 0
    failed: list[str] = field(default_factory=list)  # Trials that have had no second go.
    rest_until: float = 0


class Health:
    def __init__(self) -> None:
        self._streaks: dict[str, _Streak] = defaultdict(_Streak)
        self._sound: set[str] = set()  # Nodes whose last attempt went well.
        self._suspects: set[str] = set()
        self._failed_on: dict[str, str] = {}  # For trials on their second go.

    def observe(self, attempt: Attempt, now: float) -> bool:
        """Note how an attempt ended. True if its node has just become suspect."""
        node = attempt.node
        if attempt.ending in ("done", "stopped"):
            self._streaks.pop(node, None)
            self._suspects.discard(node)
            self._sound.add(node)
            return False
        if attempt.trial in self._failed_on:  # It fails anywhere, which says nothing of the node.
            return False
        streak = self._streaks[node]
        streak.length += 1
        if attempt.ending == "failed":
            streak.failed.append(attempt.trial)
        if streak.length >= _STREAK:
            self._sound.discard(node)
            self._suspects.add(node)
            rest = _FIRST_REST * 2 ** min(streak.length - _STREAK, 10)
            streak.rest_until = now + min(rest, _LONGEST_REST)
        return streak.length == _STREAK

    def is_suspect(self, node: str) -> bool:
        return node in self._suspects

    def is_resting(self, node: str, now: float) -> bool:
        return node in self._suspects and now < self._streaks[node].rest_until

    def failed_on(self, trial: str) -> str | None:
        """Where a trial that is on its second go had its first."""
        return self._failed_on.get(trial)

    def second_goes(self, nodes: Collection[str]) -> Iterator[str]:
        """Trials that failed on a suspect node, once another is known to work."""
        if self._suspects and not self._sound.isdisjoint(nodes):
            for node in self._suspects:
                while failed := self._streaks[node].failed:
                    self._failed_on[failed[-1]] = node
                    yield failed.pop()
