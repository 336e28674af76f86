import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest

import rayrig as api
from rayrig.time_options import parse_deadline, parse_timeout
from tests.command_line import rayrig
from tests.sweeping import Project

LEARNER = """
    import time

    def train(params, trial):
        for epoch in range(1, 10):
            time.sleep(params.get("pause", 0))
            trial.report(epoch, error=params["x"] / epoch)
        return {"error": params["x"] / 9}
"""


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--slots", "0"], "--slots is 0"),
        (["--metric", "loss:up"], "NAME:max or NAME:min"),
        (["--timeout", "soon"], '--timeout "soon" is not a duration'),
        (["--deadline", "2001-01-01T10:00"], "has passed"),
        (["--timeout", "1h30"], "is not a duration"),
        (["--deadline", "1830"], "is not understood"),
        (["--deadline", "25:99"], "is not understood"),
        (["--out", "train.py/run"], "train.py is a file"),
        (["-i", "nowhere.yml"], "nowhere.yml"),
    ],
)
def test_a_bad_option_is_named_and_nothing_starts(tmp_path, options, message):
    project = Project(tmp_path, LEARNER, [{"x": 1}])
    assert message in project.sweep(*options, status=2).stderr
    assert not project.out.exists()


def test_files_that_are_not_ours_are_never_overwritten(tmp_path):
    project = Project(tmp_path, LEARNER, [{"x": 1}])
    project.out.mkdir()
    (project.out / "results.csv").write_text("x\n1\n")
    assert "is not a run folder" in project.sweep(status=2).stderr
    project.grid = project.out / "results.csv"
    assert "overwritten by its own results" in project.sweep(status=2).stderr
    assert project.grid.read_text() == "x\n1\n"


@pytest.mark.parametrize("command", ["attach", "stop", "report"])
def test_a_folder_without_a_sound_journal_is_refused(tmp_path, command):
    said = rayrig(command, tmp_path, status=2).stderr
    assert ("is not a run folder" in said, "If that is lost" in said) == (True, True)
    (tmp_path / "journal.sqlite").write_text("not a database, " * 20)
    assert "is damaged" in rayrig(command, tmp_path, status=2).stderr


@pytest.mark.ray
def test_a_trial_that_fits_no_node_is_refused_before_any_runs(tmp_path):
    project = Project(tmp_path, LEARNER, [{"x": 1, "cpus": 1}, {"x": 2, "cpus": 999}])
    assert "grid.csv, row 3: no node has 999 cpus" in project.sweep(status=2).stderr
    assert not (project.out / "trials").exists()


@pytest.mark.ray
def test_asha_stops_poor_trials_and_search_runs_only_so_many(tmp_path):
    project = Project(tmp_path, LEARNER, [{"x": x} for x in range(1, 41)])
    seen = []
    table = api.sweep(
        project.grid,
        trainer=f"{project.code}/train.py:train",
        out=project.out,
        asha=True,
        search=15,
        on_progress=seen.append,
    )
    assert len(table) == seen[-1].finished == seen[-1].total == 15
    assert set(table["status"]) == {"done", "stopped"}
    assert table.loc[table["x"].idxmin(), "status"] == "done"
    assert seen[-1].best.value == table["x"].min() / 9


@pytest.mark.ray
def test_a_deadline_ends_the_sweep_with_its_outputs(tmp_path):
    project = Project(tmp_path, LEARNER, [{"x": 1, "pause": 600}])
    assert "The deadline has come" in project.sweep("--deadline", "12s", status=1).stderr
    assert [result["status"] for result in project.results()] == ["pending"]


@pytest.mark.parametrize(
    ("text", "seconds"), [("90", 90), ("1.5m", 90), ("1h30m", 5400), ("2 hours", 7200), (0.5, 0.5)]
)
def test_durations(text, seconds):
    assert parse_timeout(text) == seconds


@pytest.mark.parametrize(
    ("text", "hours"), [("2h", 2), ("18:30Z", 6.5), ("9:00Z", 21), ("2030-01-01T15:00+01:00", 2)]
)
def test_a_deadline_is_the_next_such_moment(text, hours):
    now = datetime(2030, 1, 1, 12, tzinfo=UTC)
    assert parse_deadline(text, now) == now + timedelta(hours=hours)


def test_help_imports_nothing_heavy():
    code = "import sys, rayrig.cli; rayrig.cli.build_app(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"ansible", "numpy", "pandas", "paramiko", "ray", "tensorflow"} & set(loaded)
