"""Whether the best combination leads the next by more than the noise between seeds.

The test is Welch's, and two-sided: the results chose which of the two is the best, so a one-sided
test would find a lead twice as often as it should.
"""

import math
from dataclasses import dataclass
from typing import Literal

from mltasks.goal import Goal
from mltasks.results.combinations import Combination
from mltasks.results.ranking import Spread
from rayrig_common.messages import rounded

Verdict = Literal[
    "clear",  # Larger than the noise.
    "within noise",
    "one seed",  # One of the two has no second value, so its noise is unknown.
    "no noise",  # The seeds of each gave the same number.
    "tie",
    "behind",  # The next has the better mean, and ranks lower for lack of seeds.
]

SIGNIFICANCE = 0.05
_STEPS = 4000


@dataclass(frozen=True)
class Lead:
    over: str  # The label of the next.
    size: float  # Positive where the best has the better mean.
    verdict: Verdict
    p_value: float | None = None

    @property
    def in_words(self) -> str:
        lead = f'Its lead of {rounded(abs(self.size), 3)} over "{self.over}"'
        p_value = self.p_value or 0
        # Rounded down, so that it never seems to be on the other side of the limit.
        p = "p < 0.001" if p_value < 0.001 else f"p = {math.floor(p_value * 1000) / 1000:g}"
        return {
            "clear": f"{lead} is larger than the noise between seeds (Welch's t-test, {p}).",
            "within noise": f"{lead} is within the noise between seeds (Welch's t-test, {p}), so "
            "either may be the better. More repeats would help to tell.",
            "one seed": f"{lead} may be chance: it takes two seeds or more of each to tell.",
            "no noise": f"{lead} is the same for every seed: the seed changes neither result.",
            "tie": f'It ties with "{self.over}".',
            "behind": f'"{self.over}" has a better mean, but ranks lower because it lacks seeds.',
        }[self.verdict]


def lead_of(best: Combination, other: Combination, goal: Goal, over: str | None = None) -> Lead:
    """Of two that are ranked. `over` names the other, if its label does not."""
    first, second, over = best.spread, other.spread, over or other.label
    assert first
    assert second
    size = first.mean - second.mean if goal.direction == "max" else second.mean - first.mean
    if size <= 0:
        return Lead(over, size, "behind" if size else "tie")
    if first.deviation is None or second.deviation is None:
        return Lead(over, size, "one seed")
    if not first.deviation and not second.deviation:
        return Lead(over, size, "no noise")
    p_value = welch_p_value(first, second)
    return Lead(over, size, "clear" if p_value < SIGNIFICANCE else "within noise", p_value)


def welch_p_value(first: Spread, second: Spread) -> float:
    """The chance of means as far apart, were their true values equal. One must have a deviation."""
    errors = [((each.deviation or 0) / math.sqrt(each.count), each) for each in (first, second)]
    error = math.hypot(*(own for own, _ in errors))
    # By shares, since the fourth power of a diverged value overflows.
    freedom = 1 / sum((own / error) ** 4 / (each.count - 1) for own, each in errors)
    return _t_tails(abs(first.mean - second.mean) / error, freedom)


def _t_tails(t: float, freedom: float) -> float:
    """Both tails of Student's t. With t = √freedom · tan(angle), its density is a power of cos."""
    start = math.atan(t / math.sqrt(freedom))
    step = (math.pi / 2 - start) / _STEPS
    area = step * sum(math.cos(start + (n + 0.5) * step) ** (freedom - 1) for n in range(_STEPS))
    ratio = math.exp(math.lgamma((freedom + 1) / 2) - math.lgamma(freedom / 2))
    return min(1, 2 * area * ratio / math.sqrt(math.pi))
