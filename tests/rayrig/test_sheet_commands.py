import shutil
from pathlib import Path

import pandas as pd
import pytest
from openpyxl import load_workbook

from mltasks.planning.builtin.parameters import NAMES
from tests.command_line import rayrig, rayrig_json
from tests.sheets import plan_of, write

EXAMPLES = Path(__file__).parents[2] / "examples" / "own-code"


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)


def test_the_starter_files_work_as_they_are(tmp_path):
    rayrig("init")
    planned = rayrig("plan", "grid.xlsx")
    assert "10 trials from 4 rows" in planned.stdout
    assert planned.stderr == ""
    nodes = rayrig_json("nodes", "-i", "inventory.yml")["nodes"]
    assert [node["role"] for node in nodes] == ["head", "worker"]

    workbook = load_workbook(tmp_path / "grid.xlsx")
    assert all(header.comment for header in workbook["Tests"][5])
    assert any(
        "pointer" in rule.formula1 for rule in workbook["Tests"].data_validations.dataValidation
    )
    assert set(NAMES) <= {cell.value for cell in workbook["Columns"]["A"]}


def test_init_overwrites_nothing(tmp_path):
    write(tmp_path / "new/grid.xlsx", "mine")
    assert "left as it is" in rayrig("init", "new").stderr
    assert (tmp_path / "new/grid.xlsx").read_text() == "mine"
    assert (tmp_path / "new/inventory.yml").exists()


def test_plan_prints_trials_as_json_and_refuses_with_status_2(tmp_path):
    write(tmp_path / "grid.csv", "Title\n\nLearning Rate;x\n0,1 | 0,2;a\n")
    trials = rayrig_json("plan", "grid.csv", "--command", "echo {learning_rate} {x}")["trials"]
    assert [(trial["row"], trial["params"]) for trial in trials] == [
        (4, {"Learning Rate": rate, "x": "a"}) for rate in (0.1, 0.2)
    ]
    assert 'row 3: there is no "dataset" column' in rayrig("plan", "grid.csv", status=2).stderr


def test_plan_shows_booleans_numbers_and_text_apart(tmp_path):
    write(tmp_path / "grid.csv", "x;y\nTRUE;1\nyes;TRUE\n007;1\n7;1\n")
    lines = rayrig("plan", "grid.csv", "--command", "echo {x} {y}").stdout.splitlines()
    shown = [line.split()[2:] for line in lines[1:5]]
    assert shown == [["true", "1"], ["yes", "true"], ['"007"', "1"], ["7", "1"]]


def test_data_takes_columns_by_number_and_a_separator(tmp_path):
    write(tmp_path / "trace.txt", "".join(f"{i % 2}/{i}/{i % 3}\n" for i in range(20)))
    options = ["--user", 1, "--time", 2, "--cell", 3, "--separator", "/"]
    summary = rayrig_json("data", "trace.txt", *options)
    assert [summary[key] for key in ("rows", "users", "cells")] == [20, 2, 3]


def test_data_scores_the_baselines_on_the_validation_windows(tmp_path):
    # Nine rows train, in which b follows a once. Then a stays, which online Markov soon learns.
    write(tmp_path / "trace.csv", "tower name\n" + "\n".join("ccccccbabaaaa"))
    summary = rayrig_json("data", "trace.csv", "--cell", "Tower Name")
    assert [summary[key] for key in ("rows", "users", "cells", "windows")] == [13, 1, 3, 4]
    assert summary["baselines"] == pytest.approx(
        {"repeat_last": 3 / 4, "markov": 1 / 4, "markov_online": 2 / 4}
    )


@pytest.mark.parametrize(
    ("name", "options", "trials", "shipped"),
    [
        ("keras", {"trainer": "train.py:train"}, 6, {"train.py", "spirals.py"}),
        ("scikit-learn", {"trainer": "train.py:train"}, 14, {"train.py"}),
        ("shell", {"command": "sh compress.sh {level} {lines}"}, 5, {"compress.sh"}),
    ],
)
def test_each_example_plans_without_a_notice(tmp_path, monkeypatch, name, options, trials, shipped):
    # Inside a repository, its lock file would be shipped too.
    monkeypatch.chdir(shutil.copytree(EXAMPLES / name, tmp_path / name))
    plan = plan_of(Path("grid.csv"), **options)
    assert (len(plan.trials), set(plan.files), plan.notices) == (trials, shipped, ())


@pytest.mark.parametrize(
    ("name", "arguments", "metric", "good"),
    [
        ("shell", ["--command", "sh compress.sh {level} {lines}"], "bytes", 1000),
        pytest.param(
            "keras", ["--trainer", "train.py:train"], "val_accuracy", 0.9, marks=pytest.mark.long
        ),
        pytest.param(
            "scikit-learn", ["--trainer", "train.py:train"], "accuracy", 0.9, marks=pytest.mark.long
        ),
    ],
)
@pytest.mark.ray
def test_each_example_runs(tmp_path, name, arguments, metric, good):
    folder = shutil.copytree(EXAMPLES / name, tmp_path / name)
    rayrig("sweep", "grid.csv", *arguments, "--out", "out", cwd=folder)
    results = pd.read_excel(folder / "out/results.xlsx", "rayrig trials", engine="openpyxl")
    assert set(results.status) == {"done"}
    assert results[metric].max() > good
