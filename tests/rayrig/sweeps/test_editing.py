"""Editing and cancelling in the launcher. The scheduler is real, and its trials are not."""

import fcntl
import logging
import threading
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import pytest
from typer.testing import CliRunner

import rayrig
from mltasks.engine.folder import SweepFolder
from mltasks.engine.journal import Journal, read_record
from mltasks.engine.scheduler import Scheduler
from mltasks.record import status_of
from provision.errors import NodeError
from rayrig.backends.local import LocalBackend
from rayrig.cli.commands.run_folder import app
from rayrig.sweeps import cancel, follow, running_job
from rayrig.sweeps.launch import run_sweep
from rayrig.sweeps.request import Request
from rayrig.sweeps.run_folder import launcher_lock
from rayrig_common.errors import InputError, RayrigError
from tests.lab.nodes import wait_until
from tests.mltasks.engine.test_steering import SteeredPool
from tests.sheets import write

TRAINER = "def train(params):\n    return {'score': 1}\n"


class SlowPool(SteeredPool):
    """A trial whose `x` is 0 ends at once, and the others never do."""

    def wait(self, timeout):
        time.sleep(0.02)
        for event in super().wait(timeout):
            yield replace(event, finished=time.time()) if hasattr(event, "finished") else event

    def ending(self, assignment):
        if assignment.trial.id in self.interrupted:
            return super().ending(assignment)
        return None if assignment.trial.params["x"] else {"ending": "done"}


class Project:
    def __init__(self, root, caplog):
        self.folder, self._caplog = SweepFolder(root / "runs/grid"), caplog
        self.schedulers = []

    def start_scheduler(self, job, folder):
        lock = folder.scheduler_lock.open("a")
        fcntl.flock(lock, fcntl.LOCK_EX)

        def schedule():
            with lock, Journal(folder) as journal:
                Scheduler(folder, journal, SlowPool(slots=8)).run()

        self.schedulers.append(thread := threading.Thread(target=schedule))
        thread.start()

    def sweep(self, grid=None, **options):
        """Gives what it said."""
        if grid:
            write(Path("grid.csv"), grid)
        self._caplog.clear()
        request = Request(Path("grid.csv"), trainer="train.py", detach=True, **options)
        run_sweep(request, None, print)
        wait_until(lambda: "pending" not in [status for status, _ in self.trials()], pause=0.02)
        return "\n".join(self._caplog.messages)

    def trials(self):
        """The status of each, and how often it has been started."""
        record = read_record(self.folder.root)
        latest = [record.latest().get(trial.id) for trial in record.plan.trials]
        return [(status_of(each), each and each.number) for each in latest]

    def ids(self):
        return [trial.id for trial in read_record(self.folder.root).plan.trials]


@pytest.fixture
def project(tmp_path, monkeypatch, caplog):
    write(tmp_path / "project/train.py", TRAINER)
    project = Project(tmp_path / "project", caplog)
    caplog.set_level(logging.INFO)
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(logging.getLogger("rayrig"), "propagate", True)
    monkeypatch.setattr(LocalBackend, "restart", project.start_scheduler)
    for module in (follow, cancel, running_job):
        monkeypatch.setattr(module, "write_outputs", lambda folder: read_record(folder.root))
    project.sweep("x\n0\n1\n2\n")
    wait_until(lambda: project.trials()[0] == DONE, pause=0.02)
    yield project
    project.folder.stop_request.touch()
    for thread in project.schedulers:
        thread.join()


DONE, RUNNING = ("done", 1), ("running", 1)


@pytest.mark.parametrize("is_followed", [False, True])
def test_new_rows_with_ranges_and_repeats_join_the_running_ones(project, is_followed):
    before = project.ids()
    with ExitStack() as stack:
        if is_followed:
            stack.enter_context(launcher_lock(project.folder))
        said = project.sweep(grid := "x,repeats\n3..4,\n2,2\n1,\n0,\n", ask=pytest.fail)

    assert "edited: 3 trials added." in said
    assert project.trials() == [RUNNING] * 5 + [DONE]
    assert set(before) < set(project.ids())
    assert project.folder.grid("grid.csv").read_text() == grid
    assert len(project.schedulers) == 1


