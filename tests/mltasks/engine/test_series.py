"""Trials that go on from one another, and slots that keep to what they have compiled."""

from dataclasses import replace

import pytest

from benchmarks.engine.simulation import job_of, machines_of, simulate, takes
from mltasks.engine.job import Rules
from mltasks.engine.policy.autoscaling import demand_of
from mltasks.engine.policy.dispatcher import Dispatcher
from mltasks.plan import Needs, Trial
from mltasks.record import CANCELLED, Attempt, Inherited


def series(name, *epochs, **fields):
    return [Trial(f"{name}{n}", 2, {"epochs": n}, cost=n, series=name, **fields) for n in epochs]


def dispatcher_of(trials, rules=Rules(), latest=None):  # noqa: B008
    dispatcher = Dispatcher(job_of(trials, rules), latest or {}, 0)
    dispatcher.add_node(machines_of(1, 4)[0])
    return dispatcher


def started(dispatcher):
    return {each.trial.id: each.is_continued for each in dispatcher.assign(0)}


def end(dispatcher, trial, ending="done"):
    dispatcher.finish(replace(takes(1, dispatcher.running[trial].attempt), ending=ending), 1)


def test_a_series_runs_from_its_shortest_trial_on_one_at_a_time():
    dispatcher = dispatcher_of([*series("a", 9, 2, 5), *series("b", 3)])
    assert started(dispatcher) == {"a2": True, "b3": False}
    assert (dispatcher.wants("a9"), dispatcher.backlog.waiting_needs()) == (True, [])
    end(dispatcher, "a2", "lost")
    assert started(dispatcher) == {"a2": True}
    end(dispatcher, "a2", "failed")
    assert started(dispatcher) == {"a5": True}
    end(dispatcher, "a5")
    assert started(dispatcher) == {"a9": False}
    end(dispatcher, "a9")
    end(dispatcher, "b3")
    assert dispatcher.finished


def test_a_cancelled_trial_is_passed_over():
    dispatcher = dispatcher_of(series("a", 1, 2, 3))
    assert started(dispatcher) == {"a1": True}
    dispatcher.finish(Attempt("a2", 1, "", 0, 0, 0, 0, "stopped", CANCELLED), 0)
    assert (started(dispatcher), dispatcher.backlog.successor("a1")) == ({}, "a3")


@pytest.mark.parametrize("edited", [(2, 4, 6), (1, 2, 4), (4, 6)])
def test_after_an_edit_each_trial_still_runs_once(edited):
    dispatcher = dispatcher_of(series("a", 2, 4))
    ran = list(started(dispatcher))
    dispatcher.replan(job_of(series("a", *edited)), {}, 0)
    while dispatcher.running:
        end(dispatcher, next(iter(dispatcher.running)))
        ran += started(dispatcher)
    assert sorted(ran) == [f"a{n}" for n in sorted({2, *edited})]
    assert dispatcher.finished


@pytest.mark.parametrize("rules", [Rules(asha=True), Rules(order="waves"), Rules(nodes=1)])
def test_rules_that_decide_or_time_the_runs_have_no_series(rules):
    assert started(dispatcher_of(series("a", 1, 2), rules)) == {"a1": False, "a2": False}


def test_trials_with_other_resources_are_no_series():
    trials = [*series("a", 1), *series("a", 2, needs=Needs(cpus=2))]
    assert started(dispatcher_of(trials)) == {"a1": False, "a2": False}


def test_a_long_series_starts_before_single_trials_that_are_longer_than_its_first():
    trials = [Trial(f"t{n}", n, {}, cost=2) for n in range(4)] + series("a", *range(1, 9))
    run = simulate(job_of(trials), machines_of(1, 2), lambda t, a: takes(1 if t.series else 2, a))
    assert run.makespan == 8


def going_on(trial, attempt):
    """Each trial trains one epoch of 100 seconds, and inherits the others."""
    epochs = trial.params["epochs"] - 1
    return replace(takes(100, attempt), inherited=Inherited(epochs, 100 * epochs))


def test_a_series_stays_on_its_slot():
    trials = [each for name in "abc" for each in series(name, 1, 2, 3)]
    run = simulate(job_of(trials), machines_of(4, 4), going_on)
    assert len({(attempt.node, attempt.slot) for attempt in run.attempts}) == 3


@pytest.mark.parametrize("is_resumed", [False, True])
def test_the_time_left_is_that_of_the_longest_series(is_resumed):
    trials = [each for name in "ab" for each in series(name, *range(1, 11))]
    dispatcher, latest = dispatcher_of(trials), {}
    for now in range(0, 300, 100):
        for each in list(dispatcher.assign(now)):
            latest[each.trial.id] = dispatcher.finish(going_on(each.trial, each.attempt), now + 100)
    if is_resumed:  # Its checkpoint is in place, but the scheduler does not know that.
        dispatcher = dispatcher_of(trials, latest=latest)
    list(dispatcher.assign(300))
    assert dispatcher.seconds_left(300) == pytest.approx(1000 if is_resumed else 700, rel=0.15)


def test_a_series_needs_one_slot_of_a_cloud():
    trials = [each for name in "abcdefgh" for each in series(name, 1, 2, 3, 4)]
    assert demand_of(job_of(trials), {}, machines_of(1, 4)[0]).nodes == 2


def test_slots_keep_to_their_programs():
    trials = [Trial(f"{name}{n}", n, {}, program=name) for name in "abcd" for n in range(5)]
    run = simulate(job_of(trials), machines_of(2, 1), lambda _, attempt: takes(1, attempt))
    assert len({(attempt.node, attempt.trial[0]) for attempt in run.attempts}) == 4


def test_a_compiled_program_does_not_put_short_trials_before_long_ones():
    costs = {"a": (9, 1, 1, 1, 1), "b": (9, 9), "c": (9,)}
    trials = [
        Trial(f"{name}{n}", n, {}, cost=cost, program=name)
        for name, each in costs.items()
        for n, cost in enumerate(each)
    ]
    assert simulate(job_of(trials), machines_of(2, 1), lambda t, a: takes(t.cost, a)).makespan == 20
