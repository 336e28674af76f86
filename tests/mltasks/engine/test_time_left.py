"""The time left, as it is told each second of a sweep on a simulated clock."""

import random
from dataclasses import replace

import pytest

from benchmarks.engine.simulation import job_of, machines_of, takes
from mltasks.engine.policy.dispatcher import Dispatcher
from mltasks.engine.policy.epochs import Paces, planned_epochs
from mltasks.plan import Needs, Trial


def told(rows, slots=2, needs=Needs(), failing=()):  # noqa: B008
    """What is told and what is true, each second. A row is parameters, seconds and its epochs'."""
    trials = [Trial(str(n), n, params, needs=needs) for n, (params, *_) in enumerate(rows)]
    dispatcher, now, answers = Dispatcher(job_of(trials), {}, now=0), 0, []
    dispatcher.add_node(*machines_of(1, slots))

    def last_point(attempt):
        params, _, *each = rows[int(attempt.trial)]
        epoch = min((now - attempt.started) // each[0], params["epochs"]) if each else 0
        return {"epoch": epoch} if epoch else {}

    paces = Paces(last_point)
    while not dispatcher.finished:
        list(dispatcher.assign(now))
        ends = paces.ends(dispatcher.running.values(), now)
        answers.append(dispatcher.seconds_left(now, ends))
        now += 1
        for attempt in [each.attempt for each in dispatcher.running.values()]:
            if now >= attempt.started + (seconds := rows[int(attempt.trial)][1]):
                ending = "failed" if int(attempt.trial) in failing else "done"
                dispatcher.finish(replace(takes(seconds, attempt), ending=ending), now)
    return [(answer, now - second) for second, answer in enumerate(answers)]


def given(answers):
    return [(said, true) for said, true in answers if said is not None]


def far_off(answers):
    return [(said, true) for said, true in given(answers) if not true / 2 - 3 < said < true * 2 + 3]


def test_short_trials_say_nothing_of_one_of_another_kind():
    rows = [({"model": "small", "seed": seed}, 3) for seed in range(5)]
    assert given(told([*rows, ({"model": "large", "seed": 0}, 165)])) == []


def test_a_trial_that_outlasts_its_like_ends_the_guessing():
    answers = told([({}, 170), *[({}, 20)] * 5])
    assert [said for said, true in given(answers) if said < 5] == []
    assert given(answers[-70:]) == []


def test_failures_say_nothing_of_how_long_a_trial_takes():
    answers = told([({}, 1)] * 4 + [({}, 60)] * 12, failing=range(4))
    assert (far_off(answers), len(given(answers)) > len(answers) / 2) == ([], True)


@pytest.mark.parametrize(
    "needs", [Needs(), Needs(cpus=4), Needs(memory=9 << 30), Needs(alone=True)]
)
def test_trials_count_with_the_room_that_they_take(needs):
    answers = told([({}, 20)] * 40, slots=4, needs=needs)
    said, true = answers[len(answers) // 2]
    assert said == pytest.approx(true, rel=0.15)


def test_epochs_give_grounds_long_before_the_first_result():
    answers = told([({"epochs": 200}, 1000, 5)] * 6)
    assert answers[30][0] == pytest.approx(answers[30][1], rel=0.15)
    assert far_off(answers) == []


def test_the_last_epoch_is_not_taken_for_the_end():
    answers = given(told([({"epochs": 100}, 660, 5)]))
    assert min(said for said, _ in answers) > 30
    assert max(true for _, true in answers) > 600


def test_a_point_that_left_the_curve_again_sets_no_pace():
    dispatcher = Dispatcher(job_of([Trial("t", 2, {"epochs": 5})]), {}, now=0)
    dispatcher.add_node(*machines_of(1, 1))
    running, point = list(dispatcher.assign(0)), {}
    paces = Paces(lambda _: point)
    for now, epoch in {10: 1, 20: None, 100: 1, 200: 2}.items():
        point = {"epoch": epoch} if epoch else {}
        ends = paces.ends(running, now)
    assert ends == {"t": 500}


@pytest.mark.parametrize("seed", range(4))
def test_on_a_random_grid_it_is_mostly_told_and_never_far_off(seed):
    rng, rows = random.Random(seed), []
    for _ in range(40):
        params = {"width": rng.choice([1, 2, 8]), "deep": rng.choice("yn"), "lr": rng.random()}
        seconds = 5 * params["width"] * (3 if params["deep"] == "y" else 1)
        rows.append((params, seconds * rng.lognormvariate(0, 0.15)))
    answers = told(rows, slots=4)
    assert (far_off(answers), len(given(answers)) > len(answers) / 3) == ([], True)


@pytest.mark.parametrize(
    ("params", "epochs"),
    [
        ({"Epochs": 5, "warmup_epochs": 2}, 5),
        ({"trainer.max_epochs": 7}, 7),
        ({"num-train-epochs": 0.5}, 0.5),
        ({"epochs": 5, "max_epochs": 9}, None),
        ({"epochs": "auto"}, None),
        ({"max_epochs": -1}, None),
    ],
)
def test_a_row_says_how_many_epochs_there_are(params, epochs):
    assert planned_epochs(Trial("a", 2, params)) == epochs
