import pytest

from mltasks.engine.job import Job, Rules
from mltasks.engine.policy.autoscaling import (
    AutoscalingPolicy,
    Decision,
    Demand,
    demand_of,
    is_timed,
)
from mltasks.plan import Needs, Plan, Source, Step, Trainer, Trial
from mltasks.record import Attempt, Machine

MACHINE = Machine("node0", cpus=4, gpus=1, memory=8, slots=4)


def job(needs, **rules):
    trials = [Trial(f"t{row}", row, {}, needs=each) for row, each in enumerate(needs)]
    return Job("job", 0, Plan(Source("", None, 1), Trainer("builtin"), trials), Rules(**rules))


@pytest.mark.parametrize(
    ("needs", "nodes"),
    [
        ([Needs()] * 8, 2),
        ([Needs()] * 9, 3),
        ([Needs(cpus=3)] * 4, 4),
        ([Needs(gpus=0.5)] * 6, 3),
        ([Needs(memory=3)] * 4 + [Needs()] * 4, 3),
        ([Needs(node="node0")] * 50, 0),
    ],
)
def test_demand_is_the_nodes_that_would_run_all_trials_at_once(needs, nodes):
    assert demand_of(job(needs), {}, MACHINE).nodes == nodes


def test_finished_trials_and_those_that_a_search_will_skip_ask_for_nothing():
    done = {f"t{row}": Attempt(f"t{row}", 1, "node1", 0, 1, 0, 1, "done") for row in range(4)}
    running = {"t4": Attempt("t4", 1, "node2", 0, 1, 0)}
    demand = demand_of(job([Needs()] * 100, search=8), done | running, MACHINE)
    assert (demand.nodes, demand.busy) == (1, {"node2"})


def test_a_step_asks_for_nodes_only_once_those_before_it_have_finished():
    trials = [Trial(f"t{row}", row, {}, step="train" if row else "fetch") for row in range(13)]
    code = Trainer("builtin")
    steps = [Step("fetch", "", code), Step("train", "", code, after=("fetch",))]
    flow = Job("job", 0, Plan(Source("", None, 1), code, trials, steps=steps))
    assert demand_of(flow, {}, MACHINE).nodes == 1
    assert (
        demand_of(flow, {"t0": Attempt("t0", 1, "node0", 0, 1, 0, 1, "done")}, MACHINE).nodes == 3
    )


def test_a_job_that_measures_its_cluster_is_not_scaled():
    jobs = (job([Needs()]), job([Needs()], nodes=2), job([Needs(), Needs(alone=True)]))
    assert list(map(is_timed, jobs)) == [False, True, True]


def test_workers_are_added_up_to_the_most_unless_the_sweep_would_end_first():
    scaling = AutoscalingPolicy(least=1, most=4, idle_seconds=60)
    assert scaling.decide(Demand(50, frozenset()), ["node1"], 0) == Decision(add=3)
    scaling.join_seconds = 120
    nearly_over = Demand(50, frozenset(), seconds_left=30)
    assert scaling.decide(nearly_over, ["node1"], 0) == Decision()
    assert scaling.decide(nearly_over, [], 0) == Decision(add=1)


def test_only_workers_that_stayed_idle_are_drained_and_the_least_are_kept():
    scaling, workers = AutoscalingPolicy(least=2, most=4, idle_seconds=60), ["a", "b", "c", "d"]
    assert scaling.decide(Demand(1, frozenset("cd")), workers, 0) == Decision()
    assert scaling.decide(Demand(1, frozenset("bd")), workers, 59) == Decision()
    assert scaling.decide(Demand(1, frozenset("d")), workers, 60) == Decision(drain=("a",))
    assert len(scaling.decide(Demand(1, frozenset("d")), workers, 999).drain) == 2
