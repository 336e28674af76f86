"""A sweep under a seeded series of faults, judged by a ledger that the trials write themselves."""

import os
import random
import signal
import subprocess
import time
from collections import Counter, defaultdict

import pytest

from mltasks.engine.entries import from_row
from mltasks.engine.folder import SweepFolder
from mltasks.engine.journal import Journal
from mltasks.record import Attempt
from tests.command_line import RAYRIG, rayrig
from tests.lab.faults import BROKEN, FAULTS, NODES
from tests.lab.nodes import ssh, wait_until
from tests.sweeping import Project

TRAINER = """
    import os, subprocess, time, uuid

    def note(params, token, event):
        with open(params["ledger"], "a") as ledger:
            print(params["x"], token, event, time.time(), file=ledger)

    def train(params, trial):
        token = "t" + uuid.uuid4().hex
        note(params, token, "began")
        assert not os.path.exists(params["broken"]) and params["kind"] != "raises"
        hoard = b"x" * (300 << 20 if params["kind"] == "hoards" else 0)
        time.sleep(600 * (params["kind"] in ("hangs", "hoards")))
        if params["kind"] == "litters":
            subprocess.Popen(["setsid", "sleep", "4321"])
        if not os.path.exists(params["ledger"] + ".hurry"):
            time.sleep(1 + params["x"] % 3)
        trial.dir.mkdir(exist_ok=True)  # The full disk comes and goes over this folder.
        (trial.dir / "token").write_text(token)
        note(params, token, "ended")
        return {"token": token}
"""


LIMITS = ("--retries", 8, "--timeout", 15)
DOOMED = ("raises", "hangs", "hoards")


def kind_of(x):
    return dict(enumerate([*DOOMED, "litters"])).get(x % 1500 / 100, "plain")


@pytest.fixture
def log(tmp_path):
    with (tmp_path / "launcher.log").open("w") as file:
        yield file


class Launcher:
    """`rayrig sweep` in the background, and the time at which each result first reached home."""

    def __init__(self, project, log):
        self._project, self._seq = project, 0
        self.recorded = defaultdict(list)
        self.first_seen = {}
        self._log = log
        self._start(project.arguments())

    def _start(self, arguments):
        self.process = subprocess.Popen(
            [RAYRIG, *arguments], stderr=self._log, start_new_session=True
        )

    def kill_the_launcher(self, lab, rng):
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        time.sleep(rng.uniform(0, 2))
        self._start(rng.choice([self._project.arguments(), ["attach", self._project.out]]))
        return True

    def done(self):
        if (self._project.out / "input").exists():
            with Journal(SweepFolder(self._project.out)) as journal:
                for row in journal.rows_after(self._seq):
                    self._seq, entry = row.seq, row.kind == "attempt" and from_row(row)
                    if isinstance(entry, Attempt) and entry.ending == "done":
                        self.recorded[entry.trial].append(entry.metrics["token"])
                        self.first_seen.setdefault(entry.trial, time.time())
        return len(self.recorded)

    def wait_for_progress(self):
        before = self.done()
        wait_until(lambda: self.process.poll() is not None or self.done() > before, 400)
        assert self.process.poll() is None, "the launcher ended before the faults did"


@pytest.mark.long
@pytest.mark.timeout(3600)
def test_every_trial_is_recorded_exactly_once(up_lab, tmp_path, log):
    seed, count = int(os.environ.get("CHAOS_SEED", 0)), int(os.environ.get("CHAOS_FAULTS", 100))
    rng, ledger = random.Random(seed), f"/var/tmp/ledger-{os.getpid()}-{count}"
    rows = [
        {"x": x, "kind": kind_of(x), "memory": "200MB", "ledger": ledger, "broken": BROKEN}
        for x in range(300 + 40 * count)
    ]
    project = Project(tmp_path, TRAINER, rows, "-i", up_lab.inventory, *LIMITS)
    launcher, suffered = Launcher(project, log), Counter()
    weights = {**FAULTS, launcher.kill_the_launcher: 4}
    faults = [*weights, *rng.choices(list(weights), list(weights.values()), k=count - len(weights))]
    rng.shuffle(faults)
    try:
        for fault in faults:
            launcher.wait_for_progress()
            wait_until(lambda fault=fault: fault(up_lab, rng))
            suffered[fault.__name__] += 1
            print(f"{time.strftime('%X')} {fault.__name__}, {launcher.done()} done", flush=True)
        launcher.wait_for_progress()
        for node in NODES:
            ssh(up_lab, node, f"touch {ledger}.hurry")
        wait_until(lambda: launcher.done() and launcher.process.poll() is not None, 900)
        assert launcher.process.returncode == 1, "the doomed trials fail"
    finally:
        launcher.process.kill()
        launcher.process.wait()
        up_lab.boot()
        rayrig("stop", project.out)

    launcher.done()
    events = defaultdict(dict)
    for node in NODES:
        for line in ssh(up_lab, node, f"touch {ledger}; cat {ledger}").splitlines():
            x, token, event, moment = line.split()
            events[int(x), event][token] = float(moment)
        assert ssh(up_lab, node, "pgrep -f '[s]leep 4321'", status=None) == ""
    results = project.results()
    assert [int(result["x"]) for result in results] == [row["x"] for row in rows]
    for result in results:
        x, trial, token = int(result["x"]), result["trial"], result["token"]
        assert result["status"] == ("failed" if kind_of(x) in DOOMED else "done"), result
        if kind_of(x) in DOOMED:
            continue
        assert launcher.recorded[trial] == [token], "recorded twice"
        assert token in events[x, "ended"], "the result is not of a run that ended"
        assert (project.out / "trials" / trial / "token").read_text() == token
        assert max(events[x, "began"].values()) < launcher.first_seen[trial], "run after its result"
    began, ended = (sum(len(events[r["x"], e]) for r in rows) for e in ("began", "ended"))
    assert began > len(rows), "no fault ever hit a trial"
    print(f"seed {seed}: {dict(suffered)}; {len(rows)} trials, {began} runs begun, {ended} ended")
