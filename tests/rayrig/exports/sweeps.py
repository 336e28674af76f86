"""Run folders with a journal and curves, made without running anything."""

import math
from dataclasses import replace

from mltasks.engine.entries import JobState
from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job, Rules
from mltasks.engine.journal import Journal
from mltasks.goal import Goal
from mltasks.plan import Plan, Source, Trainer, Trial
from mltasks.record import Attempt

# By rank. The third has the best mean, but of one seed only.
LOSSES = [
    ({"lr": 0.01, "opt": "adam"}, [0.21, 0.25, 0.23]),
    ({"lr": 0.0001, "opt": "adam"}, [0.5, 0.52, 0.57]),
    ({"lr": 1, "opt": "sgd"}, [0.4, 0.5, 3e94]),
    ({"lr": 0.01, "opt": "sgd"}, [0.1, math.nan, None]),
    ({"lr": 1, "opt": "adam"}, [None, None, None]),
]


def write_sweep(folder, combinations=LOSSES, metric="loss", **others):
    """None is a seed that fails. `others` are further metrics, as functions of the first."""
    trials, attempts, run = [], [], SweepFolder(folder)
    folder.mkdir(exist_ok=True)
    metric = (goal := Goal.parse(metric)).metric
    for row, (params, values) in enumerate(combinations, 2):
        for seed, value in enumerate(values):
            trials.append(trial := Trial(f"t{row}s{seed}", row, params, seed))
            attempt = Attempt(trial.id, 1, "a", 0, 1, 100, 100 + row, "failed", "ValueError")
            if value is not None:
                metrics = {metric: value, **{name: of(value) for name, of in others.items()}}
                attempt = replace(attempt, ending="done", error=None, metrics=metrics)
                run.trial(trial.id).mkdir(parents=True)
                curve = f'epoch,"{metric}"\n1,{value + 1}\n2,{value}\n'
                (run.trial(trial.id) / "curve.csv").write_text(curve)
            attempts.append(attempt)
    plan = Plan(Source("/data/grid.csv", None, 1), Trainer("function", ("a.py", "train")), trials)
    with Journal(run, create=True) as journal:
        job = Job("job", 0, plan, Rules(goal))
        journal.write(job, *attempts, JobState(ending="complete"))
    return folder
