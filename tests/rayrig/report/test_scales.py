import math

import pytest

from rayrig.report.scales import Scale, bar_scale, curve_scale, scale_of

LOSSES = [0.30, 0.31, 0.32, 0.33, 0.35]
DOTS = {
    "one has diverged": ([*LOSSES, 1.7e94], "min", Scale(0.30, 0.35)),
    "one of two has": ([0.3, 1.7e94], "min", Scale(0.3, 0.3)),
    "most have": ([0.3, 0.4, 1e39, 1e60, 1e94], "min", Scale(0.3, 0.4)),
    "one is far off": ([*LOSSES, 50], "min", Scale(0.30, 0.35)),
    "one is at chance": ([0.97, 0.98, 0.985, 0.99, 0.1], "max", Scale(0.97, 0.99)),
    "a negated loss has diverged": ([-0.3, -0.4, -1e94], "max", Scale(-0.4, -0.3)),
    "the best is far ahead": ([*LOSSES, 50], "max", Scale(0.30, 50, is_log=True)),
    "decades": ([1e-12, 1e-8, 1e-4, 0.1, 3, 1e94], "min", Scale(1e-12, 3, is_log=True)),
    "decades and a zero": ([0, 1e-4, 0.1, 3, 8, 1e39], "min", Scale(0, 8)),
    "large by nature": ([2e15, 3e15, 9e15], "min", Scale(2e15, 9e15)),
    "most are equal": ([0, 0, 0, 0, 2], "min", Scale(0, 2)),
    "a log range": ([0.001, 0.01, 0.1], None, Scale(0.001, 0.1, is_log=True)),
    "an even range": (list(range(1, 1001)), None, Scale(1, 1000)),
    "nothing": ([], "min", Scale(0, 0)),
}


@pytest.mark.parametrize(("values", "direction", "scale"), DOTS.values(), ids=DOTS)
def test_a_scale_covers_what_can_be_read_together(values, direction, scale):
    assert scale_of([math.nan, *values, math.inf], direction) == scale


def test_bars_start_at_zero_and_keep_a_near_miss():
    assert bar_scale([0.99, 0.989, 0.988, 0.987, 0.95], "max") == Scale(0, 0.99)
    assert bar_scale([*LOSSES, 900, 1.7e94], "min") == Scale(0, 0.35)


def test_a_diverging_curve_adds_none_of_its_early_points():
    curves = [[9, 2, 0.3], [9, 3, 0.4], [700, 6e4, 1e39], [80, 900, math.nan]]
    assert curve_scale(curves, "min") == Scale(0.3, 9)
