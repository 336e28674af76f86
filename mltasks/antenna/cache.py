"""What a node computes once, for all of its slots and for later sweeps."""

import functools
import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from filelock import FileLock

from mltasks.antenna.data.dataset import Array
from rayrig_common.file_cache import FileCache
from rayrig_common.files import atomic_write

Key = Sequence[object]  # All that a result depends on, but for this package's code.
Pieces = Callable[[], Iterable[Array]]  # Gives an array's rows, some at a time.


@dataclass(frozen=True)
class NodeCache:
    folder: Path  # The sweep's own, which goes when the sweep ends.
    lasting: FileCache

    def file(self, key: Key, write: Callable[[Path], object]) -> Path:
        """The file that `write` makes. That is called only if the node does not have the file."""
        name = digest_of(key)
        path = self.folder / name
        with FileLock(self.folder / f"{name}.lock"):
            if not path.exists():
                with atomic_write(path, durable=True) as draft:
                    if not self.lasting.take(name, draft):
                        write(draft)
                self.lasting.add(name, path)
        return path

    def array(self, key: Key, length: int, pieces: Pieces) -> Array:
        """It is mapped from disk, so that the node's slots share one copy."""

        def write(path: Path) -> None:
            with path.open("wb") as file:
                for piece in pieces():
                    if not file.tell():
                        header = np.lib.format.header_data_from_array_1_0(piece)
                        header["shape"] = (length, *piece.shape[1:])
                        np.lib.format.write_array_header_1_0(file, header)
                    file.write(piece.tobytes())

        return np.asarray(np.load(self.file(key, write), mmap_mode="r"))


def digest_of(key: Key) -> str:
    return hashlib.sha256(repr((_code_digest(), np.__version__, *key)).encode()).hexdigest()


@functools.cache
def _code_digest() -> str:
    """A cache may outlive the version of rayrig that filled it."""
    sources = sorted(Path(__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
