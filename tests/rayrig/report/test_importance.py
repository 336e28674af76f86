import math
import random
from dataclasses import replace

import pytest

from rayrig.report.importance import importances, levels_of
from rayrig.report.run_view import RunView
from tests.rayrig.report.searches import diverging, random_search, swept


def found(outcomes):
    return {each.parameter: each for each in importances(RunView.of(swept(outcomes)))}


def test_the_step_that_diverges_is_decisive():
    lr, epochs = found(diverging()).values()
    assert (lr.parameter, lr.is_clear, epochs.share) == ("lr", True, 0)
    assert lr.share > 0.9


@pytest.mark.parametrize("outlier", [1.7e94, -1.7e94, math.nan])
def test_one_outlier_barely_moves_the_shares(outlier):
    outcomes = random_search(100)
    before = found(outcomes)
    outcomes[0][1]["loss"] = outlier
    after = found(outcomes)
    assert list(after)[:2] == ["lr", "optimizer"]
    assert after["lr"].share == pytest.approx(before["lr"].share, abs=0.08)


def test_many_values_alone_crown_no_parameter():
    for seed in range(30):
        outcomes = random_search(40, seed)
        for params, metrics in outcomes:
            metrics["loss"] = (params["optimizer"] == "sgd") + random.Random(params["lr"]).random()
        assert next(iter(found(outcomes))) == "optimizer"


def test_noise_is_seldom_called_clear():
    draw, alarms = random.Random(0), 0
    for seed in range(200):
        noise = [(params, {"loss": draw.random()}) for params, _ in random_search(30, seed)]
        alarms += any(each.is_clear for each in found(noise).values())
    assert alarms <= 15


def test_repeats_add_no_evidence():
    once = swept(random_search(20))
    trials = [
        replace(t, id=f"{t.id}-{seed}", seed=seed) for t in once.plan.trials for seed in range(3)
    ]
    attempts = [replace(a, trial=f"{a.trial}-{seed}") for a in once.attempts for seed in range(3)]
    thrice = replace(once, plan=replace(once.plan, trials=trials), attempts=attempts)
    assert importances(RunView.of(thrice)) == importances(RunView.of(once))


def test_nan_is_the_worst_result_and_a_failure_is_none():
    grid = [{"lr": lr, "width": width} for lr in (0.1, 10) for width in range(1, 7)]

    def ending(how):
        return [(each, how if each["lr"] == 10 else {"loss": each["width"]}) for each in grid]

    assert next(iter(found(ending({"loss": math.nan})))) == "lr"
    assert list(found(ending({"ending": "failed"}))) == ["width"]


def test_a_word_for_each_combination_cannot_be_judged():
    assert found([({"x": x}, {"loss": ord(x)}) for x in "abc"])["x"].share is None


def test_levels_are_numbers_or_their_ranges_and_then_words():
    assert levels_of([10, "auto", 0.5, None, 10, True], 10).labels == [
        "0.5",
        "10",
        "-",
        "auto",
        "true",
    ]
    levels = levels_of([*range(1, 17), None])
    assert levels.labels == ["1 to 4", "5 to 8", "9 to 12", "13 to 16", "-"]
    assert list(levels.of[::4]) == [0, 1, 2, 3, 4]


def test_one_failed_combination_does_not_hide_what_decides_a_small_grid():
    losses = {1e-4: 21, 1e-3: 1.2, 0.01: 0.05, 0.1: 0.09, 1: math.nan}
    outcomes = [
        ({"lr": lr, "head": head}, {"loss": loss * head})
        for lr, loss in losses.items()
        for head in (1, 1.1)
    ]
    outcomes[0] = (outcomes[0][0], {"ending": "failed"})
    lr = found(outcomes)["lr"]
    assert (lr.is_clear, lr.share > 0.9) == (True, True)
