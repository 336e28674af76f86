import errno
import io
import itertools
import math

import pytest

from benchmarks.engine.simulation import job_of
from mltasks.engine import feed, inbox, transfer
from mltasks.engine.entries import JobState
from mltasks.engine.folder import SweepFolder
from mltasks.engine.journal import Journal, read_record
from mltasks.plan import Trial
from mltasks.record import Attempt


@pytest.fixture
def folders(tmp_path, monkeypatch):
    """A head with five finished trials, and a run folder that has only the job."""
    monkeypatch.setattr(transfer, "CHUNK_BYTES", 64)
    monkeypatch.setattr(feed, "_ROWS_AT_ONCE", 4)
    monkeypatch.setattr(feed, "_BYTES_AT_ONCE", 100)
    head, home = SweepFolder(tmp_path / "head"), SweepFolder(tmp_path / "home")
    head.private.mkdir(parents=True)
    home.private.mkdir(parents=True)
    trials = [Trial(f"t{n}", n, {"n": n}) for n in range(5)]
    with Journal(head, create=True) as journal:
        journal.write(job_of(trials))
        journal.copy_to(home.journal)
        for trial in trials:
            head.trial(trial.id).mkdir(parents=True)
            (head.trial(trial.id) / "model").write_bytes(b"m" * 64 * trial.row)
            journal.write(Attempt(trial.id, 1, "node0", 0, 1, 0))
            journal.write(
                Attempt(trial.id, 1, "node0", 0, 1, 0, 1, "done", metrics={"x": math.nan})
            )
    return head, home


def mirror(head, home, cut=None):
    stream = io.BytesIO()
    with Journal(home) as journal:
        feed.send(head, journal.last_seq(), stream, follow=False)
        return feed.receive(io.BytesIO(stream.getvalue()[:cut]), home, journal, lambda: None)


def test_a_stream_cut_anywhere_never_records_a_trial_without_its_files(folders):
    head, home = folders
    counts = set()
    for cut in range(0, 5000, 37):
        whole = mirror(head, home, cut)
        attempts = read_record(home.root).attempts
        counts.add(len(attempts))
        for attempt in attempts:
            model = f"trials/{attempt.trial}/model"
            assert (home.root / model).read_bytes() == (head.root / model).read_bytes()
    assert whole
    assert counts == {0, 3, 4, 5}


def test_a_job_never_ends_here_without_its_checkpoints(folders):
    head, home = folders
    for folder, trial in ((head, "unfinished"), (home, "t0")):
        folder.checkpoints.mkdir()
        folder.checkpoint(trial).write_bytes(b"c" * 200)
    mirror(head, home)
    assert list(home.checkpoints.iterdir()) == [], "that of a finished trial goes"

    with Journal(head) as journal:
        journal.write(JobState(ending="stopped"))
    with Journal(home) as journal:
        for cut in itertools.count(step=37):
            mirror(head, home, cut)
            if journal.job_state().ending:
                break
    assert home.checkpoint("unfinished").read_bytes() == b"c" * 200


def test_nan_survives_the_journal(folders):
    head, home = folders
    mirror(head, home)
    assert math.isnan(read_record(home.root).attempts[0].metrics["x"])


@pytest.mark.parametrize("path", ["../outside", "/outside", "a/../../outside"])
def test_a_piece_cannot_leave_its_folder(tmp_path, path):
    with pytest.raises(ValueError, match="outside"):
        transfer.store(tmp_path, transfer.Chunk(path, 0, b"", last=True))


def test_a_disk_that_fills_between_two_files_spoils_neither(tmp_path, monkeypatch):
    def full_once(root, piece, writer):
        if piece.path == "log" and not (tmp_path / "was-full").exists():
            (tmp_path / "was-full").touch()
            raise OSError(errno.ENOSPC, "No space left on device")
        transfer.store(root, piece, writer)

    monkeypatch.setattr(inbox, "store", full_once)
    pieces = [
        transfer.Chunk("model", 0, b"head", last=False),
        transfer.Chunk("model", 4, b"tail", last=True),
        transfer.Chunk("log", 0, b"words", last=True),
    ]
    receiver = inbox.Inbox(tmp_path, goal=None)
    assert receiver.write(pieces, "slot") == 2
    assert receiver.write(pieces[2:], "slot") == 1
    assert [(tmp_path / name).read_bytes() for name in ("model", "log")] == [b"headtail", b"words"]
