"""The files of a running attempt, on their way from its node to the head and the run folder."""

import fcntl
import io
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.engine.simulation import job_of
from mltasks.engine import feed, live
from mltasks.engine.entries import JobState
from mltasks.engine.folder import SweepFolder
from mltasks.engine.inbox import Inbox
from mltasks.engine.journal import Journal
from mltasks.engine.live_changes import LiveChanges, summary_of
from mltasks.engine.worker import live_files
from mltasks.engine.worker.masking import Mask
from mltasks.engine.worker.node_folder import NodeFolder
from mltasks.plan import Trainer, Trial
from mltasks.record import Attempt
from tests.lab.nodes import wait_until
from tests.slots import FUNCTION, Node

RUNNING = Attempt("t0", 1, "node", 0, 1, started=0)
SECRETS = {"TOKEN": "hunter2-hunter3", "KEY": "first line\nof\nanother secret"}


class Route:
    """A node's folder, the head's and the run folder. The test is the trial."""

    def __init__(self, root, variables=(), *, is_command=False):
        self.head, self.home = SweepFolder(root / "head"), SweepFolder(root / "home")
        for folder in (self.head, self.home):
            folder.private.mkdir(parents=True)
            with Journal(folder, create=True) as journal:
                journal.write(job_of([Trial("t0", 2, {})]), RUNNING)
        self.inbox = Inbox(self.head.root, None)
        node = NodeFolder("job", "node", self.inbox, (), 1)
        vars(node)["root"] = root / "node"
        self.output, self.workdir = node.output(RUNNING), root / "project"
        self.output.mkdir(parents=True)
        self.workdir.mkdir()
        mask = Mask(dict(variables))
        self.sender = live_files.LiveFiles(node, RUNNING, mask, is_command=is_command)
        self._changes = LiveChanges(self.head)

    def write(self, data, name="log.txt", mode="ab"):
        with (self.output / name).open(mode) as file:
            file.write(data)
        self.send()

    def send(self):
        self.sender.send_the_rest(self.workdir)
        for chunk in self._changes:
            assert live.store(self.home, chunk)

    def fetch(self, **options):
        stream = io.BytesIO()
        with Journal(self.home) as journal:
            feed.send(self.head, journal.last_seq(), stream, follow=False)
            stream.seek(0)
            assert feed.receive(stream, self.home, journal, lambda: None, **options)

    @property
    def tail(self):
        return live.log_tail(self.home, RUNNING, 1 << 30)

    def file(self, name):
        return (self.home.live(RUNNING) / name).read_bytes()


@settings(max_examples=25)
@given(
    st.lists(st.sampled_from([*SECRETS.values(), "hunter", "first line\n", "\n", "\r", "x"])),
    st.integers(1, 20),
)
def test_a_secret_is_masked_however_the_log_is_cut(tmp_path_factory, words, step):
    route, log = Route(tmp_path_factory.mktemp("route"), SECRETS), "".join([*words, ".\n"]).encode()
    masked = Mask(SECRETS).data(log)
    for start in range(0, len(log), step):
        route.write(log[start : start + step])
        assert masked.startswith(route.tail)
    assert route.tail == masked


def test_of_a_flood_only_the_end_is_kept_and_no_part_of_a_secret(tmp_path):
    route, line = Route(tmp_path, SECRETS), SECRETS["TOKEN"].encode() + b" "
    for extra in range(len(line)):
        route.write(line * 70_000 + b"." * extra)
        assert b"unter" not in route.tail
    route.write(b"last words\n")

    assert route.tail.startswith(b"rayrig: ")
    assert route.tail.endswith(b"last words\n")
    for folder in (route.head, route.home):
        assert sum(file.stat().st_size for file in folder.live(RUNNING).iterdir()) < 200_000


def test_a_long_log_has_its_positions_in_every_part(tmp_path):
    route, log = Route(tmp_path), b"".join(b"%09d\n" % number for number in range(400_000))
    for start in range(0, len(log), 500_000):
        route.write(log[start : start + 500_000])
    start, data = live.read_log(route.home, RUNNING, 0, 100)

    assert 0 < start < len(log) - (1 << 20)
    assert data == log[start : start + 100]
    assert route.tail == live.skip_line(start) + log[start:]


