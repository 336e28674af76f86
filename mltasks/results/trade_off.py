"""The goal's metric against a second one, or time or memory, and the Pareto front of the two."""

from collections.abc import Sequence
from dataclasses import dataclass

from mltasks.goal import MEASURED, Direction, Goal
from mltasks.record import Attempt, Record
from mltasks.results.combinations import Combination, combinations_in
from mltasks.results.divergence import without_diverged
from mltasks.results.ranking import Spread

_DIGITS = 3  # After the point, of time and memory, as in results.csv.
_COMPARED_DIGITS = {"cpu_seconds": 2, "peak_memory_mb": 0}  # As the page has them. More is noise.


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

    One that has diverged is never on the front, however quick it was. One that lacks a number from
    some seed may look too good, so it can be there only if all of them do.
    """
    others = spreads_of(combinations, second, _COMPARED_DIGITS.get(second.metric, _DIGITS))
    found = [  # Rounded, so that the means of 0.021 and 0.023, and of 0.022 twice, tie.
        (each, (each.spread.mean, float(f"{other.mean:.12g}")), other.count == len(each.trials))
        for each, other in zip(combinations, others, strict=True)
        if each.spread and other
    ]
    sound = set(without_diverged((first for _, (first, _), _ in found), goal.direction))
    rivals = [(each.key, pair, is_whole) for each, pair, is_whole in found if pair[0] in sound]
    pairs = {key: pair for key, pair, is_whole in rivals if is_whole}
    pairs = pairs or {key: pair for key, pair, _ in rivals}
    front = pareto_front(list(pairs.values()), goal.direction, second.direction)
    return [TradeOffPoint(each, *pair, pairs.get(each.key) in front) for each, pair, _ in found]


def spreads_of(
    combinations: Sequence[Combination], second: Goal, digits: int = _DIGITS
) -> list[Spread | None]:
    """Of a metric, or of time or memory, over the seeds that have a value of the goal's."""
    counted = [each.attempts[: len(each.values)] for each in combinations]
    attempts = [attempt for own in counted for attempt in own if attempt]
    is_measured = second.metric in MEASURED and all(
        second.metric not in attempt.metrics for attempt in attempts
    )

    def value(attempt: Attempt | None) -> float | None:
        if attempt is None:
            return None
        if is_measured:
            return _measured(attempt, second.metric, digits)
        return second.value(attempt.metrics)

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


def _measured(attempt: Attempt, name: str, digits: int) -> float | None:
    if name == "seconds":
        return attempt.trial_seconds and round(attempt.trial_seconds, digits)
    return round(getattr(attempt.trial_usage, name), digits) if attempt.usage else None
