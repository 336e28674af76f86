"""Parquet files, as a sheet whose first row holds the column names."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.parquet import ParquetFile

from mltasks.errors import InputError
from mltasks.tables.limits import Limits
from mltasks.tables.sheet import Row, Sheet

_BATCH_ROWS = 8192


def read_parquet(path: Path, content: bytes, limits: Limits) -> Sheet:
    def rows() -> Iterator[Row]:
        try:
            file = ParquetFile(pa.BufferReader(content))
            limits.check_rows(path, file.metadata.num_rows)
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            limits.check_size(path, sum(group.total_byte_size for group in groups))
            yield file.schema_arrow.names
            for batch in file.iter_batches(_BATCH_ROWS):
                yield from zip(*map(_texts, batch.columns), strict=True)
        except (pa.ArrowException, OSError) as error:
            raise InputError(
                f"{path}: the Parquet file is damaged or incomplete ({error}). Write it again."
            ) from None

    return Sheet(path, rows)


def _texts(column: pa.Array) -> list[str]:
    try:
        text = pc.cast(column, pa.string())
    except pa.ArrowException:
        return [""] * len(column)  # Lists, structures and raw bytes name no cell, user or time.
    texts: list[str] = text.fill_null("").to_numpy(zero_copy_only=False).tolist()
    return texts
