"""How much each parameter decides the ranking.

The measure is omega squared of the combinations' ranks. Ranks keep one diverged trial from
outweighing the others, and omega squared gives no credit for merely having many values.
static/importance.js does the same for the trials that the reader has filtered.
"""

import math
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeGuard

from mltasks.plan import Value
from mltasks.results.combinations import Combination
from rayrig.formatting import setting
from rayrig.report.run_view import RunView
from rayrig_common.messages import rounded

_MOST_VALUES, _MOST_RANGES = 10, 8


@dataclass(frozen=True)
class Importance:
    parameter: str
    share: float | None  # Of the ranks' variance. None if it has too many values to judge by.
    is_clear: bool  # Chance would give so much to one of the parameters in under 1 of 20 sweeps.


@dataclass(frozen=True)
class Levels:
    labels: Sequence[str]  # The numbers, or ranges of them, in order. Then the other values.
    of: Sequence[int]  # For each value that was given.


def importances(run: RunView) -> list[Importance]:
    """The most important first, and those that chance could explain last."""
    if run.goal is None:
        return []
    sign = 1 if run.goal.direction == "min" else -1
    judged = [each for each in run.combinations if each.spread or has_diverged(each)]
    ranks = _centred_ranks(
        [sign * c.spread.mean if c.spread and not has_diverged(c) else math.inf for c in judged]
    )
    levels = {name: levels_of([c.best.params.get(name) for c in judged]) for name in run.varied}
    levels = {name: each for name, each in levels.items() if len(each.labels) > 1}
    found = [_importance(name, each.of, ranks, len(levels)) for name, each in levels.items()]
    return sorted(
        found, key=lambda each: (not each.is_clear, each.share is None, -(each.share or 0))
    )


def has_diverged(combination: Combination) -> bool:
    """Whether a seed gave NaN or infinity, which is the worst result. A failure is no result."""
    return "NaN" in combination.lacking or "inf" in combination.lacking


def levels_of(values: Sequence[Value], most_values: int | None = None) -> Levels:
    """More than `most_values` different numbers are put into ranges of about equally many.

    By default, so are numbers that would make too many levels to judge by.
    """
    numbers = sorted(filter(is_number, values))
    distinct = sorted(set(numbers))
    groups = [[number] for number in distinct]
    if len(distinct) > (most_values or max(2, min(_MOST_VALUES, _most_levels(len(numbers))))):
        count = min(_MOST_RANGES, round(math.sqrt(len(numbers))))
        ranges = defaultdict(list)
        for number in distinct:
            middle = (bisect_left(numbers, number) + bisect_right(numbers, number)) / 2
            ranges[int(count * middle / len(numbers))].append(number)
        groups = list(ranges.values())
    words = sorted({setting(value) for value in values if not is_number(value)})
    level: dict[float | str, int] = {n: place for place, group in enumerate(groups) for n in group}
    level |= {word: place for place, word in enumerate(words, len(groups))}
    return Levels(
        [*map(_range_label, groups), *words],
        [level[value if is_number(value) else setting(value)] for value in values],
    )


def is_number(value: Value) -> TypeGuard[float]:
    """As the page sees it: no truth value, and no whole number that a float would round."""
    if isinstance(value, float):
        return math.isfinite(value)
    return type(value) is int and abs(value) <= 2**53


def _most_levels(combinations: int) -> int:
    """With more, the estimate would be mostly chance.

    That is two combinations to a level. A small grid may have fewer, since some may have failed.
    """
    return max(combinations // 2, min(_MOST_VALUES, (2 * combinations - 1) // 3))


def _range_label(numbers: Sequence[float]) -> str:
    if len(numbers) == 1:
        return setting(numbers[0]).removesuffix(".0")
    ends = (numbers[0], numbers[-1])
    return " to ".join(f"{end:.0f}" if 100 <= abs(end) < 1e6 else rounded(end, 3) for end in ends)


def _centred_ranks(values: Sequence[float]) -> list[float]:
    """Equal values share the mean of their ranks."""
    order = sorted(values)
    return [(bisect_left(order, v) + bisect_right(order, v) - len(order)) / 2 for v in values]


def _importance(name: str, levels: Sequence[int], ranks: Sequence[float], among: int) -> Importance:
    sizes, sums = Counter(levels), defaultdict[int, float](float)
    for level, rank in zip(levels, ranks, strict=True):
        sums[level] += rank
    between_df, within_df = len(sizes) - 1, len(ranks) - len(sizes)
    total = sum(rank**2 for rank in ranks)
    if len(sizes) > _most_levels(len(ranks)):
        return Importance(name, None, is_clear=False)
    if not total:
        return Importance(name, 0, is_clear=False)
    between = sum(sums[level] ** 2 / size for level, size in sizes.items())
    noise = max(total - between, 1e-12 * total) / within_df
    share = max(0, (between - between_df * noise) / (total + noise))
    # 1.64 is the normal's 95th percentile, whose tail falls about as exp(-z² / 2).
    least_score = math.sqrt(1.64**2 + 2 * math.log(among))
    score = _normal_score(between / between_df / noise, between_df, within_df)
    return Importance(name, share, score > least_score)


def _normal_score(f_ratio: float, between_df: int, within_df: int) -> float:
    """Paulson's approximation of the F distribution."""
    a, b, root = 2 / (9 * between_df), 2 / (9 * within_df), math.cbrt(f_ratio)
    return ((1 - b) * root - (1 - a)) / math.sqrt(a + b * root**2)