def test_a_bar_that_the_runner_redraws_is_no_part_of_the_tail(tmp_path):
    route = Route(tmp_path, is_command=True)
    for log, tail in [
        (b"start\n 5%\r\n", b"start\n 5%"),
        (b"start\n50%\r\nunended\r\n", b"start\n50%"),
        (b"start\n100%\nend\n", b"start\n100%\nend\n"),
    ]:
        route.write(log, mode="wb")
        assert route.tail == tail


def test_a_curve_comes_in_whole_rows_and_anew_with_a_new_column(tmp_path):
    route = Route(tmp_path)
    route.write(b"epoch,loss\r\n1,0.5\r\n2,0.", "curve.csv")
    assert live.last_point(route.home, RUNNING) == {"epoch": 1, "loss": 0.5}

    route.write(wider := b"epoch,loss,note\r\n1,0.5,\r\n2,0.25,good\r\n", "curve.csv", "wb")
    assert route.file("curve.csv") == wider
    assert live.last_point(route.home, RUNNING) == {"epoch": 2, "loss": 0.25}


def test_tensorboard_files_come_as_far_as_their_first_secret(tmp_path):
    route, name = Route(tmp_path, SECRETS), "runs/events.out.tfevents.1"
    (events := route.workdir / name).parent.mkdir()
    for content in (b"\0one", b"\0one\0two hunter2", b"\0one\0two hunter2-hunter3 more"):
        events.write_bytes(content)
        route.send()
    assert route.file(name) == b"\0one\0two "


def test_the_tail_goes_on_after_the_head_has_refused_some(tmp_path, monkeypatch):
    route = Route(tmp_path)
    route.write(b"one\n")
    with monkeypatch.context() as patch:
        patch.setattr(route.inbox, "append", lambda _: False)
        route.write(b"two\n")
        route.write(b"epoch,loss\n1,2\n", "curve.csv")
    route.write(b"three\n")

    assert route.tail == b"one\n" + live.skip_line(4) + b"three\n"
    assert route.file("curve.csv") == b"epoch,loss\n1,2\n"


def test_a_new_stream_sends_only_what_the_run_folder_lacks(tmp_path):
    route = Route(tmp_path)
    route.write(b"old\n" * 5000 + b"50%")
    route.write(b"epoch,loss\n1,2\n", "curve.csv")
    assert list(LiveChanges(route.head, summary_of(route.home))) == []

    changes = {
        live.part_name(0): b"old\n" * 5000 + b"new\n",
        live.UNENDED: b"",
        "curve.csv": b"epoch,loss,f1\n1,2,\n",
    }
    for name, content in changes.items():
        (route.head.live(RUNNING) / name).write_bytes(content)
    chunks = list(LiveChanges(route.head, summary_of(route.home)))

    assert sum(len(chunk.data) for chunk in chunks) == len(b"new\n" + changes["curve.csv"])
    assert all(live.store(route.home, chunk) for chunk in chunks)
    assert {name: route.file(name) for name in changes} == changes


@pytest.mark.parametrize("size", [4 << 20, (9 << 20) + 1])
def test_one_fetch_brings_the_whole_of_a_large_file(tmp_path, size):
    route, content = Route(tmp_path), os.urandom(size)
    for folder, data in ((route.head, content), (route.home, bytes(5 << 20))):
        folder.live(RUNNING).mkdir(parents=True)
        (folder.live(RUNNING) / "tfevents").write_bytes(data)
    route.fetch()
    assert route.file("tfevents") == content


def test_a_stream_into_a_file_ends_when_it_is_long_and_the_next_goes_on(tmp_path, monkeypatch):
    monkeypatch.setattr(feed, "_SPOOLED_BYTES", 1 << 20)
    route, content, sizes = Route(tmp_path), os.urandom(10 << 20), []
    route.head.live(RUNNING).mkdir(parents=True)
    (route.head.live(RUNNING) / "tfevents").write_bytes(content)
    with route.head.scheduler_lock.open("a") as lock, Journal(route.home) as journal:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for _ in range(3):
            with (tmp_path / "stream").open("w+b") as stream:
                summary = summary_of(route.home)
                feed.send(route.head, journal.last_seq(), stream, follow=True, summary=summary)
                sizes.append(stream.tell() >> 20)
                stream.seek(0)
                assert feed.receive(stream, route.home, journal, lambda: None)
    assert (sizes, route.file("tfevents") == content) == ([4, 4, 2], True)


