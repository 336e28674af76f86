"""Append samples to a node's trace files so that a crash never leaves one there twice."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec
from filelock import FileLock

from monitoring.host import NO_RAW_LOGS
from monitoring.tables import COLUMNS, Row, TableName, to_csv, write_parquet
from rayrig_common.files import atomic_write


@dataclass(frozen=True)
class Cursor:
    """How much of each monitor's data has been fetched. It is stored in `.progress.json`."""

    skew: int = 0  # Seconds by which the node's clock was ahead of the head's.
    atop_offsets: Mapping[str, int] = field(default_factory=dict)  # In each log on the node.
    netdata_until: int = 0  # On the head's clock.
    psutil_until: int = 0  # Likewise.
    ray_until: float = 0
    sizes: Mapping[str, int] = field(default_factory=dict)  # Of the files here.


class Store:
    """An append counts once `commit` has recorded it. Otherwise the next append overwrites it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._cursor_file = folder / ".progress.json"
        self.cursor = Cursor()
        if self._cursor_file.exists():
            self.cursor = msgspec.json.decode(self._cursor_file.read_bytes(), type=Cursor)
        # A file that the user has deleted starts afresh.
        self._sizes = {n: size for n, size in self.cursor.sizes.items() if (folder / n).exists()}

    def append_raw(self, name: str, header: bytes, records: bytes) -> None:
        if not (self._folder.parent / NO_RAW_LOGS).exists():
            self._append(name, records if name in self._sizes else header + records)

    def append_rows(self, table: TableName, rows: Sequence[Row]) -> None:
        """Add rows whose `time` is in Unix seconds on the node's clock."""
        if not rows:
            return
        name = f"{table}.csv"
        is_new = name not in self._sizes
        (self._folder / f"{table}.parquet").unlink(missing_ok=True)
        self._append(name, to_csv(rows, table, header=is_new, skew=self.cursor.skew))

    def commit(self, **changes: Any) -> None:
        """Record what has been appended, together with these changes to the cursor."""
        self.cursor = replace(self.cursor, sizes=dict(self._sizes), **changes)
        with atomic_write(self._cursor_file, durable=True) as draft:
            draft.write_bytes(msgspec.json.encode(self.cursor))

    def save_parquet(self) -> None:
        """Write each table as Parquet too."""
        for table in COLUMNS:
            name = f"{table}.csv"
            size = self.cursor.sizes.get(name)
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
