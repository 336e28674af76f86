"""A W&B sweep file gives the trials that W&B would run, or is refused by name."""

import math
import statistics

import pytest
import yaml

from mltasks.placeholders import command_line
from rayrig.sweeps.request import Request, new_job
from tests.sheets import ids_of, params_of, plan_of, problems_of, write

GRID = "lr:\n    values: [0.1, 1e-2]\n  width:\n    values: [32, 64]"


@pytest.fixture
def sweep(project):
    def written(parameters=GRID, method="grid", more=""):
        text = f"program: train.py\nmethod: {method}\nparameters:\n  {parameters}\n{more}"
        return write(project / "sweep.yaml", text)

    return written


def first_line(path, **options):
    plan = plan_of(path, **options)
    return command_line(plan.trainer.target, plan.trials[0].params)


def test_a_grid_gives_every_combination_to_its_program_or_to_a_trainer(sweep):
    combinations = [{"lr": lr, "width": width} for lr in (0.1, 0.01) for width in (32, 64)]
    assert params_of(sweep()) == params_of(sweep(), trainer="train.py:train") == combinations
    assert first_line(sweep()) == ["python", "train.py", "--lr=0.1", "--width=32"]
    assert first_line(sweep(), command="fit {overrides}") == ["fit", "lr=0.1", "width=32"]


def test_values_keep_their_types_and_no_name_is_taken_for_rayrigs_own(sweep):
    values = {"name": "a | b", "memory": 1.0, "repeats": "1e3", "sizes": [8, 1e-5], "cap": None}
    specs = "\n  ".join(f"{name}: {{value: {value!r}}}" for name, value in values.items())
    assert first_line(sweep(specs.replace("None", "null")))[2:] == [
        "--name=a | b", "--memory=1.0", "--repeats=1e3", "--sizes=[8, 1e-05]", "--cap=None",
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("macro", "arguments"),
    [
        ("args", ["--a=True", "--b=False", "--c=1"]),
        ("args_no_equals", ["--a", "True", "--b", "False", "--c", "1"]),
        ("args_no_hyphens", ["a=True", "b=False", "c=1"]),
        ("args_no_boolean_flags", ["--a", "--c=1"]),
        ("args_append_hydra", ["+a=True", "+b=False", "+c=1"]),
        ("args_override_hydra", ["++a=True", "++b=False", "++c=1"]),
        ("args_json", ['{"a": true, "b": false, "c": 1}']),
    ],
)
def test_the_macros_give_what_wandbs_agent_gives(sweep, macro, arguments):
    words = ["${env}", "${interpreter}", "${program}", "x {c} > y", 5, f"${{{macro}}}"]
    specs = "a: {value: true}\n  b: {value: false}\n  c: {value: 1}"
    line = first_line(sweep(specs, more=yaml.dump({"command": words})))
    assert line == ["python", "train.py", "x {c} > y", "5", *arguments]


@pytest.mark.parametrize(
    ("spec", "method", "values"),
    [
        ("{min: 1, max: 3}", "grid", [1, 2, 3]),
        ("{distribution: q_uniform, min: 0.1, max: 0.4, q: 0.1}", "grid", [0.1, 0.2, 0.3]),
        ("{distribution: q_uniform, min: 10, max: 32, q: 8}", "random", [8, 16, 24, 32]),
    ],
)
def test_a_range_of_steps_runs_whole(sweep, spec, method, values):
    assert [params["x"] for params in params_of(sweep(f"x: {spec}", method))] == values


