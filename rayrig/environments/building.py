"""Give a job its environment: lock the requirements once, and build them once on the backend."""

import json
import logging
import platform
import sys
import tarfile
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from io import BytesIO
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Environment, Job
from mltasks.ids import content_id
from mltasks.plan import Plan, Requirements
from mltasks.planning.requirements import read_requirements
from mltasks.planning.versions.manifest import trainers_of
from playbooks.controller import downloads
from provision.errors import NodeError
from rayrig.backends.base import Backend
from rayrig.environments.build_script import ANSWER, platform_name
from rayrig.environments.lock import CONDA_FILE, PIP_FILE, Lock
from rayrig_common.errors import InputError, RayrigError

_log = logging.getLogger(__name__)

_SCRIPT = Path(__file__).with_name("build_script.py")


class Locks:
    """Finds a plan's lock in its run folder or in this machine's cache, or else resolves it."""

    def __init__(self, plan: Plan, folder: SweepFolder | None, *, is_resumed: bool = False) -> None:
        self._plan, self._folder, self._is_resumed = plan, folder, is_resumed
        self._gpus = any(trial.needs.gpus for trial in plan.trials)

    def check(self, *, is_local: bool) -> None:
        """Refuse impossible requirements before any node is asked what it is."""
        if self._plan.requirements:
            is_like_this = is_local or sys.platform == "linux"
            here = platform_name(platform.system(), platform.machine())
            import_paths(self._plan, self.lock_for(here if is_like_this else "linux-64"))

    def lock_for(self, platform: str) -> Lock:
        requirements = self._requirements
        base = _base_of(requirements)
        stored = self._folder and Lock.load(self._folder.lock(self.key(platform)))
        if stored and (self._is_resumed or stored.is_current(base)):
            return stored
        cache = user_cache_path("rayrig") / "locks" / content_id([self.key(platform), str(base)])
        if (cached := Lock.load(cache)) and cached.is_current(base):
            return cached
        if self._is_resumed:
            self._check_unchanged(platform)
        from rayrig.environments.resolving import resolve  # Slow to import.

        _log.info("Resolving %s.", describe(requirements))
        (lock := resolve(requirements, platform, gpus=self._gpus)).save(cache)
        return lock

    def keep(self, lock: Lock) -> None:
        if self._folder:
            lock.save(self._folder.lock(self.key(lock.platform)))

    def key(self, platform: str) -> str:
        return content_id([self._requirements.digest, platform, self._gpus])

    @property
    def _requirements(self) -> Requirements:
        assert self._plan.requirements is not None
        return self._plan.requirements

    def _check_unchanged(self, platform: str) -> None:
        planned = self._requirements
        file = Path(planned.path) if planned.path else None
        if file and not (file.is_file() and read_requirements(file, planned.python) == planned):
            raise InputError(
                f"The run folder has no lock for {platform} machines, and {file} has changed or "
                "gone. Name the grid and --requirements instead, with this folder as --out."
            )


def with_environment(job: Job, locks: Locks, backend: Backend) -> Job:
    """The job, once its environment is on the machine that holds the backend's sweeps."""
    if (requirements := job.plan.requirements) is None:
        return replace(job, import_paths=import_paths(job.plan, None))
    there = _run_script(backend, {"action": "look"})
    lock = locks.lock_for(there["platform"])
    locks.keep(lock)
    if lock.name not in there["built"]:
        _log.info("Installing %s on %s. This happens once.", describe(requirements), backend.name)
        _build(lock, requirements, backend)
    environment = Environment(f"{backend.environments}/{lock.name}", locks.key(lock.platform))
    return replace(job, environment=environment, import_paths=import_paths(job.plan, lock))


def import_paths(plan: Plan, lock: Lock | None) -> tuple[str, ...]:
    """The shipped folders from which the project's own packages are imported."""
    is_package = not plan.files.keys().isdisjoint(("pyproject.toml", "setup.py", "setup.cfg"))
    has_src = any(name.startswith("src/") for name in plan.files)
    paths = ["src"] * has_src + ["."] if is_package else []
    paths += _beside_entries(plan)
    for package in lock.local if lock else ():
        assert plan.requirements is not None
        folder = (_base_of(plan.requirements) / package.folder).resolve()
        found = [n for each in (folder / "src", folder) if (n := _shipped_as(each, plan.files))]
        if not found and package.folder != ".":
            raise InputError(
                f"{describe(plan.requirements)} installs {package.name} from {folder}, which is "
                "not shipped. Give --project a folder that holds it too, or list a wheel of it."
            )
        paths += found
    return tuple(dict.fromkeys(paths))


def _beside_entries(plan: Plan) -> Iterator[str]:
    """For a project that declares no package: where those lie that its trainers may import."""
    packages = {Path(name).parent for name in plan.files if name.endswith("/__init__.py")}
    if Path("src") not in packages and any(each.parent == Path("src") for each in packages):
        yield "src"
    for trainer in trainers_of(plan).values():
        for file in (Path(word) for word in trainer.target if word.endswith(".py")):
            if file.parent in packages:
                yield str(next(up for up in file.parents if up not in packages))
            if trainer.kind == "function" and file.parent.name:
                yield "."


def describe(requirements: Requirements) -> str:
    return Path(requirements.path).name if requirements.path else f"Python {requirements.python}"


def _base_of(requirements: Requirements) -> Path:
    return Path(requirements.path).parent if requirements.path else Path("/")


def _shipped_as(folder: Path, files: Mapping[str, str]) -> str | None:
    for name, path in files.items():
        if Path(path).is_relative_to(folder):
            inner = Path(path).relative_to(folder).as_posix()
            if name == inner or name.endswith(f"/{inner}"):
                return name.removesuffix(inner).rstrip("/") or "."
    return None


def _build(lock: Lock, requirements: Requirements, backend: Backend) -> None:
    from playbooks.controller.conda import channel_url, micromamba

    files: dict[str, bytes | Path] = {
        CONDA_FILE: lock.conda.encode(),
        PIP_FILE: lock.pip.encode(),
        "authorities.pem": downloads.certificates(),
        "micromamba": micromamba(lock.platform),
        **{name: _base_of(requirements) / path for name, path in lock.archives.items()},
    }
    local = [asdict(package) for package in lock.local]
    request = {"action": "build", "name": lock.name, "variables": lock.variables, "local": local}
    try:
        with backend.download_variables([channel_url(), *downloads.index_urls()]) as variables:
            _run_script(backend, request | {"downloads": variables}, files)
    except FileNotFoundError as error:
        raise InputError(f"{describe(requirements)} needs {error.filename}. Put it back.") from None
    except NodeError as error:
        raise RayrigError(f"{describe(requirements)} could not be installed. {error}") from None


def _run_script(
    backend: Backend, request: Mapping[str, object], files: Mapping[str, bytes | Path] = {}
) -> Any:
    order = json.dumps({**request, "folder": backend.environments}).encode()
    with tempfile.TemporaryFile() as packed:
        with tarfile.open(fileobj=packed, mode="w", dereference=True) as archive:
            for name, content in {**files, "main.py": _SCRIPT, "request.json": order}.items():
                if isinstance(content, Path):
                    archive.add(content, name)
                else:
                    (member := tarfile.TarInfo(name)).size = len(content)
                    archive.addfile(member, BytesIO(content))
        packed.seek(0)
        answer = json.loads(backend.run_python(packed).rpartition(ANSWER)[2].splitlines()[0])
    if "error" in answer:
        raise NodeError(f"On {backend.name}, {answer['error']}")
    return answer
