"""What a release stored opens whole, and upgrading rayrig reruns none of it."""

import csv
import json
import shutil
from contextlib import chdir
from pathlib import Path

import pytest
from openpyxl import load_workbook
from typer.testing import CliRunner

import rayrig as api
from rayrig.cli import build_app
from tests.command_line import rayrig
from tests.released.differences import differences, lost_keys
from tests.released.stored import COMMANDS, NODE_LISTS, RELEASES, Stored
from tests.sweeping import read_results

FINISHED = [name for name in COMMANDS if name != "stopped"]
TABLES = ("results.csv", "results.xlsx", "summary.csv", "steps.csv", "scaling.csv")


@pytest.fixture(params=RELEASES)
def unpack(request, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return lambda name, **options: Stored.unpack(request.param, name, tmp_path, **options)


def printed(folder, *arguments, status=0):
    """Run a command with --json in this process, which saves its imports every time."""
    with chdir(folder):
        result = CliRunner().invoke(
            build_app(), [*map(str, arguments), "--json"], catch_exceptions=False
        )
    assert result.exit_code == status, result.output
    return json.loads(result.stdout)


def tables(run):
    return [path for name in TABLES for path in [*run.glob(name), *run.glob(f"sweeps/*/{name}")]]


def read_table(path):
    if path.suffix == ".xlsx":
        sheets = {sheet.title: list(sheet.values) for sheet in load_workbook(path)}
        sheets.pop("rayrig environment")  # It says where the grid is now.
        return {
            title: [dict(zip(header, row, strict=True)) for row in rows]
            for title, (header, *rows) in sheets.items()
        }
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def outputs(run):
    """A run folder's tables, and the files of its trials and steps."""
    files = filter(lambda path: path.is_file(), [*run.glob("trials/**/*"), *run.glob("steps/**/*")])
    contents = {path: read_table(path) for path in tables(run)}
    contents |= {path: path.read_bytes() for path in files}
    contents |= {path: json.loads(path.read_text()) for path in run.glob("steps/*/best.json")}
    return {str(path.relative_to(run)): content for path, content in contents.items()}


def launches_of_trials(run):
    """When each trial started, also in a flow's sweep and in a study's runs."""
    return {
        str(path.relative_to(run)): [row["started"] for row in read_table(path)]
        for path in run.glob("**/results.csv")
    }


@pytest.mark.parametrize("name", COMMANDS)
def test_report_rebuilds_all_that_the_release_wrote_and_printed(unpack, name):
    stored = unpack(name)
    before = outputs(stored.run)
    for table in tables(stored.run):
        table.unlink()
    document = printed(stored.folder, "report", stored.run)
    assert differences(stored.printed("report"), document) == []
    assert differences(before, outputs(stored.run)) == []
    assert "</html>" in (stored.run / "report.html").read_text()


@pytest.mark.parametrize("moved", [False, True], ids=["in place", "moved"])
@pytest.mark.parametrize("name", FINISHED)
def test_the_same_command_reruns_nothing(unpack, name, moved):
    stored = unpack(name, moved=moved)
    check_that_nothing_reruns(stored, stored.project, stored.command)


@pytest.mark.parametrize("name", ["builtin", "function", "command", "flow"])
def test_a_moved_run_folder_resumes_without_its_project_and_reruns_nothing(unpack, name):
    stored = unpack(name)
    shutil.rmtree(stored.project)
    check_that_nothing_reruns(stored, stored.folder, ["sweep", stored.run])


def check_that_nothing_reruns(stored, folder, command):
    before, started = outputs(stored.run), launches_of_trials(stored.run)
    for step in before.get("steps.csv", []):
        step["status"] = "skipped"
    # The second time finds the folder as this version leaves it.
    for _ in range(2):
        printed(folder, *command, status=stored.status)
        assert launches_of_trials(stored.run) == started
        assert differences(before, outputs(stored.run)) == []


@pytest.mark.parametrize("how", ["folder", pytest.param("grid", marks=pytest.mark.long)])
@pytest.mark.ray
def test_a_stopped_sweep_runs_only_what_it_lacks(unpack, how):
    stored = unpack("stopped")
    finished = [row for row in read_results(stored.run) if row["status"] == "done"]
    assert [row["x"] for row in finished] == ["1", "2", "4"]
    if how == "folder":
        shutil.rmtree(stored.project)
        rayrig("sweep", stored.run)
    else:
        rayrig(*stored.command, cwd=stored.project)
    after = {row["x"]: row for row in read_results(stored.run)}
    assert [after[x]["score"] for x in "1234"] == ["10", "20", "30", "40"]
    for row in finished:
        del row["ranking"]
        assert differences(row, after[row["x"]]) == []


@pytest.mark.long
@pytest.mark.parametrize(
    ("file", "text", "losses", "kept"),
    [
        ("data/far.txt", "2", [0.125, 0.25, 0.25, 0.375, 1.5], 4),
        ("scoring.py", "def error(*_):\n    return 1", [1, 1.125, 1, 1.125, 1], 0),
    ],
)
@pytest.mark.ray
def test_an_edit_made_since_the_release_is_noticed(unpack, file, text, losses, kept):
    stored = unpack("function")
    before = {row["started"] for row in read_results(stored.run) if row["status"] == "done"}
    (stored.project / file).write_text(text)
    rayrig(*stored.command, cwd=stored.project, status=1)
    done = [row for row in read_results(stored.run) if row["status"] == "done"]
    assert [float(row["loss"]) for row in done] == losses
    assert len(before & {row["started"] for row in done}) == kept


@pytest.mark.tensorflow
def test_stored_models_predict_as_they_did(unpack):
    stored = unpack("builtin")
    old = stored.printed("predict")
    for guess in old["next_cells"]:
        guess["probability"] = pytest.approx(guess["probability"], abs=1e-4)
    assert differences(old, printed(stored.project, "predict", stored.run, "trace.csv")) == []
    for row in read_results(stored.run):
        prediction = api.predict(stored.run / "trials" / row["trial"], stored.project / "trace.csv")
        assert prediction.metrics["val_accuracy"] == pytest.approx(float(row["val_accuracy"]))


@pytest.mark.parametrize(
    ("name", "table"),
    [("function", "results.csv"), ("flow", "steps.csv"), ("study", "scaling.csv")],
)
def test_python_reads_the_stored_table(unpack, name, table):
    stored = unpack(name)
    old, new = read_table(stored.run / table), api.results(stored.run)
    assert set(old[0]) <= set(new.columns)
    assert new["seconds"].tolist() == pytest.approx([float(row["seconds"]) for row in old])


@pytest.mark.parametrize("name", ["function", "flow", "study"])
def test_the_command_that_made_a_folder_prints_the_same_keys(unpack, name):
    stored = unpack(name)
    document = printed(stored.project, *stored.command, status=stored.status)
    assert lost_keys(stored.printed(stored.command[0]), document) == []


def test_plan_and_data_read_the_stored_projects_as_they_did(unpack):
    stored = unpack("function")
    old, new = stored.printed("plan"), printed(stored.project, "plan", *COMMANDS["function"][1:])
    assert lost_keys(old, new) == []
    for trial in old["trials"]:
        del trial["trial"]  # Without a run folder, an id stands for nothing that is stored.
    assert differences(old, new) == []

    stored = unpack("builtin")
    assert differences(stored.printed("data"), printed(stored.project, "data", "trace.csv")) == []


def test_stored_traces_are_read_whole(unpack):
    run = unpack("function").run
    for source in ("netdata", "atop"):
        old, new = read_table(run / f"traces/local/{source}.csv"), api.traces(run, source)
        assert set(old[0]) <= set(new.columns)
        assert new["seconds"].tolist() == [float(row["seconds"]) for row in old]


@pytest.mark.parametrize("path", NODE_LISTS)
def test_a_released_node_list_names_the_same_nodes(unpack, path):
    stored = unpack("node-lists")
    document = printed(stored.project, "nodes", "-i", path)
    assert differences(stored.printed(Path(path).name), document) == []