@pytest.mark.parametrize(
    ("spec", "median", "low", "high"),
    [
        ("min: 0, max: 1.0", 0.5, 0, 1),
        ("distribution: log_uniform_values, min: 1e-4, max: 1", 0.01, 1e-4, 1),
        ("distribution: log_uniform, min: 0, max: 2", math.e, 1, math.e**2),
        ("distribution: q_log_uniform_values, min: 16, max: 256, q: 8", 64, 16, 256),
        ("distribution: normal, mu: 10, sigma: 2", 10, 0, 20),
        ("distribution: log_normal", 1, 0, 150),
        ("values: [1, 2, 3], probabilities: [0.1, 0, 0.9]", 3, 1, 3),
    ],
)
def test_a_sample_follows_the_distribution(sweep, spec, median, low, high):
    path = sweep(f"x: {{{spec}}}\n  y: {{min: 0.0, max: 1.0}}", "random")
    drawn = [params["x"] for params in params_of(path, sample=1000)]
    assert len(drawn) == 1000
    assert low <= min(drawn) < max(drawn) <= high
    assert statistics.median(drawn) == pytest.approx(median, rel=0.3)


def test_a_larger_sample_keeps_the_trials_of_run_cap(sweep):
    path = sweep("x: {min: 0.0, max: 1.0}", "random", "run_cap: 3")
    assert len(ids_of(path)) == 3
    assert set(ids_of(path)) < set(ids_of(path, sample=5))


@pytest.mark.parametrize(
    ("goal", "option", "ranked"),
    [(", goal: maximize", None, "val/x:max"), ("", None, "val/x:min"), ("", "acc", "acc:max")],
)
def test_the_files_metric_ranks_unless_one_is_given(sweep, goal, option, ranked):
    path = sweep(more=f"metric: {{name: val/x{goal}}}")
    assert str(new_job(Request(path, metric=option)).rules.goal) == ranked


def test_search_and_asha_stand_for_bayes_and_early_terminate(sweep):
    path = sweep("x: {min: 0.0, max: 1.0}", "bayes", "early_terminate: {type: hyperband}")
    job = new_job(Request(path, search=5, asha=True))
    assert job.wanted({}) == 5
    assert len(job.plan.trials) > 1900


@pytest.mark.parametrize(
    ("parts", "said"),
    [
        ({"more": "early_terminate: {type: hyperband}"}, "line 8: early_terminate has no exact"),
        ({"more": "metric: {name: a, target: 1}"}, 'line 8: "target" has no equivalent'),
        ({"more": "metric: {name: a, goal: max}"}, "goal must be minimize or maximize"),
        ({"more": "job: a/b"}, '"job" has no equivalent'),
        ({"more": "command: [python, '${args_json_file}']"}, "${args_json_file} has no equiv"),
        ({"more": "command: [a, '${envvar:HOME}/x', '${args}']"}, "${envvar:HOME} has no equiv"),
        ({"more": "command: [python, train.py]"}, "would get no parameters"),
        ({"method": "bayes"}, "line 2: method: bayes has no exact equivalent"),
        ({"more": "command: [python, fit.py, '${args}']"}, "there is no file fit.py"),
        ({"method": "custom"}, "method must be one of"),
        ({"parameters": "x: {distribution: beta}"}, 'x: the distribution "beta" has no equiv'),
        ({"parameters": "x: {parameters: {y: {value: 1}}}"}, "x: nested parameters have no"),
        ({"parameters": "x: {min: 0.1, max: 1}"}, "x: a grid cannot run all of uniform"),
        ({"parameters": "x: {min: 0.1, max: 1}", "method": "random"}, "--sample N"),
        ({"parameters": "x: {min: 3, max: 1}"}, "min is above max"),
        ({"parameters": "x: {min: a, max: 1}"}, 'min must be a number, not "a"'),
        ({"parameters": "x: {valeus: [1]}"}, 'Did you mean "values"?'),
        ({"parameters": "x: [1, 2]"}, "line 4: x: write `value:`"),
        ({"parameters": "seed: {values: [a]}"}, "line 4: seed: a seed must be a whole number"),
    ],
)
def test_what_has_no_equivalent_is_refused_by_name(sweep, parts, said):
    (problem,) = problems_of(sweep(**parts))
    assert problem.startswith("sweep.yaml, line ")
    assert said in problem


def test_a_flow_is_not_taken_for_a_sweep_file(project):
    assert "rayrig flow" in problems_of(write(project / "flow.yml", "steps: []\n"))[0]
