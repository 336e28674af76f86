"""An artifact's `locks` folder: the trials' own environment, and the packages that they had."""

import os
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from mltasks.engine.folder import SweepFolder
from mltasks.plan import Plan, Requirements
from mltasks.planning.requirements import folder_of, name_of
from mltasks.record import Machine, Record
from rayrig.artifacts.description import GET_AGAIN, LOCKS, PROJECT, Artifact
from rayrig.artifacts.project_files import ProjectFile
from rayrig.environments.lock import Lock
from rayrig.environments.locking import Locks
from rayrig_common.errors import InputError

INSTALLED = f"{LOCKS}/installed.txt"


def last_machine(record: Record) -> Machine | None:
    """The node of the trial that ended last."""
    ran = [attempt for attempt in record.attempts if attempt.node]
    last = max(ran, key=lambda attempt: attempt.finished or 0, default=None)
    machines = (machine for launch in record.launches[::-1] for machine in launch.machines)
    return next((machine for machine in machines if last and machine.name == last.node), None)


def write_installed(record: Record, root: Path) -> None:
    """As pip reads it. Release 0.1.0 recorded only a few packages, among the node's software."""
    if machine := last_machine(record):
        others = ("processor", "system", "python", "rayrig")
        packages = machine.packages or machine.software
        lines = [f"{name}=={number}\n" for name, number in packages.items() if name not in others]
        (root / LOCKS).mkdir(exist_ok=True)
        (root / INSTALLED).write_text("".join(lines), "utf-8")


def write_locks(
    folder: SweepFolder, plan: Plan, files: Mapping[str, ProjectFile], root: Path
) -> Requirements | None:
    """Copy the locks, with the wheels that they name. Gives the requirements as they lie there."""
    if (declared := plan.requirements) is None:
        return None
    shipped = {Path(path).resolve(): name for name, path in plan.files.items()}
    base, project = folder_of(declared), Path(plan.project or "/").resolve()

    def in_project(path: Path) -> str | None:
        real = path.resolve()
        return f"{PROJECT}/{real.relative_to(project)}" if real.is_relative_to(project) else None

    def copy_wheel(name: str, path: Path) -> str:
        target = root / LOCKS / name
        if stored := files.get(shipped.get(path.resolve(), "")):
            stored.copy_to(target)
        elif path.is_file():
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, target)
        else:
            raise InputError(
                f"{name_of(declared)} installs {path}, which is gone, and the run folder has no "
                "copy. Put it back."
            )
        return f"{LOCKS}/{name}"

    home = in_project(base) or LOCKS
    for lock in _locks_of(folder, plan):
        local = [
            replace(each, folder=os.path.relpath(in_project(base / each.folder) or home, home))
            for each in lock.local
        ]
        wheels = {name: copy_wheel(name, base / path) for name, path in lock.archives.items()}
        replace(lock, local=local, archives=wheels, stamps={}).save(root / LOCKS / lock.platform)
    path = declared.path and os.path.normpath(f"{home}/{Path(declared.path).name}")
    return replace(declared, path=path)


def read_locks(artifact: Artifact, root: Path, shown: Path) -> Iterator[Lock]:
    """`root` is where the artifact lies for good."""
    for folder in sorted(file.parent for file in (root / LOCKS).glob("*/lock.json")):
        lock = Lock.load(folder)
        if lock is None or not set(lock.archives.values()) <= artifact.checksums.keys():
            raise InputError(f"{shown}: its lock for {folder.name} cannot be read. {GET_AGAIN}")
        yield replace(lock, archives={k: str(root / path) for k, path in lock.archives.items()})


def _locks_of(folder: SweepFolder, plan: Plan) -> Iterator[Lock]:
    """One for each kind of machine that the sweep has run on. Earlier requirements left others."""
    locks = Locks(plan, folder)
    for path in sorted(folder.lock("*").parent.glob(folder.lock("*").name)):
        if (lock := Lock.load(path)) and path == folder.lock(locks.key(lock.platform)):
            yield lock
