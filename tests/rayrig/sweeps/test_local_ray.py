"""The Ray that a sweep without `-i` starts for itself."""

import re
import signal
import subprocess

import pytest

import rayrig
from mltasks.engine.folder import SweepFolder
from mltasks.engine.journal import Journal
from mltasks.engine.supervisor import wait_until_gone
from rayrig.backends.local import LocalBackend
from tests.command_line import RAYRIG
from tests.lab.nodes import wait_until
from tests.sweeping import Project, is_running

pytestmark = pytest.mark.ray

LISTS_RAY = """
    import contextlib
    import psutil

    def train(params):
        raylet = next(each for each in psutil.Process().parents() if each.name() == "raylet")
        for process in raylet.parent().children(recursive=True):
            with contextlib.suppress(psutil.Error):
                print(process.pid, *" ".join(process.cmdline()[:3]).split())
        return {"score": 1}
"""
KILLS_THE_RAYLET_ONCE = """
    import os, pathlib, time
    import psutil

    def train(params):
        if not (mark := pathlib.Path(os.environ["TEST_FOLDER"], "killed")).exists():
            mark.touch()
            next(each for each in psutil.Process().parents() if each.name() == "raylet").kill()
            time.sleep(600)
        return {"score": 1}
"""
SLEEPS = "import time\ndef train(params): time.sleep(60)"
PRINTS_IN_A_TASK = """
    import pathlib, time
    import ray

    def train(params):
        ray.init()
        ray.get(ray.remote(lambda: print("from a task")).remote())
        while "from a task" not in pathlib.Path("/proc/self/fd/1").read_text():
            time.sleep(0.05)
        return {"score": 1}
"""


def test_it_has_no_idle_helpers_and_ends_with_the_command(tmp_path):
    project = Project(tmp_path, LISTS_RAY, [{"x": 1}])
    project.sweep()
    listed = project.log(*project.results())
    assert "gcs_server" in listed
    assert not re.search(r"dashboard/|DashboardAgent|monitor\.py", listed)
    wait_until(lambda: not any(is_running(line.split()[0]) for line in listed.splitlines()))


def test_what_a_trainers_own_task_prints_is_in_the_log(tmp_path):
    project = Project(tmp_path, PRINTS_IN_A_TASK, [{"x": 1, "alone": "yes"}], "--timeout", 120)
    project.sweep()
    assert "from a task" in project.log(*project.results())


def test_a_dead_raylet_is_replaced(tmp_path, monkeypatch):
    monkeypatch.setenv("TEST_FOLDER", str(tmp_path))
    project = Project(tmp_path, KILLS_THE_RAYLET_ONCE, [{"x": 1}])
    project.sweep()
    assert [(each["status"], each["attempts"]) for each in project.results()] == [("done", "2")]


def test_ctrl_c_before_the_sweep_is_followed_stops_it(tmp_path, monkeypatch):
    def interrupted(*arguments):
        start(*arguments)
        raise KeyboardInterrupt

    start = LocalBackend.start
    monkeypatch.setattr(LocalBackend, "start", interrupted)
    project = Project(tmp_path, SLEEPS, [{"x": 1}])
    with pytest.raises(KeyboardInterrupt):
        rayrig.sweep(project.grid, trainer=f"{project.code}/train.py:train", out=project.out)
    assert ending_of(project) == "stopped"


def test_ctrl_c_stops_a_sweep_whose_output_was_piped(tmp_path):
    project = Project(tmp_path, SLEEPS, [{"x": 1}])
    with subprocess.Popen([RAYRIG, *project.arguments()], stderr=subprocess.PIPE) as launcher:
        assert any(b"1 running" in line for line in launcher.stderr)
        launcher.stderr.close()
        launcher.send_signal(signal.SIGINT)
    assert ending_of(project) == "stopped"


def ending_of(project):
    wait_until_gone(folder := SweepFolder(project.out))
    with Journal(folder) as journal:
        return journal.job_state().ending
