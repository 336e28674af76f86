"""The sweeps that a study is made of."""

import secrets
import time
from dataclasses import replace
from pathlib import Path

from mltasks.engine.job import Job
from mltasks.ids import content_id
from mltasks.plan import Trial
from mltasks.record import Machine
from rayrig.scaling.study import WARM_UP, Point, Study


def warm_up_job(study: Study, job: Job) -> Job:
    """A trial for each worker, which fills the nodes' caches and shows faults early."""
    largest = Point(study.workers[-1], study.orders[0], 0)
    whole = timed_job(study, job, largest)
    distinct = list({trial.id: trial for trial in whole.plan.trials}.values())
    plan = replace(whole.plan, trials=distinct[: largest.workers])
    return replace(whole, plan=plan, home=str(Path(job.home, "runs", WARM_UP)))


def timed_job(study: Study, job: Job, point: Point) -> Job:
    if study.on_nodes:
        rules = replace(job.rules, order=point.order, nodes=point.workers)
    else:
        rules = replace(job.rules, order=point.order, slots=point.workers, nodes=1)
    copies = range(point.workers if study.weak else 1)
    trials = [_copy(trial, number) for number in copies for trial in job.plan.trials]
    return replace(
        job,
        id=secrets.token_hex(6),
        requested=time.time(),
        plan=replace(job.plan, trials=trials),
        rules=rules,
        home=str(job.home / study.run_folder(point)),
    )


def with_even_slots(job: Job, machine: Machine) -> Job:
    """Give trials one core at every size, or less where the largest size has too few.

    A slot's usual share is the machine over the slots, so one worker would have all the threads.
    """
    share = min(1, machine.cpus / machine.slots)
    trials = [
        replace(trial, needs=replace(trial.needs, cpus=trial.needs.cpus or share))
        for trial in job.plan.trials
    ]
    return replace(job, plan=replace(job.plan, trials=trials))


def _copy(trial: Trial, number: int) -> Trial:
    return replace(trial, id=content_id([trial.id, number])) if number else trial
