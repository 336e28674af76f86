"""`logs` on a run folder that the test fills, in the place of a scheduler and its slots."""

import fcntl
import json
import os
import pty
import subprocess
import threading
from dataclasses import replace

import pytest

import rayrig as api
from benchmarks.engine.simulation import job_of
from mltasks.engine import live
from mltasks.engine.entries import JobState
from mltasks.engine.folder import SweepFolder, attempt_name
from mltasks.engine.journal import Journal
from mltasks.engine.transfer import Chunk
from mltasks.plan import Trial
from mltasks.record import Attempt
from rayrig.cli import output
from rayrig.sweeps.run_folder import AccessEndedError, WriteAccess, launcher_lock
from tests.command_line import RAYRIG, rayrig, rayrig_json

TRIALS = [Trial("a", 2, {}), Trial("b", 3, {"lr": 1}), Trial("c", 3, {"lr": 2}), Trial("d", 4, {})]


class Run:
    def __init__(self, journal, lock):
        self.journal, self.folder, self.path = journal, journal.folder, journal.folder.root
        self.scheduler_lock = lock

    def start(self, trial, log="", number=1):
        self.journal.write(attempt := Attempt(trial, number, f"node{number}", 0, 1, started=1))
        self.send(attempt, log)
        return attempt

    def send(self, attempt, text, position=0, name=None):
        path = f"{attempt_name(attempt)}/{name or live.part_name(position)}"
        assert live.store(self.folder, Chunk(path, 0, text.encode(), last=True))

    def end(self, attempt, log):
        self.folder.trial(attempt.trial).mkdir(parents=True)
        (self.folder.trial(attempt.trial) / "log.txt").write_bytes(os.fsencode(log))
        live.drop(self.folder, attempt)
        self.journal.write(replace(attempt, finished=2, ending="done"))

    def lose(self, attempt):
        self.journal.write(replace(attempt, finished=2, ending="lost", error="lost its node"))


@pytest.fixture
def run(tmp_path):
    (folder := SweepFolder(tmp_path)).private.mkdir()
    with Journal(folder, create=True) as journal, folder.scheduler_lock.open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        journal.write(job_of(TRIALS), JobState())
        yield Run(journal, lock)


def texts(lines):
    return [line.text for line in lines]


def test_a_finished_log_is_printed_as_plain_lines(run):
    run.end(run.start("a"), "\x1b[1mbold\x1b[0m é\r\n 1%\r100%\n\n\udcff [red] no end")

    assert rayrig("logs", run.path, 2).stdout == "bold é\n100%\n\n\ufffd [red] no end\n"
    assert rayrig_json("logs", run.path, "a", "--tail", 3)["lines"][0] == {
        "trial": "a",
        "label": "row 2",
        "attempt": 1,
        "node": "node1",
        "text": "100%",
        "is_ended": True,
    }


def test_neither_a_log_nor_an_error_can_command_the_terminal(run, capsys):
    controls = "".join(chr(code) for code in (*range(9), *range(14, 32), *range(127, 160)))
    text = f"a\x9b2J\x1b[2J{controls}\té"
    run.journal.write(replace(run.start("a", f"{text}\n"), finished=2, ending="lost", error=text))
    output.notice(text)

    assert texts(api.logs(run.path, 2)) == ["a\té", "rayrig: attempt 1 on node1 ends here: a\té"]
    assert capsys.readouterr().err.split() == ["a", "é"]


@pytest.mark.parametrize("count", [0, 1, 9_000, 30_000, 30_001])
def test_tail_gives_so_many_whole_lines(run, count):
    lines = [f"line {number}" for number in range(30_000)]
    run.end(run.start("a"), "".join(f"{line}\n" for line in lines))
    assert texts(api.logs(run.path, 2, tail=count)) == (lines[-count:] if count else [])


def test_without_a_name_the_running_trials_end_their_logs_under_labels(run):
    run.end(run.start("d"), "finished\n")
    run.start("b", "".join(f"{number}\n" for number in range(20)))
    run.send(run.start("a", "first\n"), "\r10%\r20%", name=live.UNENDED)

    assert rayrig("logs", run.path).stdout.splitlines() == [
        *("[row 2] first", "[row 2] 20%"),
        *(f"[lr 1] {number}" for number in range(10, 20)),
    ]


