"""From what the user asked for to a checked study, and the job that each of its runs varies."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self, cast, get_args

from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job, Order
from mltasks.ids import content_id
from mltasks.planning.rows import MOST_TRIALS
from mltasks.s3.address import refuse_address
from rayrig.scaling.history import with_earlier_ids
from rayrig.scaling.study import Study, is_study
from rayrig.sweeps.request import Request, new_job
from rayrig_common.errors import InputError

_MOST_SLOTS = 1024  # Each is two processes, so more on one machine is a slip of the finger.


@dataclass(frozen=True)
class StudyRequest:
    """The options of `rayrig scale`. Lists are sequences, or text such as "1,2,4"."""

    sweep: Request
    workers: str | Sequence[int]
    orders: str | Sequence[str]
    repeats: int
    weak: bool

    @classmethod
    def of(cls, arguments: Mapping[str, Any]) -> Self:
        """As `Request.of`."""
        sweep = dict(arguments)
        own = [sweep.pop(name) for name in ("workers", "order", "repeats", "weak")]
        return cls(Request.of(sweep), *own)


def planned_study(request: StudyRequest) -> tuple[Study, Job]:
    """The job's home is the study's folder."""
    sweep, workers, orders = request.sweep, _workers(request.workers), _orders(request.orders)
    if request.repeats < 1:
        raise InputError(f"--repeats is {request.repeats}. Give a whole number of 1 or more.")
    if sweep.inventory is None and sweep.slots is not None:
        raise InputError("--slots needs -i. On this machine, --workers counts the slots.")
    if sweep.inventory is None and workers[-1] > _MOST_SLOTS:
        raise InputError(f"--workers has {workers[-1]}, but {_MOST_SLOTS} slots are the most.")
    out = sweep.out or Path("runs", f"{sweep.grid.stem}-scaling")
    refuse_address(out, "a study's folder")
    _refuse_to_overwrite(out)
    job = new_job(replace(sweep, out=out))
    _check_trials(job, copies=workers[-1] if request.weak else 1)
    job = with_earlier_ids(job, sweep.reruns)
    trials = [(trial.id, repr(trial.needs)) for trial in job.plan.trials]
    study = Study(
        grid=sweep.grid.name,
        work=content_id([trials, request.weak, job.inventory, sweep.slots])[:6],
        workers=workers,
        orders=orders,
        repeats=request.repeats,
        weak=request.weak,
        on_nodes=sweep.inventory is not None,
    )
    return study, job


def _workers(given: str | Sequence[int]) -> tuple[int, ...]:
    words = _words(given)
    if not words or not all(re.fullmatch(r"0*[1-9][0-9]{0,8}", word) for word in words):
        raise InputError(
            f'--workers "{",".join(words)}" is not understood. Write sizes of 1 or more, as 1,2,4.'
        )
    return tuple(sorted(set(map(int, words))))


def _orders(given: str | Sequence[str]) -> tuple[Order, ...]:
    words, known = _words(given), get_args(Order)
    if not words or not set(words) <= set(known):
        raise InputError(
            f'--order "{",".join(words)}" is unknown. Choose {" or ".join(known)}, or compare '
            f"them with {','.join(known)}."
        )
    return cast(tuple[Order, ...], tuple(dict.fromkeys(words)))


def _words(given: str | Sequence[object]) -> list[str]:
    return given.replace(",", " ").split() if isinstance(given, str) else list(map(str, given))


def _refuse_to_overwrite(out: Path) -> None:
    taken = (SweepFolder(out).journal, out / "report.html", out / "scaling.csv", out / "runs")
    if not is_study(out) and (found := next(filter(Path.exists, taken), None)):
        raise InputError(
            f"{out} holds {found.name}, and is not a scaling study. Choose another --out."
        )


def _check_trials(job: Job, copies: int) -> None:
    grid, trials = Path(job.plan.source.path).name, job.plan.trials
    for trial in trials:
        if trial.needs.alone:
            raise InputError(
                f"{grid}, row {trial.row}: it runs alone, on the whole cluster. To scale such a "
                "program, give it a workers column and use `rayrig sweep`."
            )
        if trial.needs.node is not None:
            raise InputError(
                f"{grid}, row {trial.row}: it names a node, but a study chooses the nodes. "
                "Empty that cell."
            )
    if copies * len(trials) > MOST_TRIALS:
        raise InputError(
            f"{grid}: --weak makes {copies * len(trials):,} trials of it at the largest size, but "
            f"{MOST_TRIALS:,} is the most. Use fewer rows."
        )
