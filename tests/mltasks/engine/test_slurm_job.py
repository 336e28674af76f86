"""A Slurm job's journal on its way home: published on a shared disk, and read on a login node."""

import io
import sqlite3
import time

import pytest

from benchmarks.engine.simulation import job_of
from mltasks.engine import feed
from mltasks.engine.entries import JobState
from mltasks.engine.folder import SweepFolder
from mltasks.engine.journal import Journal
from mltasks.engine.slurm_job import Publisher, local_view
from mltasks.plan import Trial
from mltasks.record import Attempt


@pytest.fixture
def home(tmp_path):
    with Journal(SweepFolder(tmp_path), create=True) as journal:
        journal.write(job_of([Trial("a", 1, {}), Trial("b", 2, {})]))
        yield journal


@pytest.fixture
def shared(tmp_path, home):
    (folder := SweepFolder(tmp_path / "shared")).private.mkdir(parents=True)
    folder.shared_mark.touch()
    home.copy_to(folder.journal)
    return folder


@pytest.fixture
def on_node(tmp_path, shared):
    (tmp_path / "node").mkdir()
    with Journal(local_view(shared, tmp_path / "node")) as journal:
        yield journal


def finish(journal, trial):
    journal.folder.trial(trial).mkdir()
    (journal.folder.trial(trial) / "model").write_text(trial)
    journal.write(Attempt(trial, 1, "node1", 0, 1, 0, 1, "done"))


def fetched(shared, home):
    feed.send(shared, home.last_seq(), stream := io.BytesIO(), follow=False)
    assert feed.receive(io.BytesIO(stream.getvalue()), home.folder, home, lambda: None)
    return "".join(home.latest())


def test_a_result_comes_home_once_published_and_no_lock_is_made(home, shared, on_node):
    publisher = Publisher(on_node, shared)
    with Journal(shared) as opened_before:
        finish(on_node, "a")
        publisher.publish()
        finish(on_node, "b")
        assert fetched(shared, home) == "".join(opened_before.latest()) == "a"
        publisher.publish()
        assert fetched(shared, home) == "".join(opened_before.latest()) == "ab"
        assert list(shared.root.glob("journal*")) == [shared.journal]
    assert (home.folder.trial("b") / "model").read_text() == "b"
    assert not shared.scheduler_lock.exists()


def test_copies_are_spaced_by_their_size_and_the_time_left_alone_waits_longer(shared, on_node):
    publisher, start = Publisher(on_node, shared), time.monotonic()

    def is_published(seconds):
        publisher.publish_if_due(start + seconds)
        with Journal(shared) as copy:
            return copy.last_seq() == on_node.last_seq()

    finish(on_node, "a")
    assert is_published(0)
    finish(on_node, "b")
    assert [is_published(seconds) for seconds in (0.001, 1)] == [False, True]
    on_node.write(JobState(seconds_left=5))
    assert [is_published(seconds) for seconds in (2, 40)] == [False, True]


def test_a_read_that_a_new_copy_interrupts_is_repeated(shared, monkeypatch):
    def stale_once(*_):
        monkeypatch.undo()
        raise sqlite3.OperationalError("disk I/O error")

    with Journal(shared) as journal:
        monkeypatch.setattr(Journal, "_connect", stale_once)
        assert len(journal.job().plan.trials) == 2
