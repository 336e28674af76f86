"""Give a job its environment: build its lock once, on the backend."""

import json
import logging
import re
import tarfile
import tempfile
from collections.abc import Mapping
from dataclasses import asdict, replace
from io import BytesIO
from pathlib import Path
from typing import Any

from mltasks.engine.job import Environment, Job
from mltasks.plan import Requirements
from mltasks.planning.requirements import folder_of, name_of
from playbooks.controller import downloads
from provision.errors import NodeError
from rayrig.backends.base import Backend
from rayrig.environments.build_script import ANSWER
from rayrig.environments.import_paths import import_paths
from rayrig.environments.lock import CONDA_FILE, PIP_FILE, Lock
from rayrig.environments.locking import Locks
from rayrig_common.errors import InputError, RayrigError

_log = logging.getLogger(__name__)

_SCRIPT = Path(__file__).with_name("build_script.py")


def with_environment(job: Job, locks: Locks, backend: Backend) -> Job:
    """The job, once its environment is on the machine that holds the backend's sweeps."""
    if (requirements := job.plan.requirements) is None:
        return replace(job, import_paths=import_paths(job.plan, None))
    there = _run_script(backend, {"action": "look"})
    lock = locks.lock_for(there["platform"])
    locks.keep(lock)
    if lock.name not in there["built"]:
        _log.info("Installing %s on %s. This happens once.", name_of(requirements), backend.name)
        _build(lock, requirements, backend)
    environment = Environment(f"{backend.environments}/{lock.name}", locks.key(lock.platform))
    return replace(job, environment=environment, import_paths=import_paths(job.plan, lock))


def _build(lock: Lock, requirements: Requirements, backend: Backend) -> None:
    from playbooks.controller.conda import channel_url, micromamba, public_channel_url

    files: dict[str, bytes | Path] = {
        CONDA_FILE: lock.conda.replace(public_channel_url(), channel_url()).encode(),
        PIP_FILE: lock.pip.encode(),
        "authorities.pem": downloads.certificates(),
        "micromamba": micromamba(lock.platform),
        **{name: folder_of(requirements) / path for name, path in lock.archives.items()},
    }
    local = [asdict(package) for package in lock.local]
    request = {"action": "build", "name": lock.name, "variables": lock.variables, "local": local}
    hosts = sorted(set(re.findall(r"https?://[^/\s\"]+", lock.conda + lock.pip)))
    try:
        with backend.download_variables([*hosts, *downloads.index_urls()]) as variables:
            _run_script(backend, request | {"downloads": variables}, files)
    except FileNotFoundError as error:
        raise InputError(f"{name_of(requirements)} needs {error.filename}. Put it back.") from None
    except NodeError as error:
        raise RayrigError(f"{name_of(requirements)} could not be installed. {error}") from None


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