def test_a_head_that_lost_its_power_takes_no_words_back(tmp_path):
    route = Route(tmp_path)
    route.write(b"one\ntwo\n")
    (route.head.live(RUNNING) / live.part_name(0)).write_bytes(b"one\n")
    route.fetch()
    assert route.tail == b"one\ntwo\n"


def test_a_head_that_does_not_answer_keeps_no_attempt_from_ending(tmp_path, monkeypatch):
    monkeypatch.setattr(live_files, "_FIRST_SECONDS", 0)
    monkeypatch.setattr(live_files, "_WAIT_SECONDS", 0.01)
    route, answer = Route(tmp_path), threading.Event()
    monkeypatch.setattr(route.inbox, "append", lambda _: answer.wait(60))
    (route.output / "log.txt").write_text("hello\n")

    route.sender.send_if_due(route.workdir)
    route.sender.wait()
    route.sender.send_the_rest(route.workdir)

    assert route.sender._thread.is_alive()
    answer.set()


@pytest.mark.parametrize("ending", ["lost", "stopped"])
def test_an_attempt_that_delivers_nothing_leaves_its_tail_and_curve(tmp_path, ending):
    route, ended = Route(tmp_path), replace(RUNNING, finished=1, ending=ending)
    route.write(b"last words\n")
    route.write(b"epoch,loss\n1,2\n", "curve.csv")
    if ending == "stopped":
        route.head.trial("t0").parent.mkdir()
        live.keep(route.head, ended, route.head.trial("t0"))
    with Journal(route.head) as journal:
        journal.write(ended)
    route.fetch()

    assert live.log_tail(route.home, ended, 100) == b"last words\n"
    assert live.last_point(route.home, ended) == {"epoch": 1, "loss": 2}
    assert route.home.live_files.exists() == (ending == "lost")


def test_a_watcher_leaves_the_end_of_a_job_to_a_launcher(tmp_path):
    route = Route(tmp_path)
    with Journal(route.head) as journal:
        journal.write(JobState(ending="complete"))
    with pytest.raises(feed.JobEndsError):
        route.fetch(until_end=True)
    with Journal(route.home) as journal:
        assert journal.job_state().ending is None


SCRIPT = """
    import os, sys, time

    def train(params):
        print("token", os.environ["TOKEN"])
        sys.stderr.write("\\r 10%\\r 20%")
        while not os.path.exists(params["go"]):
            time.sleep(0.02)
        sys.stderr.write("\\r100%\\n")

    if __name__ == "__main__":
        train({"go": sys.argv[1]})
"""


@pytest.mark.parametrize("trainer", [FUNCTION, Trainer("command", ("python3", "train.py", "{go}"))])
def test_a_slot_sends_what_a_script_has_not_flushed_or_ended(tmp_path, trainer):
    go = tmp_path / "go"
    with (
        Node(tmp_path, {"train.py": SCRIPT}, trainer=trainer, env=SECRETS) as node,
        ThreadPoolExecutor() as threads,
    ):
        running = threads.submit(node.run, {"go": str(go)})
        try:
            wait_until(lambda: live.unended_line(node.head, RUNNING).endswith(b" 20%"), pause=0.05)
            sent = live.read_log(node.head, RUNNING, 0, 100)[1]
        finally:
            go.touch()
        (attempt,) = running.result()

        assert sent == b"token <TOKEN>\n"
        assert node.files_of(attempt)["log.txt"].startswith(sent)


def test_a_short_trial_sends_nothing_early_unless_it_crashes(tmp_path, monkeypatch):
    monkeypatch.setattr(live_files, "_FIRST_SECONDS", 3600)
    route = Route(tmp_path / "route")
    (route.output / "log.txt").write_text("hello\n")
    route.sender.send_if_due(route.workdir)
    route.sender.wait()
    assert not route.head.live_files.exists()

    script = "import os\ndef train(params):\n    print('last words')\n    os.kill(os.getpid(), 9)"
    with Node(tmp_path, {"train.py": script}) as node:
        (attempt,) = node.run({})
    assert attempt.ending == "lost"
    assert live.log_tail(node.head, attempt, 100) == b"last words\n"
