"""Parquet files, as a sheet whose first row holds the column names."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.parquet import ParquetFile

from mltasks.sheets.tables.limits import Limits
from mltasks.sheets.tables.sheet import Row, Sheet
from rayrig_common.errors import InputError

_BATCH_ROWS = 1024


def read_parquet(path: Path, content: bytes, limits: Limits) -> Sheet:
    with _reading(path):
        file = ParquetFile(pa.BufferReader(content))
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        limits.check_size(path, sum(group.total_byte_size for group in groups))
        limits.check_rows(path, file.metadata.num_rows)
        names = file.schema_arrow.names

    def rows() -> Iterator[Row]:
        yield names
        with _reading(path):
            for batch in file.iter_batches(_BATCH_ROWS):
                yield from zip(
                    *(_texts(column).to_pylist() for column in batch.columns), strict=True
                )

    return Sheet(path, rows)


def _texts(column: pa.Array) -> pa.Array:
    try:
        return pc.cast(column, pa.string()).fill_null("")
    except pa.ArrowException:
        return pa.repeat("", len(column))  # Lists and raw bytes name no cell, user or time.


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        raise InputError(
            f"{path}: the Parquet file is damaged or incomplete ({error}). Write it again."
        ) from None
