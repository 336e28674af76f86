"""TensorFlow for the built-in trainer on this machine, installed only when first needed."""

import hashlib
import importlib.util
import logging
import platform
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from platformdirs import user_cache_path
from uv import find_uv_bin

from mltasks.engine.job import Job
from provision.node_lock import NODE_LOCK, locked_versions
from rayrig_common.errors import RayrigError
from rayrig_common.scratch import scratch_folder

_log = logging.getLogger(__name__)

_TOO_NEW = (3, 14)  # gensim has no wheel for it, so the trainer gets the nodes' Python instead.


def with_local_python(job: Job) -> Job:
    """For trials that run in this machine's own environment."""
    is_builtin = job.plan.trainer.kind == "builtin"
    return replace(job, python=python_with_tensorflow()) if is_builtin else job


def python_with_tensorflow() -> str | None:
    """None if this Python will do; else one that has the very packages that nodes get."""
    if all(importlib.util.find_spec(name) for name in ("tensorflow", "keras", "gensim")):
        return None
    from filelock import FileLock  # Slow to import.

    name = hashlib.sha256(NODE_LOCK.read_bytes() + sys.version.encode()).hexdigest()[:16]
    environment = user_cache_path("rayrig", ensure_exists=True) / f"trainer-{name}"
    python, ready = environment / "bin" / "python", environment / "ready"
    with FileLock(environment.with_suffix(".lock")):
        if not (ready.exists() and python.exists()):
            _log.info("Installing TensorFlow into %s. This happens once.", environment)
            _create(environment)
            options = ("--compile-bytecode", "--python", python, "-r", NODE_LOCK)
            _run(find_uv_bin(), "pip", "install", *options)
            ready.touch()
    return str(python)


def _create(environment: Path) -> None:
    if sys.version_info < _TOO_NEW:
        _run(find_uv_bin(), "venv", "--clear", "--python", sys.executable, environment)
        return
    from playbooks.controller import conda
    from rayrig.environments.build_script import platform_name

    system = platform_name(platform.system(), platform.machine())
    try:
        packages = conda.explicit_list([f"python=={locked_versions()['python']}"], system)
        micromamba = conda.micromamba(system)
    except Exception as error:  # rattler's errors have no common base.
        raise RayrigError(
            f"The built-in trainer needs an older Python, and conda-forge gave none: {error}"
        ) from None
    shutil.rmtree(environment, ignore_errors=True)
    with scratch_folder() as scratch:
        (listed := scratch / "conda.txt").write_text(packages)
        options = ("--root-prefix", scratch, "--prefix", environment, "--file", listed)
        _run(micromamba, "create", "--yes", "--no-rc", *options)


def _run(*command: str | Path) -> None:
    result = subprocess.run([*command, "--quiet"], capture_output=True, text=True, check=False)
    if result.returncode:
        raise RayrigError(
            f"TensorFlow could not be installed:\n{result.stderr.strip()}\n"
            "Install rayrig with its `train` extra instead, or run on a cluster with -i."
        )
