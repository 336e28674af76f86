import random
from collections import Counter
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.engine.simulation import job_of, machines_of, simulate, takes
from mltasks.engine.entries import from_row, to_row
from mltasks.engine.job import Rules
from mltasks.engine.policy.asha import Asha, rung_of
from mltasks.engine.policy.capacity import Resources, unmet_needs
from mltasks.engine.policy.dispatcher import Dispatcher
from mltasks.goal import Goal
from mltasks.plan import Needs, Trial
from mltasks.record import Attempt, Machine


def trials_of(*params, **fields):
    return [Trial(f"t{row}", row, each, **fields) for row, each in enumerate(params)]


def sleeping(*seconds, **fields):
    return trials_of(*({"seconds": each} for each in seconds), **fields)


def sleep(trial, attempt):
    return takes(trial.params["seconds"], attempt)


def fail(attempt, ending="failed"):
    return replace(takes(0.01, attempt), ending=ending, error="broken")


def latest(run):
    return {attempt.trial: attempt for attempt in run.attempts}


@pytest.mark.parametrize("place", range(9))
def test_one_long_trial_runs_beside_the_short_ones_wherever_it_stands(place):
    seconds = [1] * 8
    seconds.insert(place, 8)
    trials = trials_of(*({"n": n, "seconds": each} for n, each in enumerate(seconds)))
    assert simulate(job_of(trials), machines_of(1, 2), sleep).makespan == 8


def test_waves_wait_for_their_slowest_trial():
    job = job_of(sleeping(8, *[1] * 8), Rules(order="waves"))
    assert simulate(job, machines_of(1, 2), sleep).makespan == 12


def test_order_is_learnt_from_the_parameters():
    rng = random.Random(0)
    rows = [{"epochs": rng.choice([1, 2, 5, 20]), "batch": rng.choice([8, 64])} for _ in range(60)]
    seconds = {f"t{n}": row["epochs"] * 64 / row["batch"] for n, row in enumerate(rows)}
    run = simulate(
        job_of(trials_of(*rows)), machines_of(2, 4), lambda t, a: takes(seconds[t.id], a)
    )
    assert run.makespan <= 1.05 * sum(seconds.values()) / 8


def test_time_left_allows_for_a_slow_node():
    dispatcher = Dispatcher(job_of(sleeping(*[10] * 100)), {}, now=0)
    for machine in machines_of(2, 1):
        dispatcher.add_node(machine)
    assert dispatcher.seconds_left(0) is None
    for _ in range(20):
        for assignment in list(dispatcher.assign(0)):
            seconds = 10 if assignment.attempt.node == "node0" else 30
            dispatcher.finish(takes(seconds, assignment.attempt), 0)
    assert dispatcher.seconds_left(0) == pytest.approx(60 / (1 / 10 + 1 / 30), rel=0.1)
    assert next(dispatcher.assign(0)).attempt.node == "node0"


def test_few_trials_spread_over_the_nodes():
    run = simulate(job_of(sleeping(1, 1, 1)), machines_of(3, 8), sleep)
    assert len({attempt.node for attempt in run.attempts}) == 3


NEEDS = st.builds(
    Needs,
    cpus=st.sampled_from([None, 0.5, 1, 4]),
    gpus=st.sampled_from([0, 0.5, 1, 2]),
    memory=st.sampled_from([0, 3, 8]),
    node=st.sampled_from([None, "big"]),
)


@given(st.lists(st.tuples(NEEDS, st.integers(1, 9)), min_size=1, max_size=25))
def test_every_trial_runs_once_and_no_node_is_overbooked(rows):
    machines = {"big": Machine("big", 4, 2, 8, 4), "small": Machine("small", 2, 0, 4, 3)}
    trials = {f"t{n}": Trial(f"t{n}", n, {"seconds": s}, needs=w) for n, (w, s) in enumerate(rows)}
    run = simulate(job_of(list(trials.values())), list(machines.values()), sleep)
    assert Counter(attempt.trial for attempt in run.attempts) == Counter(list(trials))
    for one in run.attempts:
        machine = machines[one.node]
        held = [
            a for a in run.attempts if a.node == one.node and a.started <= one.started < a.finished
        ]
        assert trials[one.trial].needs.node in (None, one.node)
        assert len({a.slot for a in held}) == len(held) <= machine.slots
        assert sum(a.cpus for a in held) <= machine.cpus + 1e-6
        assert sum(trials[a.trial].needs.gpus for a in held) <= machine.gpus
        assert sum(trials[a.trial].needs.memory for a in held) <= machine.memory


