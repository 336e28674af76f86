"""Which of a study's timed runs still hold. Its runs go by their trials' ids, as a sweep's do."""

from dataclasses import replace
from pathlib import Path

import msgspec

from mltasks.engine.entries import EarlierPlan
from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job
from mltasks.engine.journal import Journal
from mltasks.planning.versions.comparison import compare
from mltasks.planning.versions.earlier_plans import (
    earlier_plan_of,
    plan_with_history,
)
from mltasks.record import Attempt
from rayrig.scaling.study import WARM_UP, runs_in
from rayrig.sweeps.reruns import Reruns, with_plan
from rayrig_common.errors import InputError
from rayrig_common.files import atomic_write
from rayrig_common.messages import counted

_FILE = "versions.msgpack"


def with_earlier_ids(job: Job, reruns: Reruns) -> Job:
    """The job's home is the study's folder."""
    folder = Path(job.home)
    latest: dict[str, Attempt] = {}
    works: dict[str, tuple[Job, SweepFolder]] = {}  # One run for each set of trials.
    for run in sorted(runs_in(folder), key=lambda run: -run.journal.stat().st_mtime):
        try:
            with Journal(run) as journal:
                if run.root.name != WARM_UP:
                    works.setdefault(run.root.name.partition("-")[0], (journal.job(), run))
                    latest |= {k: v for k, v in journal.latest().items() if v.ending == "done"}
        except InputError:
            continue  # A damaged run is timed again.
    pasts = [EarlierPlan.of(past.plan, latest, released=past.released) for past in _stored(folder)]
    pasts += [earlier_plan_of(earlier, run, latest, job.plan) for earlier, run in works.values()]
    plan = plan_with_history(job, pasts)
    found = compare(plan, pasts, latest)
    outdated = f"the timed runs of {counted(len(found.stale), 'trial')}"
    if reruns.vouches(outdated, found.changes) if found.stale else reruns.keep_results:
        found = compare(plan, pasts, latest, vouch=True)
    return with_plan(job, found.plan)


def save_versions(job: Job) -> None:
    """So that what the user has vouched for lasts, even if nothing runs now."""
    folder = Path(job.home)
    new = EarlierPlan(replace(job.plan, files={}, notices=()), {})
    others = (past for past in _stored(folder) if past != new)
    with atomic_write(folder / _FILE) as draft:
        draft.write_bytes(msgspec.msgpack.encode([new, *others]))


def _stored(folder: Path) -> list[EarlierPlan]:
    """The newest first. Without them, each run still has the plan that it ran."""
    try:
        return msgspec.msgpack.decode((folder / _FILE).read_bytes(), type=list[EarlierPlan])
    except (OSError, msgspec.DecodeError):
        return []
