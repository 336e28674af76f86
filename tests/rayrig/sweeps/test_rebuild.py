"""`attach -i`, with a head that is a folder here and whose journal the test writes."""

import shutil
import time
from dataclasses import replace

import pytest

import rayrig as api
from mltasks.engine import feed
from mltasks.engine.entries import JobState
from mltasks.engine.folder import SweepFolder
from mltasks.engine.journal import Journal
from mltasks.record import Attempt
from rayrig.backends.remote_folder import control_script
from rayrig.sweeps import fetch, follow, rebuild
from rayrig.sweeps.inputs import check_inputs
from rayrig_common.errors import InputError
from tests.rayrig.backends import test_shell
from tests.sweeping import Project


class Head(test_shell.Head):
    def start(self, job, journal):
        control = control_script(str(self._home(job.id)), self.python)
        self._send(job, journal, {"control": control}, 'mv "$1.part" "$1"')

    def collect_traces(self, job, folder, until):
        pass

    def journal(self, job):
        return Journal(SweepFolder(self._home(job.id)))


@pytest.fixture
def head(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(rebuild, "open_backend", lambda _: Head(tmp_path / "head"))
    return Head(tmp_path / "head")


@pytest.fixture
def start(head, tmp_path):
    """Starts a sweep whose first trial then ends on the head."""
    project = Project(tmp_path, "def train(params): ...", [{"x": 1}, {"x": 2}])

    def start(name, *, is_lost=True):
        job = test_shell.start(project, head, tmp_path / name)
        trial = job.plan.trials[0].id
        with head.journal(job) as journal:
            journal.write(
                Attempt(
                    trial, 1, "n", 0, 1, job.requested, time.time(), "done", metrics={"score": 7}
                )
            )
        if is_lost:
            shutil.rmtree(tmp_path / name)
        return job

    return start


def job_rebuilt(path, sweep_id=None):
    with (
        rebuild.found_folder(path, "/here/nodes.yml", sweep_id) as here,
        Journal(SweepFolder(here)) as journal,
    ):
        return journal.job()


def test_an_ended_sweep_is_rebuilt_whole_and_then_leaves_the_head(head, start, tmp_path):
    with head.journal(start("run")) as journal:
        journal.write(JobState(ending="deadline"))

    table = api.attach(tmp_path / "other name", "nodes.yml")

    assert (list(table["status"]), table["score"][0]) == (["done", "pending"], 7)
    assert (tmp_path / "other name/input/grid.csv").read_text().split() == ["x", "1", "2"]
    with pytest.raises(InputError, match="holds no sweep to rebuild"):
        api.attach(tmp_path / "again", "nodes.yml")


def test_the_new_folder_keeps_this_machines_paths_when_the_head_rewrites_the_job(
    head, start, tmp_path
):
    job, new = start("run"), tmp_path / "new"
    assert job_rebuilt(new) == replace(job, home=str(new), inventory="/here/nodes.yml")

    with head.journal(job) as there, Journal(SweepFolder(new)) as here:
        there.write(replace(job, skipped=("a step",)))
        head.fetch(job, here)
        assert (here.job().skipped, here.job().inventory) == (("a step",), "/here/nodes.yml")


def test_among_several_the_name_or_the_id_chooses(start, tmp_path):
    first, second = start("a"), start("b")

    for sweep_id, message in ((None, "holds 2 sweeps"), ("wrong", 'holds no sweep "wrong"')):
        with pytest.raises(InputError, match=message) as refusal:
            job_rebuilt(tmp_path / "c", sweep_id)
        assert f"--id {first.id}  {first.home} ({first.owner}): not ended, 1 result" in str(
            refusal.value
        )
    assert not (tmp_path / "c").exists()
    assert job_rebuilt(tmp_path / "elsewhere/b").id == second.id
    assert job_rebuilt(tmp_path / "c", first.id).id == first.id


def test_a_mistyped_name_takes_no_sweep_from_its_folder_and_overwrites_nothing(start, tmp_path):
    start("run", is_lost=False)
    with pytest.raises(InputError, match="still has its run folder"):
        job_rebuilt(tmp_path / "rnu")
    with pytest.raises(InputError, match="is not empty"):
        job_rebuilt(tmp_path / "code")
    with pytest.raises(InputError, match="add -i"):
        api.attach(tmp_path / "rnu")
    assert job_rebuilt(tmp_path / "run").inventory == "/here/nodes.yml"


def test_another_computers_sweep_is_taken_only_by_its_name_or_id(start, tmp_path, monkeypatch):
    job = start("run")
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "colleague"))
    with pytest.raises(InputError, match=f'(?s)none whose folder was named "rnu".*--id {job.id}'):
        job_rebuilt(tmp_path / "rnu")
    assert job_rebuilt(tmp_path / "mine/run").id == job_rebuilt(tmp_path / "x", job.id).id == job.id


def interrupt(*_, **__):
    raise KeyboardInterrupt


@pytest.mark.parametrize("is_own", [True, False])
def test_ctrl_c_stops_only_this_computers_sweep(head, start, tmp_path, monkeypatch, is_own):
    job = start("run")
    if not is_own:
        monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "colleague"))
    monkeypatch.setattr(follow, "open_backend", lambda _: head)
    with pytest.raises(KeyboardInterrupt):
        api.attach(tmp_path / "run", "nodes.yml", on_progress=interrupt)
    with head.journal(job) as journal:
        assert journal.folder.stop_request.exists() == is_own


@pytest.mark.parametrize(
    ("where", "step"),
    [
        (Journal, "write_rows"),
        (Journal, "relocate"),
        (fetch, "write_archive"),
        (Head, "collect_traces"),
        (fetch, "write_outputs"),
    ],
)
def test_a_rebuilding_that_was_cut_short_is_finished(head, start, tmp_path, where, step):
    job, new = replace(start("run"), notify=("JSON",)), SweepFolder(tmp_path / "new")
    with head.journal(job) as journal:
        journal.write(job, JobState(ending="deadline"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(where, step, interrupt)
        with pytest.raises(KeyboardInterrupt):
            job_rebuilt(new.root)
    with pytest.raises(InputError, match="was cut short"):
        api.attach(new.root)

    assert job_rebuilt(new.root) == replace(job, home=str(new.root), inventory="/here/nodes.yml")
    check_inputs(new, job.bundle)
    assert (new.root / "traces/no-raw-logs.txt").exists()
    assert (head.remote_sweeps(), new.rebuild_mark.exists()) == ([], False)


@pytest.mark.parametrize("extra", [(), (feed.CHECKPOINTS,)])
def test_a_fetch_brings_no_live_file_twice(head, start, tmp_path, monkeypatch, extra):
    job, stored = start("run", is_lost=False), []
    with head.journal(job) as there, Journal(SweepFolder(tmp_path / "run")) as here:
        (curve := there.folder.live_files / "t.1/curve.csv").parent.mkdir(parents=True)
        curve.write_text("epoch\n1\n")
        head.fetch(job, here)
        curve.write_text("epoch\n1\n2\n")
        monkeypatch.setattr(feed.live, "store", lambda _, chunk: stored.append(chunk.data))
        head.receive(job.id, here, lambda: None, "fetch", *extra)
    assert stored == [b"2\n"]
