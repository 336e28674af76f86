"""No finished trial is lost or run again. The trials keep their own ledger to prove it."""

import os
import signal
import sqlite3
from collections import Counter
from contextlib import closing

import psutil
import pytest

from tests.command_line import rayrig
from tests.lab.nodes import wait_until
from tests.sweeping import Project, is_running

pytestmark = pytest.mark.ray

TRAINER = """
    import os, pathlib, time

    def train(params, trial):
        shared = pathlib.Path(os.environ["TEST_FOLDER"])
        resumed = trial.checkpoint.exists() and trial.checkpoint.read_text()
        with open(shared / "ledger", "a") as ledger:
            print(params["x"], os.getpid(), file=ledger)
        if params["x"] == "waits":
            trial.checkpoint.write_text("half way")
            while not (shared / "go").exists():
                time.sleep(0.05)
        if params["x"] == "flaky" and not (shared / "go").exists():
            raise RuntimeError("not yet")
        return {"score": 1, "resumed": resumed, "importer": os.getppid()}
"""


@pytest.fixture
def make_project(tmp_path, monkeypatch):
    monkeypatch.setenv("TEST_FOLDER", str(tmp_path))
    (tmp_path / "ledger").touch()
    return lambda *names: Project(tmp_path, TRAINER, [{"x": x} for x in names], "--slots", 2)


def ledger(project):
    return [line.split() for line in (project.out.parent / "ledger").read_text().splitlines()]


def runs(project):
    return Counter(name for name, _ in ledger(project))


def statuses(project):
    if not (project.out / "results.csv").exists():
        return {}
    return {result["x"]: result["status"] for result in project.results()}


def half_done(project):
    """Everything but the waiting trial is in results.csv, and that one's checkpoint is saved."""
    saved = list(project.out.glob(".rayrig/checkpoints/[!.]*"))
    return saved and statuses(project) == {"waits": "running", "a": "done", "b": "done"}


def let_go(project):
    (project.out.parent / "go").touch()


def test_only_what_is_missing_runs(make_project):
    project = make_project("a", "b", "flaky", "a")
    project.sweep(status=1)
    assert runs(project) == {"a": 1, "b": 1, "flaky": 1}
    assert len(project.results()) == 4

    let_go(project)
    project.set_rows([{"x": x} for x in ("flaky", "b", "a")])
    assert "already has its result" in project.sweep(status=1).stderr
    assert list(statuses(project)) == ["flaky", "b", "a"]

    project.set_rows([{"x": x} for x in ("flaky", "b", "c")])
    project.sweep("--retry-failed")
    assert runs(project) == {"a": 1, "b": 1, "c": 1, "flaky": 2}
    assert [result["attempts"] for result in project.results()] == ["2", "1", "1"]


def test_the_sweep_outlives_its_launcher_and_its_scheduler(make_project):
    project = make_project("waits", "a", "b")
    with project.launcher() as launcher:
        wait_until(lambda: half_done(project))
        assert "Another rayrig is running" in project.sweep(status=2).stderr
        os.killpg(launcher.pid, signal.SIGKILL)

        (scheduler,) = (
            process
            for process in psutil.process_iter(["cmdline"])
            if (process.info["cmdline"] or [])[-3:] == ["schedule", str(project.out), "embedded"]
        )
        first_pid = dict(ledger(project))["waits"]
        scheduler.kill()
        wait_until(lambda: runs(project)["waits"] == 2 and not is_running(first_pid))

        let_go(project)
        rayrig("attach", project.out)
    assert runs(project) == {"waits": 2, "a": 1, "b": 1}
    assert set(statuses(project).values()) == {"done"}
    assert project.results()[0]["resumed"] == "half way"


@pytest.mark.parametrize("how", ["ctrl-c", pytest.param("stop", marks=pytest.mark.long)])
def test_a_slot_is_refilled_beside_a_long_trial_and_a_stop_keeps_what_is_done(make_project, how):
    project = make_project("waits", *"abcdefgh")
    with project.launcher() as launcher:
        wait_until(lambda: Counter(statuses(project).values()) == {"done": 8, "running": 1})
        wait_until(lambda: runs(project)["waits"])
        if how == "stop":
            rayrig("stop", project.out)
        else:
            os.killpg(launcher.pid, signal.SIGINT)
        assert launcher.wait() == 1
        assert statuses(project) == {"waits": "pending"} | dict.fromkeys("abcdefgh", "done")
        assert (project.out / "report.html").exists()
        wait_until(lambda: not any(is_running(pid) for _, pid in ledger(project)))
    assert len({each["importer"] for each in project.results()[1:]}) <= 2, "one import a slot"

    with closing(sqlite3.connect(project.out / "journal.sqlite")) as journal:
        journal.execute("PRAGMA user_version = 99")
    assert "Upgrade rayrig" in rayrig("report", project.out, status=2).stderr


def test_a_resume_keeps_ashas_rungs_and_tells_of_other_packages(tmp_path, monkeypatch):
    def install(version):
        (folder := tmp_path / version / f"plotter-{version}.dist-info").mkdir(parents=True)
        (folder / "METADATA").write_text(f"Name: plotter\nVersion: {version}\n")
        monkeypatch.setenv("PYTHONPATH", str(folder.parent))

    trainer = "def train(p, trial):\n    trial.report(1, loss=p['x'])\n    return {'loss': p['x']}"
    project = Project(tmp_path, trainer, [{"x": 1}], "--asha")
    install("1.0")
    assert "packages differ" not in project.sweep().stderr
    install("2.0")
    project.set_rows([{"x": 1}, {"x": 2}])
    assert "from last time: plotter 1.0 to 2.0." in project.sweep().stderr
    first, second = project.results()
    assert (first["attempts"], first["status"], second["status"]) == ("1", "done", "stopped")
    assert first["packages"] != second["packages"]
