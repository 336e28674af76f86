"""`rayrig.sweep` with values for its grid and its trainer."""

import re
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import rayrig
from rayrig.notebooks.progress import progress_in_jupyter
from rayrig.sweeps import launch
from rayrig.sweeps.request import plan_grid
from tests.sheets import write, write_small_trace

VALUES = ["1..3", "a | b", "007", "1,5", "true", "=A1", "#N/A", " x ", "", "Total", "# x", "x"]
VALUES += ['"q"', "e\u0301\u200b", "1-Mar", "None", None, 1, 1.0, True, 0.1 + 0.2, 2**63]


class PlannedError(Exception):
    pass


@pytest.fixture
def planned(project, monkeypatch):
    def stop(request, *_):
        raise PlannedError(plan_grid(request), request)

    def plan(grid, **options):
        with pytest.raises(PlannedError) as stopped:
            rayrig.sweep(grid, **{"trainer": "train.py", **options})
        return stopped.value.args

    write(project / "train.py", "def train(params): ...")
    monkeypatch.setattr(launch, "run_sweep", stop)
    return plan


@pytest.fixture
def params(planned):
    return lambda grid, **options: [each.params for each in planned(grid, **options)[0].trials]


@pytest.mark.parametrize("grid", [{"x": VALUES}, [{"x": value} for value in VALUES]])
def test_values_arrive_exactly_as_given(params, grid):
    assert repr(params(grid)) == repr([{"x": value} for value in VALUES])


def test_a_dict_of_lists_gives_every_combination(params):
    found = params({"a": np.array([1, 2]), "b": range(2), "c": "text"})
    assert repr(found) == repr([{"a": a, "b": b, "c": "text"} for a in (1, 2) for b in (0, 1)])


def test_a_dataframe_keeps_each_columns_type_and_leaves_gaps_out(params):
    frame = pd.DataFrame({"n": [1, 2], "lr": [1.0, np.nan], "on": [True, False], "s": [None, "1"]})
    expected = [{"n": 1, "lr": 1.0, "on": True}, {"n": 2, "on": False, "s": "1"}]
    assert repr(params(frame)) == repr(expected)


def test_repeats_resources_and_files_work_as_in_a_sheet(planned, project):
    write(project / "ignored/a.txt", "")
    write(project / ".gitignore", "ignored")
    plan, _ = planned([{"data": Path("ignored/a.txt"), "repeats": 2.0, "memory": "1 GB"}])
    assert [(each.seed, each.needs.memory) for each in plan.trials] == [(0, 2**30), (1, 2**30)]
    assert "ignored/a.txt" in plan.files


def test_the_built_in_trainer_takes_values_too(params, project):
    write_small_trace(project / "trace.csv")
    found = params({"dataset": "trace.csv", "model": ["lstm", "gru"], "lr": None}, trainer=None)
    assert [each["model"] for each in found] == ["lstm", "gru"]


def test_arguments_win_over_the_settings_file(planned, project):
    write(project / "rayrig.toml", 'command = "true"\nretries = 7\nslots = 2\ninventory = "n.yml"')
    _, request = planned({"x": 1}, retries=3, inventory=None, sample=np.int64(1))
    assert (request.retries, request.slots, request.inventory) == (3, 2, None)


@pytest.mark.parametrize(
    ("grid", "options", "problem"),
    [
        (5, {}, "The argument grid must be text or a path or a DataFrame or a dict or a list, not"),
        ([1, 2], {}, "The argument grid has an item that must be a dict, not a whole number."),
        ([], {}, "The grid is empty."),
        ({"x": []}, {}, "The grid's 'x' has no values."),
        ([{"x": [1, 2]}], {}, "For several values, make the grid a dict of lists."),
        ({"x": [(1, 2)]}, {}, "The grid's 'x' has a tuple"),
        (pd.DataFrame([[1]]), {}, "The grid has a column named 0."),
        ({"x": 1, "gpus": -1}, {"trainer": "train.py"}, "grid, cell B2: gpus must be"),
        ({"x": 1}, {"trainer": 5}, "The argument trainer must be text or a path or a function"),
        ({"x": 1}, {"slots": "2"}, "The argument slots must be a whole number, not text."),
        ({"x": 1}, {"retries": None}, "The argument retries must be a whole number, not None."),
        ({"x": 1}, {"asha": "no"}, "The argument asha must be true or false, not text."),
        ({"x": 1}, {"on_progress": True}, "The argument on_progress must be a function"),
    ],
)
@pytest.mark.usefixtures("planned")
def test_a_wrong_argument_is_an_input_error(grid, options, problem):
    with pytest.raises(rayrig.InputError, match=re.escape(problem)):
        rayrig.sweep(grid, **options)


def test_progress_is_one_display_that_is_updated(monkeypatch):
    shown = []
    handle = SimpleNamespace(
        display=lambda forms, raw: shown.append(("new", forms["text/plain"])),
        update=lambda forms, raw: shown.append(("update", forms["text/plain"])),
    )
    shell = SimpleNamespace(kernel=object())
    monkeypatch.setitem(sys.modules, "IPython", SimpleNamespace(get_ipython=lambda: shell))
    display = SimpleNamespace(DisplayHandle=lambda: handle)
    monkeypatch.setitem(sys.modules, "IPython.display", display)
    show = progress_in_jupyter()
    for done in (0, 0, 1):
        show(rayrig.Progress(done, 0, 0, 1 - done, 0, None, None))
    assert shown == [("new", "0 done, 1 running, 0 failed"), ("update", "1 done, 0 failed")]


@pytest.mark.ray
def test_a_detached_sweep_of_a_function_gives_its_results_later(project):
    scale = 10

    def train(params):
        return {"score": scale * (params["depth"] or 0), "got": repr(params["text"])}

    grid = {"depth": [None, 2], "text": "1..3"}
    started = rayrig.sweep(grid, trainer=train, detach=True)
    assert started.attrs["folder"] == str(project / "runs/train")
    assert "done" not in set(started["status"])
    table = rayrig.attach(started.attrs["folder"])
    assert table[["score", "got"]].values.tolist() == [[0, "'1..3'"], [20, "'1..3'"]]
    assert rayrig.sweep(grid, trainer=train)["started"].tolist() == table["started"].tolist()
    sheet = pd.read_excel(project / "runs/train/results.xlsx", engine="openpyxl")
    assert sheet["depth"][0] == "None | 2"
