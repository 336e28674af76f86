"""`rayrig sweep ARTIFACT --out NEW`: the request and job that train an artifact afresh.

A run folder is made into an artifact first. Either way, the stored trials run, and the grid is not
read again.
"""

import filecmp
import logging
import os
import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job, Rules
from mltasks.plan import Plan, Requirements
from mltasks.planning import PlanOptions
from mltasks.planning.requirements import check_use
from mltasks.planning.versions.digests import digests_of, is_env_file
from mltasks.planning.versions.manifest import BUILTIN_TRAINER, REQUIREMENTS, with_manifest
from mltasks.s3.address import refuse_address
from rayrig.artifacts.archive import unpack
from rayrig.artifacts.collect import collect, read_ended_sweep
from rayrig.artifacts.description import (
    DESCRIPTION,
    ORIGINAL,
    PROJECT,
    README,
    RESULTS,
    Artifact,
    check_files,
    is_artifact,
    read_artifact,
    sha256_of,
    stem_of,
)
from rayrig.artifacts.locks import read_locks
from rayrig.artifacts.needs import described
from rayrig.artifacts.project_files import Choice
from rayrig.artifacts.reproduction import final_trials
from rayrig.environments.locking import Locks
from rayrig.scaling.study import is_study
from rayrig.sweeps.request import Request, check_folder, new_job, with_kept_rules
from rayrig.sweeps.run_folder import explaining_write_errors
from rayrig.sweeps.s3 import is_run_folder, viewed_folder
from rayrig_common.errors import InputError
from rayrig_common.files import atomic_write
from rayrig_common.messages import counted, listing
from rayrig_common.scratch import scratch_folder

_log = logging.getLogger(__name__)

_MOST_NAMED = 10


def rerun_job(request: Request) -> tuple[Job, Request]:
    """Puts the artifact in the new run folder, once all that it needs has been found."""
    source, out = request.grid, request.out or Path("runs", stem_of(request.grid))
    if replace(request.planning, project=None) != PlanOptions() or request.asha or request.search:
        raise InputError(
            f"{source} has its own trials and trainer. Leave out --trainer, --command, --sheet, "
            "--rows, --sample, --asha and --search."
        )
    refuse_address(out, "the run folder of a rerun")
    check_folder(out)
    root = out.resolve() / ORIGINAL
    with (
        explaining_write_errors(SweepFolder(out)),
        scratch_folder(next(filter(Path.exists, root.parents))) as scratch,
    ):
        staged = _staged(source, scratch)
        check_files(artifact := read_artifact(staged, source), staged, source)
        is_there = _holds(out, staged, source)
        if is_there:
            check_files(artifact, root, out / ORIGINAL)
        supplied = _supplied(artifact, request)
        request = _with_variables(artifact, replace(request, out=out))
        plan = request.checked(_plan(artifact, staged, supplied, request.declared()))
        job = new_job(request, lambda _: plan)
        if not is_there:
            _copy(artifact, staged, root)
    job = replace(job, plan=_plan(artifact, root, supplied, request.declared()))
    if request.declared() is None and job.plan.requirements:
        for lock in read_locks(artifact, root, source):
            Locks(job.plan, SweepFolder(root.parent)).keep(lock)
    if is_there:
        _log.info("Resuming the rerun in %s. Give a new --out to train every trial again.", out)
    else:
        _log.info("Training %s of %s afresh.", counted(len(job.plan.trials), "trial"), source)
    return replace(job, rules=_rules(job.rules, artifact.rules)), request


def _staged(source: Path, scratch: Path) -> Path:
    if is_study(source):
        raise InputError(
            f"{source} is a scaling study, whose times belong to its cluster. Repeat it with "
            f"`rayrig scale`, or name one of its runs: a folder in {source}/runs."
        )
    if is_run_folder(source):
        with viewed_folder(source, lambda name: name.startswith("input/")) as here:
            job, record = read_ended_sweep(folder := SweepFolder(here))
            collect(folder, job, record, Choice(include=["*"]), scratch / ORIGINAL)
        return scratch / ORIGINAL
    refuse_address(source, "an artifact")
    return source if source.is_dir() else unpack(source, scratch)


def _holds(out: Path, staged: Path, source: Path) -> bool:
    """Whether the folder has this rerun already. Results from elsewhere would pass for its own."""
    own = out / ORIGINAL / DESCRIPTION
    if own.is_file() and filecmp.cmp(own, staged / DESCRIPTION, shallow=False):
        return True
    if SweepFolder(out).journal.exists() or os.path.lexists(out / ORIGINAL) or is_artifact(out):
        raise InputError(
            f"{out} holds other work, and {source} is to be trained afresh. Choose a new folder "
            "with --out."
        )
    return False


