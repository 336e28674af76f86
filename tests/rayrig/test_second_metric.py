"""`--metric` given twice: the first ranks, and the second is weighed against it."""

import random

import pytest

import rayrig
from mltasks.engine.entries import JobState
from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job, Rules
from mltasks.engine.journal import Journal
from mltasks.goal import Goal, parse_goals
from mltasks.record import Attempt
from mltasks.results.trade_off import pareto_front
from rayrig.sweeps.request import Request, new_job, resumed_job
from rayrig.sweeps.rerank import rerank
from rayrig.sweeps.restart import obstacles
from rayrig.sweeps.settings_file import settings_for
from tests import command_line
from tests.rayrig.exports.sweeps import write_sweep
from tests.sheets import plan_of, write
from tests.sweeping import read_results

# Loss, latency and seconds. "lucky" beats all the others, but only one of its seeds has a loss.
MODELS = {"big": (0.1, 9, 4), "slow": (0.3, 9, 1), "small": (0.2, 2, 8), "lucky": (0.01, 1, 1)}
MODELS["diverged"] = (1.7e94, 0.1, 0.1)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture
def grid(tmp_path):
    write(tmp_path / "code/train.py", "def train(params): ...")
    return write(tmp_path / "code/g.csv", f"model,repeats\n{' | '.join(MODELS)},2\n")


@pytest.fixture
def out(tmp_path, grid):
    plan = plan_of(grid, trainer=f"{grid.parent}/train.py:train")
    (folder := tmp_path / "run").mkdir()
    with Journal(SweepFolder(folder), create=True) as journal:
        journal.write(Job("job", 0, plan, Rules()), JobState(ending="complete"))
        for trial in plan.trials:
            loss, latency, seconds = MODELS[trial.params["model"]]
            is_lost = trial.params["model"] == "lucky" and trial.seed
            metrics = {"loss": float("nan") if is_lost else loss, "latency": latency}
            journal.write(Attempt(trial.id, 1, "n", 0, 1, 1, 1 + seconds, "done", None, metrics))
    return folder


def marked(rows):
    return {row["model"] for row in rows if str(row["pareto_front"]) == "True"}


def test_the_front_is_printed_marked_in_the_results_and_kept(out):
    shown = command_line.rayrig("report", out, "--metric", "loss", "--metric", "latency").stdout
    assert (
        "Pareto front of loss and latency (lower is better):\n"
        "  loss 0.1, latency 9: big\n  loss 0.2, latency 2: small\nCost"
    ) in shown
    assert marked(read_results(out)) == {"big", "small"}
    front = command_line.rayrig_json("report", out)["pareto_front"]
    assert [each["values"] for each in front] == [
        {"loss": 0.1, "latency": 9},
        {"loss": 0.2, "latency": 2},
    ]


def test_python_takes_a_list_and_time_as_the_second(out):
    table = rayrig.results(out, metric=["loss", "seconds"])
    assert marked(table.to_dict("records")) == {"big", "slow"}
    assert "pareto_front" not in rayrig.results(out, metric="loss")
    with pytest.raises(rayrig.InputError, match=r'"latancy".*Choose one of: loss, latency'):
        rayrig.results(out, metric=["loss", "latancy:min"])


@pytest.mark.parametrize(
    ("given", "goals"),
    [
        ("loss", ["loss:min", "None"]),
        ([], ["None", "None"]),
        (["loss", "loss:min"], ["loss:min", "None"]),
        (["aim", "f1"], ["aim:max", "f1:max"]),
        (["f1", "size:min"], ["f1:max", "size:min"]),
        (["f1", "peak_memory_mb"], ["f1:max", "peak_memory_mb:min"]),
    ],
)
def test_the_first_metric_ranks(given, goals):
    assert list(map(str, parse_goals(given))) == goals


@pytest.mark.parametrize(
    ("metrics", "problem"),
    [
        ('["loss", "size"]', "Write size:min or size:max"),
        ('["loss", "loss:max"]', "both directions"),
        ('["loss", "f1", "seconds"]', "names 3 metrics"),
    ],
)
def test_a_settings_file_is_told_what_is_wrong_with_its_metrics(grid, metrics, problem):
    write(grid.parent / "rayrig.toml", f"metric = {metrics}")
    with pytest.raises(rayrig.InputError, match=rf"rayrig\.toml: metric .*{problem}"):
        settings_for("sweep", {"grid": grid}, ["metric"])


def job_of(grid, metric, **how):
    return new_job(Request(grid, out=grid.parent.parent / "new", metric=metric, **how))


def test_another_second_metric_changes_no_trial_and_needs_no_new_start(grid):
    trainer = f"{grid.parent}/train.py:train"
    before = job_of(grid, "loss", trainer=trainer, asha=True)
    after = job_of(grid, ["loss", "latency"], trainer=trainer, asha=True)
    assert after.rules.second_goal == Goal("latency", "min")
    assert (after.plan.trials, obstacles(before, after)) == (before.plan.trials, [])


def test_a_command_is_searched_for_the_second_metric_unless_rayrig_measures_it(grid, monkeypatch):
    monkeypatch.chdir(grid.parent)
    alone, printed, timed = (
        job_of(grid, ["loss", *second], command="python train.py {args}")
        for second in ([], ["test error"], ["seconds"])
    )
    assert list(printed.rules.sought(printed.plan.trainer)) == ["loss", "test error"]
    assert (obstacles(alone, printed), obstacles(alone, timed)) == (["--metric"], [])


def test_a_resumed_folder_keeps_both_until_it_is_given_a_metric(out, monkeypatch):
    monkeypatch.setattr("rayrig.sweeps.request.check_inputs", lambda *_: None)
    with Journal(folder := SweepFolder(out)) as journal:
        rules = Request(out, metric=["loss", "latency"]).rules()
        journal.write(Job("job", 0, journal.job().plan, rules))
    assert resumed_job(Request(out), folder).rules.second_goal == Goal("latency", "min")
    assert resumed_job(Request(out, metric="latency"), folder).rules.second_goal is None


@pytest.mark.parametrize("directions", [(a, b) for a in ("min", "max") for b in ("min", "max")])
def test_the_front_is_what_nothing_dominates(directions):
    draw, signs = random.Random(0).randrange, [1 if way == "min" else -1 for way in directions]

    def dominates(one, other):
        return one != other and all(
            s * a <= s * b for s, a, b in zip(signs, one, other, strict=True)
        )

    for count in range(40):
        pairs = [(draw(6), draw(6)) for _ in range(count)]
        expected = {pair for pair in pairs if not any(dominates(other, pair) for other in pairs)}
        assert pareto_front(pairs, *directions) == expected


def test_a_bare_name_keeps_the_direction_that_the_sweep_was_given(tmp_path, caplog):
    """Adding a second metric means naming the first again, and that must not turn it over."""
    first, second = (
        write_sweep(tmp_path / name, [({"n": 1}, [low]), ({"n": 2}, [9])], "gap:min")
        for name, low in (("a", 2), ("b", 1))
    )
    both = ["gap", "seconds"]

    assert list(rayrig.results(first, metric=both)["ranking"]) == [1, 2]
    assert "ranked by gap (lower is better)" in rayrig.export(first, "markdown", metric=both)
    compared = command_line.rayrig(
        "compare", first, second, "--metric", "gap", "--out", tmp_path / "c.html"
    )
    assert "lower is better" in compared.stdout
    assert rerank(first, both).record.goal == Goal("gap", "min")
    assert "No direction was given" not in caplog.text
