"""Whole columns through Arrow, which is several times faster than going row by row."""

from collections.abc import Sequence
from typing import IO

import pyarrow as pa
from pyarrow import csv


def csv_columns(
    file: IO[bytes], encoding: str, separator: str, skip: int, width: int, columns: Sequence[int]
) -> list[pa.ChunkedArray] | None:
    """The columns' text below the first `skip` lines, or None if any row is of another width."""
    names = [str(column) for column in range(width)]
    wanted = [names[column] for column in columns]
    try:
        reader = csv.open_csv(
            file,
            csv.ReadOptions(
                column_names=names, skip_rows=skip, encoding=encoding.removesuffix("-sig")
            ),
            csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            csv.ConvertOptions(
                include_columns=wanted, column_types=dict.fromkeys(wanted, pa.string())
            ),
        )
        table: list[pa.ChunkedArray] = reader.read_all().columns
    except (pa.ArrowException, ValueError):
        return None
    return table
