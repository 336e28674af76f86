"""What a run folder remembers of its earlier plans."""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import replace
from pathlib import Path

from mltasks.engine.entries import EarlierPlan
from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job
from mltasks.plan import Manifest, Plan
from mltasks.planning.versions.changes import remembering
from mltasks.planning.versions.comparison import FINISHED
from mltasks.planning.versions.manifest import ignoring, names_of, spelled_out, with_manifest
from mltasks.planning.versions.name_search import NameSearch
from mltasks.planning.versions.released import with_manifest_from_archive
from mltasks.record import Attempt


def earlier_plan_of(
    job: Job, folder: SweepFolder, latest: Mapping[str, Attempt], new: Plan
) -> EarlierPlan:
    """The folder's job, for which all of its trials' attempts hold. `new` is to replace it."""
    plan, released = job.plan, job.plan.manifest is None
    if released:
        plan = with_manifest_from_archive(job, folder.archive(job.bundle), new)
    return EarlierPlan.of(plan, latest, released=released)


def plan_with_history(job: Job, history: Sequence[EarlierPlan]) -> Plan:
    """The job's plan, without its node list and without earlier grids, node lists and logs."""
    plan, last = job.plan, history[0].plan.manifest if history else None
    if plan.manifest is None:
        return plan
    lists = (job.inventory, *job.node_lists)
    given = {*plan.manifest.given, *(name for path in lists for name in names_of(path, plan))}
    if last:
        given |= _still_unread(set(last.given) - given, plan.manifest, plan.files)
    manifest = replace(ignoring(plan.manifest, given), given=tuple(sorted(given)))
    if manifest.digests != plan.manifest.digests:
        plan = with_manifest(plan, manifest)
    return replace(plan, manifest=remembering(manifest, last) if last else manifest)


def _still_unread(names: Set[str], manifest: Manifest, files: Mapping[str, str]) -> Set[str]:
    """Those that are still there, and that the code does not spell out."""
    if not (there := names & files.keys()):
        return there
    code = {name: Path(files[name]) for name in (manifest.digests.keys() & files.keys()) - there}
    return there - spelled_out(NameSearch(there), code)


def version_of(attempt: Attempt, history: Iterable[EarlierPlan]) -> str | None:
    """Release 0.1.0 recorded none, so its attempts count under the files of its last launch."""
    released = (each for each in history if each.released and attempt.trial in each.numbers)
    return attempt.version or next((each.plan.version for each in released), None)


def versions_in_use(
    plan: Plan, history: Sequence[EarlierPlan], latest: Mapping[str, Attempt]
) -> Set[str]:
    """Those that a finished trial ran with, or a failed one that the plan still has."""
    planned = {trial.id for trial in plan.trials}
    results = (
        attempt
        for attempt in latest.values()
        if attempt.ending in FINISHED or (attempt.ending == "failed" and attempt.trial in planned)
    )
    return set(filter(None, (version_of(attempt, history) for attempt in results)))
