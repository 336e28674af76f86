"""`report` on a sweep that has died, and with another metric."""

from contextlib import suppress
from pathlib import Path

import psutil
import pytest

import rayrig as api
from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job
from mltasks.engine.journal import Journal
from mltasks.engine.supervisor import is_supervised
from mltasks.flows import plan_flow
from rayrig.sweeps.rerank import rerank
from tests.command_line import rayrig, rayrig_json
from tests.flowing import FlowProject
from tests.lab.nodes import wait_until
from tests.rayrig.scaling.studies import write_study
from tests.sweeping import Project

TRAINER = """
    import time

    def train(params, trial):
        if params["x"] == 3 and not trial.checkpoint.exists():
            trial.checkpoint.touch()
            time.sleep(600)
        return {"score": params["x"], "size": abs(params["x"] - 2), "remark": "fine"}
"""


def kill_all_of(folder):
    """The supervisor that this test started, with all below it. Gives their temporary folders."""
    (supervisor,) = (
        process
        for process in psutil.process_iter(["cmdline"])
        if (process.info["cmdline"] or [])[-2:] == ["rayrig.sweeps.local_process", str(folder.root)]
    )
    processes = [supervisor, *supervisor.children(recursive=True)]
    locks = {file.path for each in processes for file in open_files(each)}
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    wait_until(lambda: not is_supervised(folder))
    return [Path(lock.partition(".")[0]) for lock in locks if lock.endswith(".scratch")]


def open_files(process):
    with suppress(psutil.NoSuchProcess):
        return process.open_files()
    return []


@pytest.mark.ray
def test_a_killed_sweep_is_not_called_running_and_is_reranked_once_it_has_ended(tmp_path):
    project = Project(tmp_path, TRAINER, [{"x": x} for x in (1, 2, 3)], "--retries", 1)
    folder = SweepFolder(project.out)
    with project.launcher("--detach") as launcher:
        launcher.wait()
        wait_until(lambda: list(folder.checkpoints.glob("[!.]*")))
        wait_until(lambda: list(api.results(project.out)["status"]).count("done") == 2)
        with pytest.raises(api.InputError, match="has not ended"):
            rerank(project.out, "size")

        scratch = kill_all_of(folder)
        told = rayrig("report", project.out, status=1)
        assert "running" not in told.stdout + told.stderr
        assert [result["status"] for result in project.results()] == ["done", "done", "pending"]
        assert rayrig_json("attach", project.out)["best"]["row"] == 4
    assert len(scratch) >= 2, "Ray's and the monitors'"
    assert not any(map(Path.exists, scratch))

    with pytest.raises(api.InputError, match=r'"remark"\. Choose from: score, size\.'):
        rerank(project.out, "remark")
    rayrig("report", project.out, "--metric", "size:min")
    best = rayrig_json("report", project.out)["best"]
    assert (best["metric"], best["row"]) == ("size", 3)
    said = project.sweep().stdout
    assert f"Best: size 0 (lower is better) with {best['label']} in row 3" in said


def test_a_flow_and_a_study_say_why_they_take_no_other_metric(tmp_path):
    plan = plan_flow(FlowProject(tmp_path, "steps: [{name: a, run: echo}]").file, {})
    with Journal(SweepFolder(tmp_path), create=True) as journal:
        journal.write(Job("job", 0, plan))
    with pytest.raises(api.InputError, match="Set `metric` on the step"):
        rerank(tmp_path, "score")

    (study := tmp_path / "study").mkdir()
    write_study(study, {(1, "longest"): [8]})
    assert "ranks no trials" in rayrig("report", study, "--metric", "score", status=2).stderr