@pytest.mark.parametrize(
    ("grid", "code", "options", "warning"),
    [
        ("x\n0\n1\n", "", {}, "drops 1 running trial of row 4"),
        (None, "", {"rows": "2"}, "drops 2 running trials of rows 3, 4"),
        (
            None,
            "A = 1",
            {},
            "train.py. That outdates 1 finished trial and 2 running trials of rows",
        ),
        (None, "", {"slots": 3}, "change of --slots needs a new start. That ends 2 running trials"),
    ],
)
def test_what_would_be_ended_is_said_first_and_can_be_declined(
    project, caplog, grid, code, options, warning
):
    write(Path("train.py"), TRAINER + code)
    before = project.ids()

    def decline(choices):
        assert warning in caplog.text
        return "cancel"

    with pytest.raises(InputError, match="Nothing was started or stopped"):
        project.sweep(grid, ask=decline, **options)
    assert (project.ids(), project.trials()) == (before, [DONE, RUNNING, RUNNING])

    assert warning in project.sweep(**options)  # With no terminal.
    with Journal(project.folder) as journal:
        assert journal.latest()[before[2]].number > 1 or journal.latest()[before[2]].ending


def test_keep_results_lets_running_trials_go_on_with_the_old_code(project):
    before = project.ids()
    write(Path("train.py"), TRAINER + "A = 1")

    project.sweep("x\n0\n1\n2\n3\n", keep_results=True)

    assert (project.ids()[:3], project.trials()) == (before, [DONE] + [RUNNING] * 3)
    assert "already started" in project.sweep(ask=pytest.fail)
    versions = [each.version for each in read_record(project.folder.root).attempts]
    assert versions[-1] not in versions[:-1]


def test_results_from_before_an_edit_return_when_it_is_undone(project):
    first = project.ids()[0]
    write(Path("train.py"), TRAINER + "A = 1")
    project.sweep()
    assert project.ids()[0] != first
    write(Path("train.py"), TRAINER)
    project.sweep()
    assert (project.ids()[0], project.trials()[0]) == (first, DONE)


def test_trials_that_were_thought_lost_in_an_outage_are_still_told_of(project):
    with Journal(project.folder) as journal:
        journal.mark_unconfirmed()
    assert "drops 1 running trial" in project.sweep("x\n0\n1\n")


def test_an_edit_that_the_sweep_ends_before_starts_it_anew(project):
    def stop_first(choices):
        follow.stop(project.folder.root)
        return "run"

    project.sweep("x\n0\n1\n3\n", ask=stop_first)

    assert (project.trials(), len(project.schedulers)) == ([DONE, ("running", 2), RUNNING], 2)
    assert project.folder.grid("grid.csv").read_text() == "x\n0\n1\n3\n"


def test_another_launchers_sweep_is_not_ended_under_it(project):
    with launcher_lock(project.folder), pytest.raises(InputError, match="end 2 running trials"):
        project.sweep(timeout="1h")
    assert project.trials() == [DONE, RUNNING, RUNNING]


@pytest.mark.parametrize("is_followed", [False, True])
@pytest.mark.parametrize("option", ["retry_failed", "retry_cancelled", "first"])
def test_an_option_that_finds_nothing_to_change_ends_no_trial(project, option, is_followed):
    with launcher_lock(project.folder) if is_followed else ExitStack():
        said = project.sweep(ask=pytest.fail, **{option: True})

    assert ("already started" in said, "nothing to retry" in said) == (True, option != "first")
    assert (project.trials(), len(project.schedulers)) == ([DONE, RUNNING, RUNNING], 1)


def test_a_second_launcher_with_nothing_to_ask_for_is_refused(project):
    with launcher_lock(project.folder), pytest.raises(InputError, match="Another rayrig is run"):
        project.sweep()