@pytest.mark.parametrize(
    ("needs", "held"),
    [
        (Needs(gpus=1 / 3, memory=9), Resources(2.6666, 0.3333, 9)),
        (Needs(cpus=0.57, gpus=1.5), Resources(0.57, 2)),
        (Needs(cpus=2, gpus=1, alone=True), Resources()),
    ],
)
def test_a_slot_holds_amounts_that_ray_can_count(needs, held):
    dispatcher = Dispatcher(job_of(sleeping(1, needs=needs)), {}, now=0)
    dispatcher.add_node(Machine("gpu", cpus=8, gpus=2, memory=9, slots=3))
    assert [assignment.resources for assignment in dispatcher.assign(0)] == [held]


@pytest.mark.parametrize(
    ("needs", "message"),
    [
        (Needs(cpus=3), "row 0: no node has 3 cpus"),
        (Needs(gpus=1), "no node has 1 gpus"),
        (Needs(memory=32 << 30), "no node has 32 GiB of memory"),
        (Needs(node="node9"), 'no node "node9". Name one of node0, node1'),
    ],
)
def test_a_trial_that_can_never_fit_is_named(needs, message):
    (problem,) = unmet_needs(sleeping(1, needs=needs), machines_of(2, 2))
    assert message in problem
    assert unmet_needs(sleeping(1, needs=Needs(cpus=2)), machines_of(2, 2)) == []


def test_a_lost_trial_is_retried_a_bounded_number_of_times():
    run = simulate(
        job_of(sleeping(1), Rules(retries=2)), machines_of(2, 1), lambda _, a: fail(a, "lost")
    )
    assert [attempt.ending for attempt in run.attempts] == ["lost", "lost", "failed"]


def test_a_lost_trial_is_retried_on_another_node():
    run = simulate(
        job_of(sleeping(1)),
        machines_of(2, 2),
        lambda trial, a: fail(a, "lost") if a.number == 1 else sleep(trial, a),
    )
    assert len({attempt.node for attempt in run.attempts}) == 2


@pytest.mark.parametrize("ending", ["failed", "lost"])
def test_a_node_that_fails_everything_costs_no_result(ending):
    def behave(trial, attempt):
        return fail(attempt, ending) if attempt.node == "node1" else sleep(trial, attempt)

    run = simulate(job_of(sleeping(*[5] * 60)), machines_of(3, 2), behave)
    assert {attempt.ending for attempt in latest(run).values()} == {"done"}
    assert sum(attempt.node == "node1" for attempt in run.attempts) <= 10


def test_trials_that_fail_anywhere_fail_once_and_at_once():
    run = simulate(job_of(sleeping(*[5] * 40)), machines_of(3, 2), lambda _, a: fail(a))
    assert len(run.attempts) == 40
    assert run.makespan < 1


def test_failing_trials_tied_to_one_node_do_not_wait_for_it_to_rest():
    job = job_of(sleeping(*[5] * 10, needs=Needs(node="node1")))
    assert simulate(job, machines_of(2, 1), lambda _, a: fail(a)).makespan < 1


def test_only_trials_without_a_result_run_and_failed_ones_only_on_request():
    job = job_of(sleeping(1, 1, 1, 1))
    history = {
        trial: Attempt(trial, 1, "node0", 0, 1, 0, 1, ending)
        for trial, ending in (("t0", "done"), ("t1", "failed"), ("t2", "lost"))
    }

    def started(job):
        dispatcher = Dispatcher(job, history, now=0)
        dispatcher.add_node(*machines_of(1, 4))
        return {each.trial.id: each.attempt.number for each in dispatcher.assign(0)}

    assert started(job) == {"t2": 2, "t3": 1}
    assert started(replace(job, again={"t1": 1})) == {"t1": 2, "t2": 2, "t3": 1}


def test_trials_that_would_miss_the_deadline_go_last():
    trials = [replace(t, cost=t.params["seconds"]) for t in sleeping(*[40] * 4, *[1] * 10)]
    run = simulate(job_of(trials, Rules(stop_at=55)), machines_of(1, 1), sleep)
    assert sum(attempt.finished <= 55 for attempt in run.attempts) == 11


def test_halving_passes_the_best_third():
    asha = Asha(Goal("loss", "min"))
    verdicts = [
        asha.passes(f"t{loss}", 1, {"loss": loss}) for loss in (5, 6, 4, 4.5, 9, float("nan"))
    ]
    assert verdicts == [True, False, True, True, False, False]
    assert asha.passes("t5", 2, {"loss": 99})
    assert [rung_of(epoch) for epoch in (0, 1, 2, 3, 8, 9)] == [0, 1, 1, 2, 2, 3]


