"""Arrays that all of a node's trials need, computed by the first to ask."""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from filelock import FileLock

from mltasks.antenna.data.dataset import Array
from rayrig_common.files import atomic_write


def cached_arrays(
    cache: Path, key: Sequence[object], compute: Callable[[], Sequence[Array]]
) -> list[Array]:
    """The result of `compute`, mapped from disk so that the node's slots share one copy."""
    name = hashlib.sha256(repr((_code_digest(), *key)).encode()).hexdigest()[:32]
    folder = cache / name
    with FileLock(cache / f"{name}.lock"):
        if not folder.is_dir():
            arrays = compute()
            with atomic_write(folder, durable=True) as draft:
                draft.mkdir()
                for number, array in enumerate(arrays):
                    np.save(draft / f"{number:03}.npy", array)
    return [np.load(path, mmap_mode="r") for path in sorted(folder.glob("*.npy"))]


def _code_digest() -> str:
    """A cache may outlive the version of rayrig that filled it."""
    sources = sorted(Path(__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
