"""`rayrig try`: one trial in the foreground, with no Ray."""

import json
import os
import shlex
import sys
from pathlib import Path

import pexpect
import pytest

from tests.command_line import RAYRIG, rayrig
from tests.sheets import write_small_trace
from tests.sweeping import Project

TRAINER = """
    import json, os, sys
    from pathlib import Path

    def train(params):
        seen = {path.name: path.read_text() for path in Path().glob("*.txt")}
        Path("data.txt").write_text("overwritten")
        Path("new.txt").write_text("new")
        hidden = 6 * params["x"]
        if params["x"] == 7:
            breakpoint()
        print("training")
        return {"score": 1 / params["x"], "seen": str(seen), "key": os.getenv("API_KEY")}

    if __name__ == "__main__":
        print(json.dumps(train({"x": int(sys.argv[1])})))
"""
FUNCTION = ["--trainer", "train.py:train"]
COMMAND = ["--command", f"{shlex.quote(sys.executable)} train.py {{x}}"]


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    project = Project(tmp_path, TRAINER, [{"x": 2}, {"x": 0}, {"x": 7}, {"x": "4 | 5"}])
    project.write("data.txt", "shipped")
    monkeypatch.chdir(project.code)
    return project


def contents(folder):
    return {path.name: path.read_text() for path in folder.rglob("*")}


def test_each_try_finds_the_project_as_it_is_and_leaves_it_so(project):
    project.write("gone.txt", "")
    before = contents(project.code)
    variables = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    first = rayrig("try", "grid.csv", *FUNCTION, env=variables)
    assert first.stdout.startswith("training\nMetrics: score=0.5, ")
    assert contents(project.code) == before
    imported = {line.rpartition("|")[2].strip() for line in first.stderr.splitlines()}
    assert "rayrig" in imported
    assert imported.isdisjoint({"ray", "numpy", "pandas", "ansible"})

    (project.code / "gone.txt").unlink()
    project.write("train.py", TRAINER.replace("1 / ", "2 / "))
    project.write("rayrig.toml", 'trainer = "train.py:train"\nenv-file = "keys"')
    project.write("keys", "API_KEY=not-a-real-one")
    second = json.loads(rayrig("try", "grid.csv", "--row", 5, "--json").stdout)
    assert second["metrics"] == {
        "score": 0.5,
        "seen": "{'data.txt': 'shipped'}",
        "key": "<API_KEY>",
    }
    assert (second["row"], second["params"], second["status"]) == (5, {"x": 4}, "done")
    assert contents(Path(second["folder"])) == {"data.txt": "overwritten", "new.txt": "new"}


@pytest.mark.parametrize("trainer", [FUNCTION, COMMAND])
def test_a_breakpoint_has_the_terminal(project, trainer):
    with pexpect.spawn(RAYRIG, ["try", "grid.csv", "--row", "4", *trainer], timeout=120) as child:
        for prompt, answer in (("(Pdb) ", "p hidden + 1000"), ("1042", ""), ("(Pdb) ", "c")):
            child.expect_exact(prompt)
            child.send(answer and f"{answer}\n")
        child.expect_exact("Metrics: score=0.14")
        child.expect(pexpect.EOF)
        assert child.wait() == 0


@pytest.mark.parametrize(
    ("code", "shown"),
    [
        ("def train(params): 1 / 0", "Row 2 failed: ZeroDivisionError"),
        ("import os\ndef train(params): os._exit(3)", "process exited with status 3"),
        ("import time\ndef train(params): print('now'); time.sleep(600)", "KeyboardInterrupt"),
    ],
)
def test_an_error_a_crash_or_ctrl_c_gives_status_1(project, code, shown):
    project.write("train.py", code)
    with pexpect.spawn(RAYRIG, ["try", "grid.csv", *FUNCTION], timeout=120) as child:
        if "sleep" in code:
            child.expect_exact("now")
            child.sendintr()
        child.expect_exact(shown)
        child.expect_exact("Files:")
        child.expect(pexpect.EOF)
        assert child.wait() == 1


def test_a_sweep_file_is_tried_with_no_flags_and_its_metric_is_read(project):
    project.write("fit.py", "print('Test loss: 0.25')")
    lines = ["program: fit.py", "method: bayes", "metric: {name: test loss, goal: minimize}"]
    lines += ["early_terminate: {type: hyperband}", "parameters: {lr: {min: 0.1, max: 0.5}}"]
    project.write("sweep.yaml", "\n".join(lines))
    assert "Metrics: test loss=0.25" in rayrig("try", "sweep.yaml").stdout


def test_a_row_that_the_grid_lacks_is_refused(project):
    refusal = rayrig("try", "grid.csv", *FUNCTION, "--row", 9, status=2).stderr
    assert "--row 9 names no row of the grid, which has rows 2 to 5" in refusal


@pytest.mark.long
def test_the_builtin_trainer_is_tried_too(project):
    write_small_trace(project.code / "trace.csv")
    project.set_rows([{"dataset": "trace.csv", "epochs": 1, "units": 8, "embed_dim": 8}])
    tried = json.loads(rayrig("try", "grid.csv", "--json").stdout)
    assert 0 <= tried["metrics"]["val_accuracy"] <= 1
    assert Path(tried["folder"], "curve.csv").exists()


@pytest.mark.long
def test_the_trial_has_its_own_environment(project, monkeypatch):
    monkeypatch.delenv("XDG_CACHE_HOME")  # Or Python would be downloaded for this test alone.
    project.write("requirements.txt", "six==1.15.0")
    project.write("pyproject.toml", "")
    project.write("src/mine/__init__.py", "from six import __version__")
    project.write("train.py", "import mine\ndef train(params): return {'six': mine.__version__}")
    tried = rayrig("try", "grid.csv", *FUNCTION, "--requirements", "requirements.txt")
    assert "Metrics: six=1.15.0" in tried.stdout
