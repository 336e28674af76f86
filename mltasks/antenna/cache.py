"""Arrays that all of a node's trials need, computed by the first to ask."""

import hashlib
import os
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from filelock import FileLock

from mltasks.antenna.examples import Array


def cached_arrays(
    cache: Path, key: Sequence[object], compute: Callable[[], Sequence[Array]]
) -> list[Array]:
    """The result of `compute`, mapped from disk so that the node's slots share one copy."""
    name = hashlib.sha256(repr((_code_digest(), *key)).encode()).hexdigest()[:32]
    folder = cache / name
    with FileLock(cache / f"{name}.lock"):
        if not folder.is_dir():
            unfinished = cache / f"{name}.part"
            unfinished.mkdir(exist_ok=True)
            for number, array in enumerate(compute()):
                with (unfinished / f"{number:03}.npy").open("wb") as file:
                    np.save(file, array)
                    file.flush()
                    os.fsync(file.fileno())  # Or a power cut could leave it empty for good.
            unfinished.rename(folder)
    return [np.load(path, mmap_mode="r") for path in sorted(folder.glob("*.npy"))]


def _code_digest() -> str:
    """A cache may outlive the version of rayrig that filled it."""
    sources = sorted(Path(__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