def test_search_closes_in_on_the_best_without_repeating_a_trial():
    grid = [{"x": x, "y": y, "kind": k} for x in range(30) for y in range(30) for k in "ab"]

    def behave(trial, attempt):
        x, y, kind = trial.params.values()
        loss = (x - 21) ** 2 + (y - 7) ** 2 + 100 * (kind == "a")
        return replace(takes(1, attempt), metrics={"loss": loss})

    run = simulate(job_of(trials_of(*grid), Rules(search=50)), machines_of(1, 2), behave)
    losses = [attempt.metrics["loss"] for attempt in run.attempts]
    assert len(latest(run)) == len(losses) == 50
    assert sum(losses[-20:]) / 20 < sum(losses[:10]) / 10 / 3


def test_a_node_that_comes_back_from_a_power_cut_gets_work_at_once():
    dispatcher = Dispatcher(job_of(sleeping(*[9] * 99)), {}, now=0)
    steady, flaky = machines_of(2, 16)
    dispatcher.add_node(steady)
    dispatcher.add_node(flaky)
    for assignment in list(dispatcher.assign(0)):
        if assignment.attempt.node == flaky.name:
            dispatcher.finish(fail(assignment.attempt, "lost"), now=5)
    assert not list(dispatcher.assign(6))
    dispatcher.remove_node(flaky.name)
    dispatcher.add_node(flaky)
    assert len(list(dispatcher.assign(7))) == 16


def test_the_epoch_is_never_taken_for_the_metric():
    assert Goal.guess({"epoch": 3, "rmse": 0.4}) == Goal("rmse", "min")


def test_a_family_of_bad_rows_does_not_keep_sound_nodes_idle():
    trials = trials_of(*({"kind": kind} for kind in ["good"] * 4 + ["bad"] * 20 + ["good"] * 116))

    def behave(trial, attempt):
        return fail(attempt) if trial.params["kind"] == "bad" else takes(1, attempt)

    assert simulate(job_of(trials), machines_of(3, 2), behave).makespan < 1.2 * 120 / 6


def test_a_trial_that_runs_alone_overlaps_no_other():
    trials = sleeping(*range(1, 13))
    trials[::4] = [replace(trial, needs=Needs(alone=True)) for trial in trials[::4]]
    attempts = latest(simulate(job_of(trials), machines_of(2, 2), sleep))
    assert len(attempts) == 12
    for whole in (attempts[trial.id] for trial in trials[::4]):
        others = (attempt for attempt in attempts.values() if attempt is not whole)
        assert all(a.finished <= whole.started or whole.finished <= a.started for a in others)


@pytest.mark.parametrize(("alone", "nodes", "cpus"), [(True, None, 4), (False, 2, 1)])
def test_work_for_all_nodes_waits_until_every_one_is_ready(alone, nodes, cpus):
    job = job_of(sleeping(1, needs=Needs(alone=alone)), Rules(nodes=nodes))
    dispatcher = Dispatcher(job, {}, now=0)
    first, second = machines_of(2, 2)
    dispatcher.add_node(first)
    dispatcher.expects_nodes = True
    assert not list(dispatcher.assign(0))
    dispatcher.add_node(second)
    dispatcher.expects_nodes = False
    assert [each.attempt.cpus for each in dispatcher.assign(1)] == [cpus]


def test_halving_goes_on_from_the_rungs_of_finished_trials():
    earlier = Attempt("t", 1, "n", 0, 1, 0, rungs=[(1, {"loss": 1}), (2, {"loss": 0.5})])
    asha = Asha(Goal("loss", "min"), [from_row(to_row(earlier))])
    assert not asha.passes("new", 1, {"loss": 2})
    assert asha.passes("new", 2, {"loss": 0.1})


def test_halving_compares_only_the_trials_that_an_edit_leaves():
    asha = Asha(Goal("loss", "min"))
    asha.passes("dropped", 1, {"loss": 1})
    asha.passes("kept", 1, {"loss": 5})

    asha.replan({"kept", "worse", "better"}, [])
    asha.passes("dropped", 1, {"loss": 1})  # It was on its way.
    assert not asha.passes("worse", 1, {"loss": 6})
    assert asha.passes("better", 1, {"loss": 4})

    asha.replan({"back", "new"}, [Attempt("back", 1, "n", 0, 1, 0, rungs=[(1, {"loss": 1})])])
    assert not asha.passes("new", 1, {"loss": 2})


def test_halving_guesses_anew_what_changed_code_is_judged_by():
    asha = Asha(None)
    asha.passes("old", 1, {"loss": 1})
    asha.replan({"a", "b"}, [])
    assert asha.passes("a", 1, {"accuracy": 0.9})
    assert not asha.passes("b", 1, {"accuracy": 0.1})


def test_a_retried_trial_is_not_judged_against_its_lost_attempt():
    asha = Asha(Goal("loss", "min"))
    assert all(asha.passes("t", 1, {"loss": loss}) for loss in (1, 2))
