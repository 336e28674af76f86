"""Make an artifact's folder from a run folder, and from nothing else of the author's."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job
from mltasks.engine.journal import Journal, record_in
from mltasks.engine.shipment import DamagedError
from mltasks.plan import Manifest, Plan, Requirements
from mltasks.planning.versions.digests import digests_of
from mltasks.planning.versions.manifest import with_manifest
from mltasks.record import Record
from mltasks.results.columns import columns_of
from mltasks.results.table import readable_again, write_csv
from mltasks.results.trial_results import trial_results_of
from rayrig.artifacts.anonymous import anonymous
from rayrig.artifacts.description import (
    FORMAT,
    GRID,
    PROJECT,
    README,
    RESULTS,
    AbsentFile,
    Artifact,
    sha256_of,
)
from rayrig.artifacts.locks import write_installed, write_locks
from rayrig.artifacts.project_files import Choice, check_patterns, choose, stored_files
from rayrig.artifacts.readme import readme
from rayrig.artifacts.reproduction import final_trials
from rayrig.artifacts.screening import variables_of
from rayrig_common.errors import InputError
from rayrig_common.scratch import scratch_folder


def read_ended_sweep(folder: SweepFolder) -> tuple[Job, Record]:
    with Journal(folder) as journal:
        job, record, ending = journal.job(), record_in(journal), journal.job_state().ending
    if job.plan.steps:
        raise InputError(
            f"{folder.root} is a flow, and only a sweep can be an artifact or be trained afresh "
            "from its run folder. Share the flow's file with its folder, for `rayrig flow`."
        )
    if ending is None:
        raise InputError(
            f"The sweep in {folder.root} has not ended. Wait for it with `rayrig attach`, or end "
            "it with `rayrig stop`."
        )
    if not final_trials(record):
        raise InputError(f"{folder.root} has no finished trial yet. Resume it with `rayrig sweep`.")
    return job, record


def collect(folder: SweepFolder, job: Job, record: Record, choice: Choice, root: Path) -> Artifact:
    """`root` is a folder that does not exist yet."""
    plan, grid = record.plan, folder.grid(job.plan.source.path)
    if not grid.is_file():
        raise InputError(f"{grid} is missing. Copy the whole run folder again, or the grid there.")
    check_patterns(choice, [grid.name, *plan.files, *plan.private])
    (root / GRID).mkdir(parents=True)
    shutil.copyfile(grid, root / GRID / grid.name)
    with scratch_folder(root.parent) as scratch:
        files = stored_files(folder, job, scratch)
        taken, absent = choose(files, job, choice)
        try:
            for name in taken:
                files[name].copy_to(root / PROJECT / name)
            requirements = write_locks(folder, plan, files, root)
        except DamagedError as error:
            raise InputError(f"{error}. Copy the whole run folder again.") from None
    for name in plan.empty_folders:
        (root / PROJECT / name).mkdir(parents=True, exist_ok=True)
    write_installed(record, root)

    plan = _portable(plan, root, taken, absent, requirements)
    record = replace(anonymous(record), plan=plan)
    rules = replace(job.rules, deadline=None, stop_at=None, expiry=None, expires=None)
    absent = [_with_variables(file, job.plan.private) for file in absent]
    paths = sorted(path for path in root.rglob("*") if path.is_file())
    checksums = {path.relative_to(root).as_posix(): sha256_of(path) for path in paths}
    artifact = Artifact(FORMAT, version("rayrig"), record, rules, checksums, absent)
    artifact.save(root)
    _write_results(record, root / RESULTS)
    (root / README).write_text(readme(artifact), "utf-8", "replace")
    return artifact


def _portable(
    plan: Plan,
    root: Path,
    taken: Sequence[str],
    absent: Sequence[AbsentFile],
    requirements: Requirements | None,
) -> Plan:
    """With the artifact's paths in place of the author's."""
    if plan.manifest is None:  # Of release 0.1.0.
        digests = digests_of({name: root / PROJECT / name for name in taken}, docstrings=True)
        plan = with_manifest(plan, Manifest(digests))
    assert plan.manifest is not None
    # A digest would let a reader try out passwords.
    secret = {file.name for file in absent if file.why != "large"}
    digests = {name: each for name, each in plan.manifest.digests.items() if name not in secret}
    return replace(
        plan,
        source=replace(plan.source, path=f"{GRID}/{Path(plan.source.path).name}", folders=()),
        files={name: f"{PROJECT}/{name}" for name in taken},
        manifest=replace(plan.manifest, digests=digests, once_named=(), ignored=(), given=()),
        requirements=requirements,
        project=plan.project and PROJECT,
        private={},
        notices=(),
    )


def _with_variables(file: AbsentFile, private: Mapping[str, str]) -> AbsentFile:
    names = variables_of(private[file.name]) if file.name in private else ()
    return replace(file, variables=tuple(name for name in names if name.isidentifier()))


def _write_results(record: Record, path: Path) -> None:
    results = trial_results_of(record)
    columns = readable_again(columns_of(record, results).all, record.plan.trainer)
    with path.open("wb") as file:
        write_csv(file, columns, results)
