"""TensorFlow for the built-in trainer on this machine, installed only when first needed."""

import hashlib
import importlib.util
import logging
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from platformdirs import user_cache_path
from uv import find_uv_bin

from mltasks.engine.job import Job
from provision.node_lock import NODE_LOCK
from rayrig_common.errors import RayrigError

_log = logging.getLogger(__name__)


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
            _uv("venv", "--clear", "--python", sys.executable, environment)
            _uv("pip", "install", "--compile-bytecode", "--python", python, "-r", NODE_LOCK)
            ready.touch()
    return str(python)


def _uv(*arguments: str | Path) -> None:
    result = subprocess.run(
        [find_uv_bin(), "--quiet", *arguments], capture_output=True, text=True, check=False
    )
    if result.returncode:
        raise RayrigError(
            f"TensorFlow could not be installed:\n{result.stderr.strip()}\n"
            "Install rayrig with its `train` extra instead, or run on a cluster with -i."
        )
