import subprocess

import pandas as pd
import pytest

import rayrig as api
from tests.command_line import RAYRIG, rayrig, rayrig_json
from tests.lab.nodes import wait_until
from tests.sweeping import Project, moment, read_results

TRAINER = """
    import os, time

    def train(params):
        with open(params["ledger"], "a") as ledger:
            print(params["n"], file=ledger)
        time.sleep(params["pause"])
        return {"score": 1 / params["n"], "threads": os.environ["OMP_NUM_THREADS"]}
"""


def project_of(tmp_path, numbers="1..4", pause=0.5, **columns):
    row = {"n": numbers, "pause": pause, "ledger": tmp_path / "ledger", **columns}
    return Project(tmp_path, TRAINER, [row])


def arguments(project, *options):
    return ["scale", *project.arguments(*options)[1:]]


def starts(tmp_path):
    return len((tmp_path / "ledger").read_text().split())


def most_at_once(results):
    spans = [(moment(result, "started"), moment(result, "finished")) for result in results]
    return max(sum(began <= time < ended for began, ended in spans) for time, _ in spans)


@pytest.mark.long
def test_each_size_does_all_the_work_afresh_and_only_once(tmp_path):
    project = project_of(tmp_path)
    command = arguments(project, "--workers", "1,2", "--repeats", 1)

    runs = rayrig_json(*command)["runs"]

    assert [(run["workers"], run["trials"], run["best"]) for run in runs] == [(1, 4, 1), (2, 4, 1)]
    assert starts(tmp_path) == 2 + 4 + 4  # The warm-up has a trial for each worker.
    for run in runs:
        results = read_results(project.out / run["run"])
        assert most_at_once(results) <= run["workers"]
        assert {result["threads"] for result in results} == {"1"}
        assert 2 / run["workers"] <= run["compute_seconds"] <= run["seconds"] < run["total_seconds"]
    table = (project.out / "scaling.csv").read_text()
    assert "2 slots" in rayrig(*command).stdout
    (project.out / "scaling.csv").unlink()
    rayrig("report", project.out)
    assert ((project.out / "scaling.csv").read_text(), starts(tmp_path)) == (table, 10)


@pytest.mark.long
def test_the_smallest_study_gives_a_table_and_a_report(tmp_path):
    project = project_of(tmp_path, "1..3", pause=0)
    rayrig(*arguments(project, "--workers", 2, "--repeats", 1))
    table = pd.read_csv(project.out / "scaling.csv")
    assert table[["workers", "speedup", "trials"]].values.tolist() == [[2, 1, 3]]
    assert "Worker timelines" in (project.out / "report.html").read_text()


@pytest.mark.long
def test_a_study_that_is_killed_keeps_its_runs_and_starts_the_broken_one_anew(tmp_path):
    project = project_of(tmp_path, "1..2", pause=5)
    command = arguments(project, "--workers", 1, "--repeats", 2)
    with subprocess.Popen([RAYRIG, *command]) as launcher:
        wait_until(lambda: (tmp_path / "ledger").exists() and starts(tmp_path) == 1 + 2 + 1)
        launcher.kill()
    before = pd.read_csv(project.out / "scaling.csv")

    rayrig(*command)

    after = pd.read_csv(project.out / "scaling.csv")
    assert (len(before), after["seconds"][0]) == (1, before["seconds"][0])
    assert after["compute_seconds"][1] >= 10
    assert starts(tmp_path) >= 4 + 1 + 2


@pytest.mark.long
def test_a_weak_study_gives_each_worker_the_grid_under_each_policy(tmp_path):
    project = project_of(tmp_path, "1..2", pause=0)
    options = {"trainer": "train.py:train", "out": project.out, "order": ["longest", "waves"]}
    table = api.scale(project.grid, workers=[3], weak=True, repeats=1, **options)
    assert table[["order", "trials"]].values.tolist() == [["longest", 6], ["waves", 6]]
    assert starts(tmp_path) == 3 + 6 + 6


@pytest.mark.long
def test_a_failing_row_ends_the_study_at_the_warm_up(tmp_path):
    project = project_of(tmp_path, "0..3", pause=0)
    errors = rayrig(*arguments(project, "--workers", "1,2"), status=1).stderr
    assert "ZeroDivisionError" in errors
    assert starts(tmp_path) == 2


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({}, {"workers": "0,2"}, '--workers "0,2" is not understood'),
        ({}, {"workers": "two"}, '--workers "two" is not understood'),
        ({}, {"workers": []}, "is not understood"),
        ({}, {"workers": "4000"}, "slots are the most"),
        ({}, {"repeats": 0}, "--repeats is 0"),
        ({}, {"order": "longest,best"}, "Choose longest or waves"),
        ({}, {"slots": 2}, "--slots needs -i"),
        ({}, {"inventory": "nodes.txt"}, "lists only 1"),
        ({}, {"inventory": "cloud.yml"}, "starts only 1, .* `count: 2`"),
        ({}, {"down": True}, "Add -i"),
        ({}, {"out": "s3://lab/study"}, "s3://lab/study: .* cannot be in S3"),
        ({}, {"out": "."}, "holds report.html"),
        ({"node": "node1"}, {}, "row 2: it names a node"),
        ({"alone": "yes"}, {}, "row 2: it runs alone"),
    ],
)
def test_bad_input_starts_nothing(tmp_path, monkeypatch, columns, options, message):
    project = project_of(tmp_path, **columns)
    monkeypatch.chdir(project.code)
    project.write("nodes.txt", "me@127.0.0.1:9\n")
    project.write("cloud.yml", "provider: lab\nlab: lab\nmax: 4\n")
    project.write("report.html", "mine")
    usual = {"workers": "1,2", "trainer": "train.py:train", "out": project.out}
    with pytest.raises(api.InputError, match=message):
        api.scale(project.grid, **usual | options)
    assert not project.out.exists()
