import math

import pytest

from mltasks.results.ranking import Spread
from rayrig.formatting import figure, setting, spread

FIGURES = [
    *((1.7e94, "1.7e94"), (-2.39051e96, "-2.391e96"), (10**15, "1e15"), (2.5e-7, "2.5e-7")),
    *((0.25, "0.2500"), (0.00024, "0.0002400"), (0.0, "0"), (11689512.4, "11,689,512")),
]
SETTINGS = [(1e-5, "1e-5"), (1.23456e-7, "1.23456e-7"), (0.0001, "0.0001"), ("1e-05", "1e-05")]


@pytest.mark.parametrize(("value", "text"), [*FIGURES, (math.inf, "inf"), (math.nan, "nan")])
def test_a_measured_value_is_short_however_large_or_small(value, text):
    assert figure(value) == text


@pytest.mark.parametrize(("value", "text"), SETTINGS)
def test_a_setting_keeps_every_digit(value, text):
    assert setting(value) == text


def test_a_diverged_seed_leaves_the_spread_short():
    assert spread(Spread.of([0.3, 0.4, 1.7e94])) == "5.67e93 ± 9.81e93"
