import math
import random
from dataclasses import replace

import pytest
from scipy import stats

from mltasks.goal import Goal
from mltasks.plan import Needs, Plan, Source, Trainer, Trial
from mltasks.record import Attempt, Record
from mltasks.results.combinations import combinations_in, faults_in_words, varied_in
from mltasks.results.lead import lead_of, welch_p_value
from mltasks.results.ranking import Spread

LOSS = Goal("loss", "min")


def record_of(trials, attempts=(), goal=LOSS):
    return Record(Plan(Source("g.csv", None, 1), Trainer("function"), trials), goal, attempts)


def of_seeds(goal=LOSS, **losses):
    """Each name is an optimizer, with a loss, or else an ending, for each seed."""
    trials, attempts = [], []
    for name, values in losses.items():
        for seed, value in enumerate(values):
            trials.append(Trial(f"{name}{seed}", 2, {"opt": name, "seed": seed}, seed))
            is_ending = isinstance(value, str | None)
            ending, metrics = (value, {}) if is_ending else ("done", {"loss": value})
            attempts.append(Attempt(f"{name}{seed}", 1, "n", 0, 1, 0, 1, ending, None, metrics))
    return combinations_in(record_of(trials, attempts, goal))


@pytest.mark.parametrize(
    ("columns", "labels"),
    [
        (
            {"lr": [0.01, 1e-5], "opt": ["adam", "sgd"], "n": [5, 5]},
            ["lr 0.01, adam", "lr 1e-5, sgd"],
        ),
        ({"Name": ["base", 7], "aug": [True, False]}, ["base: aug true", "#7: aug false"]),
        ({"lr": [10**-2.5, 0.9995, 0.999999]}, ["lr 0.00316", "lr 0.9995", "lr 1.00"]),
        ({"x": [0.1234567, 0.1234568]}, ["x 0.1234567", "x 0.1234568"]),
        ({"norm": ["none", "batch"]}, ["norm none", "norm batch"]),
        ({"a": ["gru", "cnn"], "b": ["cnn", "mlp"]}, ["a gru, b cnn", "a cnn, b mlp"]),
        ({"drop": [None, 0.5, math.nan]}, ["Row 2", "drop 0.5", "drop nan"]),
        ({"x": [1, "1"]}, ["x 1, row 2", "x 1, row 3"]),
        ({"prompt": ["two\nlines", "\x1b[2J!"]}, ["prompt two lines", "prompt !"]),
        ({"lr": [1]}, ["Row 2"]),
    ],
)
def test_a_label_has_the_name_and_the_parameters_that_vary(columns, labels):
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    trials = [Trial(f"t{row}", row, params) for row, params in enumerate(rows, 2)]
    assert [each.label for each in combinations_in(record_of(trials))] == labels


def test_of_many_parameters_and_of_needs_a_label_has_those_that_tell_it_apart():
    same = Trial("b", 2, dict.fromkeys("abcdefg", 1))
    trials = [
        Trial("a", 2, dict.fromkeys("abcdefg", 0)),
        same,
        replace(same, id="c", params={**same.params, "g": 2}),
        replace(same, id="d", needs=Needs(cpus=4)),
    ]
    labels = [each.label for each in combinations_in(record_of(trials))]
    assert [label.removeprefix("a 1, b 1, c 1, d 1, e 1, ") for label in labels[1:]] == [
        *("g 1", "g 2", "g 1, cpus 4")
    ]


def test_running_combinations_stand_before_those_that_wait():
    found = of_seeds(lion=["lost"], sgd=["lost", None], adam=[0.5], rms=["failed"])
    assert [each.label for each in found] == ["adam", "sgd", "lion", "rms"]


def test_every_trial_has_a_value_or_a_reason_for_none():
    found = of_seeds(
        dead=["failed", math.nan, math.inf],
        lion=[math.nan, 0.1, "done"],
        slow=[0.5, "stopped", "lost"],
        adam=[0.8, 0.6, 0.7],
    )
    assert [(each.label, each.rank, each.incomplete, each.lacks_in_words) for each in found] == [
        ("adam", 1, None, ""),
        ("slow", 2, "1 of 3", "1 stopped, 1 pending"),
        ("lion", 3, "1 of 3", "1 NaN, 1 without a number"),
        ("dead", None, None, "1 failed, 1 NaN, 1 inf"),
    ]
    assert found[0].spread == Spread(3, pytest.approx(0.7), pytest.approx(0.1))
    assert found[0].label_of(found[0].best) == "adam, seed 1"
    assert faults_in_words(found) == "1 failed, 2 NaN, 1 inf, 1 without a number"
    assert varied_in(found) == ["opt"]


@pytest.mark.parametrize(
    ("adam", "sgd", "words"),
    [
        ([1, 1.1, 1.2], [2, 2.1, 2.2], 'of 1 over "sgd" is larger than the noise between seeds'),
        ([1, 2, 3], [2, 3, 4], "is within the noise between seeds (Welch's t-test, p = 0.287)"),
        ([1], [9], "may be chance: it takes two seeds"),
        ([1, 1.1], [9, "failed"], "may be chance: it takes two seeds"),
        ([1, 1], [2, 2], "the seed changes neither result"),
        ([1, 3], [2, 2], 'It ties with "sgd"'),
        ([0.22, 0.23], [0.17, math.nan], '"sgd" has a better mean, but ranks lower'),
        ([1, 2], [3, 1.7e300], "is within the noise"),
    ],
)
@pytest.mark.parametrize("sign", [1, -1])
def test_the_lead_is_judged_only_as_far_as_the_seeds_allow(adam, sgd, words, sign):
    goal = Goal("loss", "min" if sign > 0 else "max")
    adam, sgd = ([v if isinstance(v, str) else sign * v for v in each] for each in (adam, sgd))
    assert words in lead_of(*of_seeds(goal, adam=adam, sgd=sgd), goal).in_words


def test_the_p_value_is_scipys():
    rng = random.Random(0)
    for _ in range(60):
        first, second = (
            [rng.gauss(mean, deviation) for _ in range(rng.choice([2, 2, 3, 5, 400]))]
            for mean, deviation in ((0, 1), (rng.random() * 3, 10 ** rng.uniform(-2, 1)))
        )
        expected = stats.ttest_ind(first, second, equal_var=False).pvalue
        found = welch_p_value(Spread.of(first), Spread.of(second))
        assert found == pytest.approx(expected, rel=1e-3, abs=1e-6)


@pytest.mark.parametrize("combinations", [2, 10])
def test_the_best_of_equals_is_seldom_given_a_clear_lead(combinations):
    rng, clear = random.Random(1), 0
    for _ in range(300):
        losses = {f"o{n}x": [rng.gauss(0, 1) for _ in range(3)] for n in range(combinations)}
        clear += lead_of(*of_seeds(**losses)[:2], LOSS).verdict == "clear"
    assert clear <= 0.06 * 300
