"""A run folder in which the test does a local scheduler's writing, step by step."""

import fcntl
import time
from contextlib import contextmanager
from dataclasses import replace

from mltasks.engine import live
from mltasks.engine.entries import JobState
from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job, Rules
from mltasks.engine.journal import Journal
from mltasks.goal import Goal
from mltasks.plan import Plan, Source, Trainer, Trial
from mltasks.record import Attempt, Launch, Machine


class RunningSweep:
    """Trial `tN` is in row N."""

    def __init__(self, folder, journal):
        self.folder, self.journal, self.began = folder, journal, time.time() - 100
        self.job = Job("job", self.began, None, Rules(Goal("score", "max")))
        self.attempts = {}

    def plan(self, params, **changes):
        trials = [Trial(f"t{row}", row, each) for row, each in params.items()]
        plan = Plan(Source("/data/grid.csv", None, 1), Trainer("function", ("a.py", "f")), trials)
        self.job = replace(self.job, **{"plan": plan, **changes})
        self.journal.write(self.job)

    def launch(self, nodes="ab"):
        machines = [Machine(name, 4, 0, 2**33, 2) for name in nodes]
        self.journal.write(Launch(self.began, self.began + 1, machines))

    def start(self, row, node="a", slot=0):
        attempt = Attempt(f"t{row}", 1, node, slot, 2, self.began + 2 + len(self.attempts) / 100)
        self.attempts[row] = attempt
        self.folder.live(attempt).mkdir(parents=True)
        self.journal.write(attempt)

    def report(self, row, *scores):
        curve = self.folder.live(self.attempts[row]) / live.CURVE
        lines = curve.read_text().splitlines() if curve.exists() else ["epoch,score,loss"]
        lines += [f"{epoch},{score},{1 - score}" for epoch, score in enumerate(scores, len(lines))]
        curve.write_text("\n".join([*lines, ""]))

    def print(self, row, text):
        with (self.folder.live(self.attempts[row]) / live.part_name(0)).open("a") as log:
            log.write(text)

    def finish(self, row, error=None, **metrics):
        attempt = self.attempts[row]
        self.folder.trial(attempt.trial).parent.mkdir(exist_ok=True)
        live.keep(self.folder, attempt, self.folder.trial(attempt.trial))
        ending = "failed" if error else "done"
        ended = replace(attempt, finished=time.time(), ending=ending, error=error, metrics=metrics)
        self.journal.write(ended)

    def end(self, ending="complete", problem=None):
        self.journal.write(JobState(ending=ending, problem=problem))


@contextmanager
def running_sweep(root, params):
    """It holds the scheduler's lock until the block ends."""
    folder = SweepFolder(root)
    folder.private.mkdir(parents=True)
    with Journal(folder, create=True) as journal, folder.scheduler_lock.open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        sweep = RunningSweep(folder, journal)
        sweep.plan(params)
        yield sweep
