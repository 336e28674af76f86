"""The goal's metric against a second one, or time or memory, and the Pareto front of the two."""

from collections.abc import Sequence
from dataclasses import dataclass

from mltasks.goal import MEASURED, Direction, Goal
from mltasks.record import Attempt, Record
from mltasks.results.combinations import Combination, combinations_in
from mltasks.results.ranking import Spread


@dataclass(frozen=True, slots=True)
class TradeOffPoint:
    combination: Combination
    first: float  # Both are means over the seeds that have a value of the goal's metric.
    second: float
    is_on_front: bool


def front_in(record: Record) -> list[TradeOffPoint]:
    """Of the two metrics of `--metric`, best first by the first. Empty if it named only one."""
    if not (record.goal and record.second_goal):
        return []
    points = trade_off(combinations_in(record), record.goal, record.second_goal)
    return [point for point in points if point.is_on_front]


def trade_off(combinations: Sequence[Combination], goal: Goal, second: Goal) -> list[TradeOffPoint]:
    """The combinations that have both numbers, in their order.

    One that lacks a number from some seed may look too good, so it can be on the front only if
    all of them do.
    """
    found = [
        (each, (each.spread.mean, other.mean), other.count == len(each.trials))
        for each, other in zip(combinations, spreads_of(combinations, second), strict=True)
        if each.spread and other
    ]
    complete = [pair for _, pair, is_complete in found if is_complete]
    front = pareto_front(
        complete or [pair for _, pair, _ in found], goal.direction, second.direction
    )
    return [
        TradeOffPoint(each, *pair, pair in front and (is_complete or not complete))
        for each, pair, is_complete in found
    ]


def spreads_of(combinations: Sequence[Combination], second: Goal) -> list[Spread | None]:
    """Of a metric, or of time or memory, over the seeds that have a value of the goal's."""
    counted = [each.attempts[: len(each.values)] for each in combinations]
    attempts = [attempt for own in counted for attempt in own if attempt]
    is_measured = second.metric in MEASURED and all(
        second.metric not in attempt.metrics for attempt in attempts
    )

    def value(attempt: Attempt | None) -> float | None:
        if attempt is None:
            return None
        return _measured(attempt, second.metric) if is_measured else second.value(attempt.metrics)

    return [Spread.of(map(value, own)) for own in counted]


def pareto_front(
    pairs: Sequence[tuple[float, float]], first: Direction, second: Direction
) -> set[tuple[float, float]]:
    """Those that no other matches in one value and beats in the other, or beats in both."""
    x, y = (1 if direction == "min" else -1 for direction in (first, second))
    front: list[tuple[float, float]] = []
    for pair in sorted(pairs, key=lambda pair: (x * pair[0], y * pair[1])):
        if not front or y * pair[1] < y * front[-1][1]:
            front.append(pair)
    return set(front)


def _measured(attempt: Attempt, name: str) -> float | None:
    if name == "seconds":
        return attempt.finished and round(attempt.finished - attempt.started, 3)
    return getattr(attempt.usage, name) if attempt.usage else None