def _copy(artifact: Artifact, staged: Path, root: Path) -> None:
    """Only its own files, since an unpacked folder may have gained others, or hold `root`."""
    names = (*artifact.checksums, DESCRIPTION, README, RESULTS)
    with atomic_write(root) as draft:
        for name in (name for name in names if (staged / name).is_file()):
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(staged / name, draft / name)


def _with_variables(artifact: Artifact, request: Request) -> Request:
    given = request.variables
    others = [name for name in artifact.rules.variables if name not in given]
    if others:
        _log.info("The trials get %s as set here.", listing(others))
    return replace(request, env={**dict.fromkeys(others), **given})


def _supplied(artifact: Artifact, request: Request) -> dict[str, Path]:
    """The files that the artifact lacks, as the user has them. Raises InputError for the rest."""
    folder = request.root or Path.cwd()
    found = {f.name: folder / f.name for f in artifact.absent if (folder / f.name).is_file()}
    if problems := [*_missing_variables(artifact, request), *_missing_data(artifact, folder)]:
        raise InputError(*problems)
    if lacking := [described(file) for file in artifact.absent if file.name not in found]:
        _log.warning(
            "The trials run without %s. If they need that, put it in %s, or name its folder with "
            "--project.",
            "; ".join(lacking[:_MOST_NAMED]),
            folder,
        )
    if request.inventory is None:
        _check_paths_here(artifact)
    elif artifact.paths_on_nodes:
        _log.warning("Each node must have %s.", listing(artifact.paths_on_nodes))
    return found


def _missing_variables(artifact: Artifact, request: Request) -> Iterator[str]:
    for name in artifact.rules.variables:
        if name not in request.variables and name not in os.environ:
            yield (
                f"The trials had the variable {name}, and values are never stored. Give --env "
                f"{name}=VALUE, or --env {name}= to go on without it."
            )


def _missing_data(artifact: Artifact, folder: Path) -> Iterator[str]:
    problems = []
    for file in (file for file in artifact.absent if file.why == "large"):
        if not (path := folder / file.name).is_file():
            problems.append(f"The trials need {described(file)}, and there is no {path}.")
        elif sha256_of(path) != file.sha256:
            problems.append(f"The trials need {described(file)}, and {path} has other content.")
    yield from problems[:_MOST_NAMED]
    if problems:
        yield (
            f"An artifact leaves out large data. Get the {counted(len(problems), 'file')} from the "
            "author, and name the folder with --project."
        )


def _check_paths_here(artifact: Artifact) -> None:
    paths = {name: Path(name) for name in artifact.paths_on_nodes}
    if missing := [name for name, path in paths.items() if not path.is_file()]:
        raise InputError(
            f"The rows name {listing(missing)}, which no artifact holds, since the path is "
            "absolute. Get the data from the author, and put it there."
        )
    here = digests_of(paths, docstrings=False)
    if changed := [name for name in paths if here[name] != artifact.paths_on_nodes[name]]:
        _log.warning("The author's trials had other content in %s.", listing(changed))


def _plan(
    artifact: Artifact, root: Path, supplied: dict[str, Path], declared: Requirements | None
) -> Plan:
    """The finished trials, on whichever node has room. `declared` replaces their packages."""
    plan = artifact.record.plan
    trials = [replace(t, needs=replace(t.needs, node=None)) for t in final_trials(artifact.record)]
    paths = {name: root / path for name, path in plan.files.items()} | supplied
    locked = plan.requirements
    plan = replace(
        plan,
        source=replace(
            plan.source, path=str(root / plan.source.path), folders=(str(root / PROJECT),)
        ),
        trials=trials,
        files={name: str(path) for name, path in paths.items() if not is_env_file(name)},
        private={name: str(path) for name, path in paths.items() if is_env_file(name)},
        requirements=locked and replace(locked, path=locked.path and str(root / locked.path)),
        project=plan.project and str(root / PROJECT),
    )
    # A file or a package that is given later then outdates the results, as in any sweep.
    optional = {f.name for f in artifact.absent if f.why != "large"} & supplied.keys()
    digests = digests_of({name: supplied[name] for name in optional}, docstrings=True)
    if declared:
        check_use(plan := replace(plan, requirements=declared))
        digests[REQUIREMENTS] = declared.digest
    if plan.trainer.kind == "builtin":
        from mltasks.planning.builtin.schema import NUMBERS_VERSION  # Only this one needs NumPy.

        digests[BUILTIN_TRAINER] = str(NUMBERS_VERSION)
    if digests and plan.manifest:
        return with_manifest(
            plan, replace(plan.manifest, digests={**plan.manifest.digests, **digests})
        )
    return plan


def _rules(given: Rules, kept: Rules) -> Rules:
    """Early stopping and search go by timing, and the trials that they let finish are known."""
    order = kept.order if given.order == Rules.order else given.order
    return replace(with_kept_rules(given, kept), asha=False, search=None, order=order)
