import runpy
import time
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from mltasks.engine.entries import JobState
from mltasks.engine.journal import record_in
from mltasks.engine.links import read_links, variables_in
from mltasks.record import Attempt, Launch, Machine
from rayrig.artifacts.project_files import stored_files
from rayrig.sweeps import launch
from rayrig.sweeps.follow import SweepResult
from rayrig.sweeps.request import Request
from rayrig_common.scratch import scratch_folder

NODE = "pc17.secret-lab.example"


def _train(job, journal):
    """In this process, but only from the files that the run folder has for the nodes."""
    variables = variables_in(read_links(job, journal.folder))
    machine = Machine(NODE, 2, 0, 2**30, 2, {"python": "3.11.7"}, packages={"numpy": "2.0"})
    journal.write(Launch(job.requested, time.time(), [machine]))
    with scratch_folder() as scratch, pytest.MonkeyPatch.context() as patch:
        for name, file in stored_files(journal.folder, job, scratch / "parts").items():
            file.copy_to(scratch / "work" / name)
        patch.chdir(scratch / "work")
        for name, value in variables.items():
            patch.setenv(name, value)
        train = runpy.run_path("train.py")["train"]
        for trial in job.missing(journal.latest()):
            now = time.time()
            attempt = Attempt(trial.id, 1, NODE, 0, 1, now, now + 1, version=job.plan.version)
            try:
                metrics = train(dict(trial.params), SimpleNamespace(seed=trial.seed))
                journal.write(replace(attempt, ending="done", metrics=metrics))
            except InterruptedError:
                journal.write(replace(attempt, ending="stopped"))
            except (ValueError, KeyError, OSError) as error:
                failure = f"{type(error).__name__}: {error} in {Path.cwd()} on {NODE}"
                journal.write(replace(attempt, ending="failed", error=failure))
    journal.write(JobState(ending="complete"))


@pytest.fixture
def sweep(tmp_path, monkeypatch):
    """The launcher, with a backend that needs no Ray. Gives the record."""

    def result(folder, journal):
        return SweepResult(folder.root, record_in(journal), None, "complete")

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(launch, "ready_backend", lambda *_: Mock(adapt=replace, start=_train))
    monkeypatch.setattr(launch, "current_result", result)

    def sweep(grid, **options):
        return launch.run_sweep(Request.of(options, grid=grid, detach=True), Mock(), Mock()).record

    return sweep
