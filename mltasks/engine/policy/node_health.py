"""Tells a broken node from broken trials.

A node that fails at once would otherwise swallow the whole queue. After a few failures in a row it
is rested, for longer each time, and if other nodes do succeed its trials are retried there.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from mltasks.record import Attempt

_STREAK = 3
_FIRST_REST = 15.0
_LONGEST_REST = 600.0


@dataclass
class _Streak:
    since: float
    length: int = 0
    failed: list[Attempt] = field(default_factory=list)  # Those that have not been retried.
    attempts: dict[str, Attempt] = field(default_factory=dict)  # All of them, by trial.
    is_blamed: bool = False
    rest: float = 0
    rest_from: float = float("-inf")


class NodeHealth:
    def __init__(self) -> None:
        self._streaks: dict[str, _Streak] = {}
        self._healthy: set[str] = set()  # Nodes whose last attempt went well.
        self._failed_on: dict[str, str] = {}  # For trials that are being retried.

    def observe(self, attempt: Attempt, now: float) -> None:
        """Note how an attempt ended."""
        node, streak = attempt.node, self._streaks.get(attempt.node)
        if attempt.ending in ("done", "stopped"):
            if streak is None or attempt.started >= streak.since:  # Else it predates the trouble.
                self.reset(node)
                self._healthy.add(node)
            return
        if attempt.trial in self._failed_on:
            if attempt.ending == "failed":
                self._excuse(self._failed_on[attempt.trial])
            return
        streak = self._streaks.setdefault(node, _Streak(since=attempt.started))
        streak.length += 1
        streak.attempts[attempt.trial] = attempt
        if attempt.ending == "failed":
            streak.failed.append(attempt)
        # Attempts that were under way together are one piece of evidence, not many.
        if streak.length >= _STREAK and attempt.started > streak.rest_from:
            self._healthy.discard(node)
            streak.rest = min(2 * streak.rest or _FIRST_REST, _LONGEST_REST)
            streak.rest_from = now

    def blame(self, attempt: Attempt) -> Attempt | None:
        """Once for each streak: the failure on a suspect node of a trial that has now gone well.

        Until then, the fault may as well be the trainer's.
        """
        for node, streak in self._streaks.items() if attempt.ending in ("done", "stopped") else ():
            is_open = streak.rest and not streak.is_blamed and node != attempt.node
            if is_open and attempt.trial in streak.attempts:
                streak.is_blamed = True
                return streak.attempts[attempt.trial]
        return None

    def reset(self, node: str) -> None:
        self._streaks.pop(node, None)

    def forget(self, trial: str) -> None:
        """The user has asked for it again, so its earlier failure is not retried as well."""
        for streak in self._streaks.values():
            streak.failed = [attempt for attempt in streak.failed if attempt.trial != trial]

    def is_suspect(self, node: str) -> bool:
        return node in self._streaks and self._streaks[node].rest > 0

    def is_resting(self, node: str, now: float) -> bool:
        streak = self._streaks.get(node)
        return streak is not None and now < streak.rest_from + streak.rest

    def failed_on(self, trial: str) -> str | None:
        """Where a trial that is being retried failed first."""
        return self._failed_on.get(trial)

    def retries_elsewhere(self, nodes: Collection[str]) -> Iterator[Attempt]:
        """Attempts that failed on a suspect node, once another is known to work."""
        for streak in self._streaks.values():
            while streak.rest and streak.failed and not self._healthy.isdisjoint(nodes):
                attempt = streak.failed.pop()
                self._failed_on[attempt.trial] = attempt.node
                yield attempt

    def _excuse(self, node: str) -> None:
        """One of its failures has failed elsewhere too, and so no longer counts against it."""
        if streak := self._streaks.get(node):
            streak.length = max(0, streak.length - 1)
            if streak.length < _STREAK:
                streak.rest, streak.rest_from = 0, float("-inf")
