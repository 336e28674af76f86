"""A node's folder of traces, which grows in increments and holds each sample once."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec
import pandas as pd
from filelock import FileLock

from monitoring.tables import SCHEMAS, Table, to_csv, write_parquet


@dataclass(frozen=True)
class Progress:
    """How far collection has come."""

    skew: int = 0  # Seconds by which the node's clock was ahead of the common one.
    atop_offsets: Mapping[str, int] = field(default_factory=dict)  # In each log on the node.
    netdata_until: int = 0  # On the common clock.
    ray_until: float = 0
    sizes: Mapping[str, int] = field(default_factory=dict)  # Of the files here.


class Store:
    """Appends count only once `commit` has recorded them; others are undone at the next append."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._progress_file = folder / ".progress.json"
        self.progress = Progress()
        if self._progress_file.exists():
            self.progress = msgspec.json.decode(self._progress_file.read_bytes(), type=Progress)
        # A file that the user has deleted starts afresh.
        self._sizes = {n: size for n, size in self.progress.sizes.items() if (folder / n).exists()}

    def append_raw(self, name: str, header: bytes, records: bytes) -> None:
        self._append(name, records if name in self._sizes else header + records)

    def append_rows(self, table: Table, rows: pd.DataFrame) -> None:
        """Add rows whose `time` is in Unix seconds on the node's clock."""
        if rows.empty:
            return
        name = f"{table}.csv"
        corrected = rows.assign(time=rows["time"] - self.progress.skew)
        (self._folder / f"{table}.parquet").unlink(missing_ok=True)
        self._append(name, to_csv(corrected, table, header=name not in self._sizes))

    def commit(self, **changes: Any) -> None:
        """Record what has been appended, together with these changes to the progress."""
        self.progress = replace(self.progress, sizes=dict(self._sizes), **changes)
        partial = self._progress_file.with_suffix(".partial")
        _write_at(partial, 0, msgspec.json.encode(self.progress))
        partial.replace(self._progress_file)

    def seal(self) -> None:
        """Write each table as Parquet too."""
        for table in SCHEMAS:
            name = f"{table}.csv"
            size = self.progress.sizes.get(name)
            if size and name in self._sizes and not (self._folder / f"{table}.parquet").exists():
                _write_at(self._folder / name, size, b"")
                write_parquet(self._folder, table)

    def _append(self, name: str, content: bytes) -> None:
        size = self._sizes.get(name, 0)
        _write_at(self._folder / name, size, content)
        self._sizes[name] = size + len(content)


@contextmanager
def open_store(folder: Path) -> Iterator[Store]:
    """The folder's store, for one collector at a time."""
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".lock"):
        yield Store(folder)


def _write_at(path: Path, offset: int, content: bytes) -> None:
    with path.open("ab") as file:
        file.truncate(offset)
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
