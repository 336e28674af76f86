"""The loop that follows a sweep on every backend, against a far side that is a folder here."""

import io
from contextlib import contextmanager

import pytest

from benchmarks.engine.simulation import job_of
from mltasks.engine import feed
from mltasks.engine.entries import JobState
from mltasks.engine.folder import SweepFolder
from mltasks.engine.journal import Journal
from mltasks.plan import Trial
from mltasks.record import Attempt
from provision.errors import NodeError
from rayrig.backends import base, ready_backend
from rayrig.cluster_needs import ClusterNeeds
from rayrig_common.errors import InputError, RayrigError

JOB = job_of([Trial("a", 1, {})])
RUNNING = Attempt("a", 1, "node0", 0, 1, JOB.requested + 1)
DONE = Attempt("a", 1, "node0", 0, 1, JOB.requested + 1, JOB.requested + 2, "done")


class FolderBackend(base.Backend):
    """Its scheduler is dead, and does `on_restart` when it is started again."""

    adapt = start = collect_traces = release = remote_sweeps = environments = run_python = None
    fetch_inputs = None

    def __init__(self, journal):
        super().__init__("node0")
        self.journal, self.restarts, self.on_restart = journal, 0, lambda: None
        self.ended, self.silences = None, 0

    def control(self, job_id, folder, action):
        if self.silences:
            self.silences -= 1
            raise NodeError("Lost touch with node0.")
        if action == "start":
            self.restarts += 1
            self.on_restart()
        return ""

    @contextmanager
    def stream(self, job_id, folder, action, after, extra=""):
        stream = io.BytesIO()
        if extra == feed.CHECKPOINTS:
            feed.send_checkpoints(self.journal.folder, stream)
        feed.send(self.journal.folder, int(after), stream, follow=False)
        yield io.BytesIO(stream.getvalue())

    def ending(self, job):
        return self.ended

    def log_location(self, job, folder):
        return "scheduler.log on node0"


@pytest.fixture
def home(tmp_path):
    with Journal(SweepFolder(tmp_path), create=True) as journal:
        journal.write(JOB)
        yield journal


@pytest.fixture
def backend(tmp_path, home):
    (folder := SweepFolder(tmp_path / "there")).checkpoints.mkdir(parents=True)
    folder.checkpoint("a").write_text("half way")
    home.copy_to(folder.journal)
    with Journal(folder) as journal:
        journal.write(RUNNING)
        yield FolderBackend(journal)


def test_a_dead_scheduler_is_restarted_after_a_silence(backend, home, monkeypatch, caplog):
    while_silent = []
    monkeypatch.setattr(
        base.time, "sleep", lambda _: while_silent.append(home.latest()["a"].ending)
    )
    backend.fetch(JOB, home)
    backend.silences = 2
    backend.on_restart = lambda: backend.journal.write(DONE, JobState(ending="complete"))

    backend.follow(JOB, home, lambda: None)

    assert while_silent == ["lost", "lost"], "no output may show it as running"
    assert caplog.messages == ["Lost touch with node0. Trying again."]
    assert (backend.restarts, home.job_state().ending) == (1, "complete")
    assert home.latest()["a"].ending == "done"


def test_a_scheduler_that_keeps_dying_is_given_up(backend, home):
    with pytest.raises(RayrigError, match=r"keeps dying.*scheduler\.log on node0"):
        backend.follow(JOB, home, lambda: None)
    assert (backend.restarts, home.job_state().ending) == (5, None)


@pytest.mark.parametrize("method", ["follow", "fetch"])
def test_a_job_that_its_backend_ended_ends_here_with_its_checkpoints(backend, home, method):
    backend.ended = JobState(ending="broken", problem="Out of memory.")
    getattr(backend, method)(JOB, home, lambda: None)
    assert (backend.restarts, home.job_state()) == (0, backend.ended)
    assert home.latest()["a"].ending == "lost"
    assert home.folder.checkpoint("a").read_text() == "half way"


def test_the_schedulers_own_ending_goes_before_its_backends(backend, home):
    backend.journal.write(DONE, JobState(ending="complete"))
    backend.ended = JobState(ending="stopped")
    backend.follow(JOB, home, lambda: None)
    assert home.job_state().ending == "complete"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("me@127.0.0.1:9\nme@127.0.0.1:10\n", "lists only 2"),
        ("slurm:\n  nodes: 2\n", "has only 2. Give it `nodes: 3`"),
        ("slurm:\n  cpus: 2\n", "has only 1"),
    ],
)
def test_a_study_on_too_few_nodes_is_refused_before_anything_starts(tmp_path, text, message):
    (path := tmp_path / "nodes").write_text(text)
    with pytest.raises(InputError, match=message):
        ready_backend(path, lambda *_: pytest.fail("it was brought up"), ClusterNeeds(nodes=3))