@pytest.mark.parametrize("failures", [1, 2])
def test_a_sweep_that_is_out_of_reach_is_not_restarted_for_an_edit(project, monkeypatch, failures):
    errors, fetch = [NodeError("Lost touch with node0.")] * failures, LocalBackend.fetch

    def fetch_later(*arguments):
        if errors:
            raise errors.pop()
        fetch(*arguments)

    monkeypatch.setattr(LocalBackend, "fetch", fetch_later)
    with pytest.raises(RayrigError, match="cannot be edited") if failures > 1 else ExitStack():
        project.sweep("x\n0\n1\n2\n3\n", ask=pytest.fail)

    assert project.trials() == [DONE, RUNNING, RUNNING] + [RUNNING] * (failures == 1)
    assert len(project.schedulers) == 1


def test_the_first_row_that_runs_alone_needs_a_new_start(project):
    with launcher_lock(project.folder), pytest.raises(InputError, match="`alone` needs a new"):
        project.sweep("x,alone\n0,\n1,\n2,\n3,yes\n")
    assert project.trials() == [DONE, RUNNING, RUNNING]


def test_an_edit_that_was_made_during_the_question_is_not_overwritten(project):
    def edit_first(choices):
        project.sweep("x\n0\n1\n2\n3\n")
        return "run"

    with pytest.raises(InputError, match="Another rayrig has changed the sweep meanwhile"):
        project.sweep("x\n0\n1\n", ask=edit_first)
    assert project.trials() == [DONE] + [RUNNING] * 3


def test_a_row_that_fits_no_node_is_refused_and_the_sweep_goes_on(project, caplog):
    with pytest.raises(InputError, match=r"(?s)grid.csv, row 5: no node has .* goes on as it was"):
        project.sweep("x,gpus\n0,\n1,\n2,\n3,1\n")
    assert "no node has" not in caplog.text  # Or it would be said twice.
    assert project.trials() == [DONE, RUNNING, RUNNING]
    assert project.folder.grid("grid.csv").read_text() == "x\n0\n1\n2\n"


def test_the_deadline_is_set_moved_and_removed(project):
    def hours_left():
        with Journal(project.folder) as journal:
            stop_at = journal.job().rules.stop_at
        return stop_at and round((stop_at - time.time()) / 3600)

    assert "The deadline is now" in project.sweep(deadline="2h")
    assert hours_left() == 2
    table = rayrig.attach(project.folder.root, deadline="5h", detach=True)
    assert (hours_left(), list(table["status"])) == (5, ["done", "running", "running"])
    command = ["attach", str(project.folder.root), "--deadline", "none", "--detach"]
    assert CliRunner().invoke(app, command).exit_code == 0
    assert (hours_left(), project.trials()) == (None, [DONE, RUNNING, RUNNING])


def test_a_cancelled_trial_stays_stopped_until_it_is_asked_for(project):
    assert rayrig.cancel(project.folder.root, [2, 3]) == project.ids()[1:2]
    project.sweep("x\n0\n1\n2\n3\n", retry_failed=True)
    assert project.trials()[1] == ("stopped", 1)

    follow.stop(project.folder.root)
    with pytest.raises(InputError, match="has ended, so no trial can be cancelled"):
        rayrig.cancel(project.folder.root, 4)
    project.sweep()
    assert project.trials()[1] == ("stopped", 1)

    assert "1 trial to run again" in project.sweep(retry_cancelled=True)
    wait_until(lambda: project.trials()[1] == ("running", 2), pause=0.02)


def test_a_cancel_or_a_stop_says_why_it_does_nothing(project, monkeypatch):
    def unreachable(*_, **__):
        raise NodeError("Lost touch with node0.")

    said = cancel.cancel(project.folder.root, ["2"]).message
    assert said == "Nothing was cancelled. 1 trial had already ended: 1 done."
    with pytest.raises(InputError, match="has no row 9"):
        rayrig.cancel(project.folder.root, 9)
    monkeypatch.setattr(LocalBackend, "control", unreachable)
    with pytest.raises(RayrigError, match=r"node0.\nThe sweep is out of reach"):
        rayrig.cancel(project.folder.root, 3)
    monkeypatch.setattr(LocalBackend, "stop", unreachable)
    with pytest.raises(RayrigError, match=r"node0.\nThe sweep is out of reach, so it is not stop"):
        follow.stop(project.folder.root)
    assert project.trials() == [DONE, RUNNING, RUNNING]
