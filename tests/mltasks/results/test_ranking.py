import subprocess
import sys
from dataclasses import replace
from math import nan

import pytest

from mltasks.engine.policy.search import Search
from mltasks.goal import Goal
from mltasks.plan import Trial
from mltasks.record import Attempt
from mltasks.results.ranking import Ranking, combinations_of
from tests.sheets import plan_of, write, write_small_trace

LOSS = Goal.parse("loss")


def ranking(**repeats):
    """A repeat is its loss, an ending, both of them, or None while it is pending."""
    trials, attempts = [], []
    for name, results in repeats.items():
        for seed, result in enumerate(results):
            trials.append(Trial(f"{name}{seed}", 2, {"x": name}, seed))
            result = ("done", result) if isinstance(result, int | float) else result
            ending, *loss = (result,) if isinstance(result, str | None) else result
            metrics = {"loss": loss[0]} if loss else {}
            attempts.append(Attempt(f"{name}{seed}", 1, "n", 0, 1, 0, 1, ending, None, metrics))
    return [(r.rank, r.best.id, r.incomplete) for r in Ranking(trials, LOSS, attempts)]


@pytest.mark.parametrize("fault", [nan, "failed", "done", ("failed", 0), ("stopped", nan)])
@pytest.mark.parametrize("delay", [None, "lost", ("stopped", 0)])
def test_complete_comes_before_unfinished_and_that_before_failed(fault, delay):
    assert ranking(a=[1, fault], b=[delay, 2], c=[4, 3], d=[fault, delay]) == [
        (1, "c1", None),
        (2, "b1", "1 of 2"),
        (3, "a0", "1 of 2"),
    ]


def test_equal_means_share_a_rank_in_the_plans_order_unless_one_is_incomplete():
    found = ranking(a=[7, None], b=[7, 7, 7], c=[1, 10, 10], d=[7], e=[1.7e308, 1.6e308])
    assert [place[:2] for place in found] == [(1, "b0"), (1, "c0"), (1, "d0"), (4, "e1"), (5, "a0")]


@pytest.mark.parametrize(
    ("grid", "rows"),
    [
        ("lr,seed,notes\n1,0,a\n2,0,\n1,1,b\n", [[2, 4], [3]]),
        ("lr,Seed\n1,0..1\n1,1..2\n", [[2, 2, 3]]),
        ("name,lr,repeats\na,1,1\nb,1,2\nc,2,1\n", [[2, 3], [4]]),
        ("name,lr,seed\nfirst,1,0\nsecond,1,1\n", [[2, 3]]),
        ("lr,cpus,seed\n1,1,0\n1,2,1\n", [[2], [3]]),
    ],
)
def test_rows_that_differ_only_in_seed_are_one_combination(tmp_path, grid, rows):
    trainer = f"{write(tmp_path / 'train.py', 'def train(params): ...')}:train"
    plan = plan_of(write(tmp_path / "grid.csv", grid), trainer=trainer)
    assert [[t.row for t in each] for each in combinations_of(plan.trials, plan.labels)] == rows


def test_a_name_that_the_code_reads_is_a_parameter(tmp_path):
    code = write(tmp_path / "train.py", "def train(params): params['name']")
    grid = write(tmp_path / "grid.csv", "name,seed\nresnet,0\nvgg,1\n")
    plan = plan_of(grid, trainer=f"{code}:train")
    assert len(combinations_of(plan.trials, plan.labels)) == 2


def test_a_label_keeps_no_rows_of_the_built_in_trainer_apart(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    write_small_trace(tmp_path / "t.csv")
    grid = write(tmp_path / "grid.csv", "Probe,DS,seed\n1,t.csv,0\n2,t.csv,1\n")
    plan = plan_of(grid)
    assert [len(each) for each in combinations_of(plan.trials, plan.labels)] == [2]


def test_copies_of_a_trial_are_not_its_repeats():
    trials = [Trial(f"t{seed}", 2, {}, seed) for seed in (0, 1)]
    copies = [replace(trial, id=f"{trial.id} again") for trial in trials]
    assert combinations_of(trials + copies) == [trials, copies]


def test_search_runs_whole_combinations_and_is_not_drawn_to_a_lucky_seed():
    trials = [Trial(f"{x}/{s}", 2, {"x": x, "seed": s}, s) for x in range(200) for s in range(3)]
    search, tried = Search(trials, LOSS), []
    search.exclude(1)  # As when a sweep is resumed.
    for _ in range(2 + 3 * 30):
        tried.append(trial := trials[index := search.propose()])
        x = trial.params["x"]
        loss = abs(x - 150) if x >= 100 else nan if trial.seed else -1
        search.observe(index, {"loss": loss})
    xs = [trial.params["x"] for trial in tried]
    assert [trial.id for trial in tried[:2]] == ["0/0", "0/2"]
    assert xs[2::3] == xs[3::3] == xs[4::3]
    assert sum(x >= 100 for x in xs[-45:]) >= 36


def test_a_node_ranks_without_the_planner_or_the_result_files():
    code = "import sys, mltasks.engine.steps.outputs; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "mltasks.results.ranking" in modules
    assert not {"mltasks.planning", "mltasks.results.table", "openpyxl", "pandas"} & set(modules)