@pytest.mark.parametrize("masked", ["x" * 93 + "\n", "<TOKEN>\n"])
def test_following_goes_on_in_the_whole_log_with_no_line_twice(run, masked):
    """A secret in what was left out makes the whole log shorter than the tail's positions say."""
    attempt = run.start("a", "first\n")
    lines = api.logs(run.path, 2, follow=True)
    assert next(lines).text == "first"
    run.send(attempt, "second\n", position=100)
    assert texts([next(lines), next(lines)]) == [live.skip_line(94).decode().strip(), "second"]
    run.send(attempt, "thi", name=live.UNENDED)
    assert ((bar := next(lines)).text, bar.is_ended) == ("thi", False)

    run.end(attempt, f"first\n{masked}second\nthird\nlast")
    assert texts(lines) == ["third", "last"]


def test_a_lost_attempts_last_words_stand_before_its_retry(run):
    lines, first = api.logs(run.path, 2, follow=True), run.start("a", "dying\n")
    assert next(lines).text == "dying"
    run.lose(first)
    run.end(run.start("a", number=2), "again\n")

    rest = ["rayrig: attempt 1 on node1 ends here: lost its node", "again"]
    assert texts(lines) == rest
    assert texts(api.logs(run.path, "a")) == ["dying", *rest]


def test_following_all_takes_in_later_trials_until_the_sweep_ends(run):
    first = run.start("a", "one\n")
    lines = api.logs(run.path, follow=True)
    assert next(lines).text == "one"
    run.end(first, "one\ntwo\n")
    run.journal.write(job_of([*TRIALS, Trial("e", 9, {})]))
    run.end(run.start("e"), "short\n")
    run.journal.write(JobState(ending="complete"))

    assert [(line.label, line.text) for line in lines] == [("row 2", "two"), ("row 9", "short")]


def test_a_terminal_has_a_bar_redrawn_in_its_place(run):
    run.send(attempt := run.start("a", "first\n"), "10%", name=live.UNENDED)
    ours, theirs = pty.openpty()
    with subprocess.Popen([RAYRIG, "logs", run.path, "2", "-f"], stdout=theirs) as process:
        os.close(theirs)
        shown = b""
        while b"10%" not in shown:
            shown += os.read(ours, 100)
        run.end(attempt, "first\n100%\n")
        assert process.wait() == 0
    shown += os.read(ours, 100)
    os.close(ours)
    assert shown == b"first\r\n10%\r\n\x1b[1F\x1b[J100%\r\n"


@pytest.mark.parametrize(
    ("ending", "arguments", "status", "message"),
    [
        (None, ["7"], 2, "has no row 7. Its rows are 2, 3, 4"),
        (None, ["2", "--tail", "-1"], 2, "--tail must be 0 or more"),
        (None, ["2"], 0, "There is no log of row 2, which has not started yet."),
        (None, [], 0, "No trial is running now."),
        ("stopped", ["2", "-f"], 0, "There is no log of row 2, which did not run."),
        ("complete", ["-f"], 0, "The sweep has ended, so no trial is running. Name one"),
    ],
)
def test_where_there_is_no_log_a_message_says_why(run, ending, arguments, status, message):
    run.journal.write(JobState(ending=ending))
    result = rayrig("logs", run.path, *arguments, status=status)
    assert (result.stdout, message in result.stderr) == ("", True), result.stderr


@pytest.mark.parametrize("which", [[], ["2"]])
def test_a_sweep_that_waits_its_turn_says_so(run, which):
    run.journal.write(JobState(waits_for="It is number 2 in the queue."))
    assert "It is number 2 in the queue." in rayrig("logs", run.path, *which).stderr


def test_a_scheduler_that_is_gone_is_told_after_what_there_is(run):
    run.start("a", "last words\n")
    fcntl.flock(run.scheduler_lock, fcntl.LOCK_UN)

    result = rayrig("logs", run.path, "--json", status=1)

    assert [line["text"] for line in json.loads(result.stdout)["lines"]] == ["last words"]
    assert "The scheduler has gone" in result.stderr


def test_a_launcher_takes_the_folder_from_a_watcher_that_waits_for_the_head(run):
    access, written = WriteAccess(run.folder), []

    def launch():
        with launcher_lock(run.folder, wait=0):
            written.append("launcher")

    def watch():
        with access.writing():
            with access.waiting():
                (launcher := threading.Thread(target=launch)).start()
                launcher.join()
            written.append("watcher")

    with pytest.raises(AccessEndedError):
        watch()
    assert written == ["launcher"]
