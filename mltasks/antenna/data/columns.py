"""Taking a dataset's columns out of its rows, as compact arrays of text."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mltasks.antenna.data.dataset import Integers
from mltasks.antenna.data.layout import DatasetLayout
from mltasks.sheets.tables.sheet import Cell, Row, Unsaved, text_of

_BATCH_ROWS = 1024


@dataclass(frozen=True)
class TextColumns:
    """The rows below the header that are not empty."""

    texts: Mapping[int, pa.Array]
    rows: Integers  # Where each stands in the sheet, from 0.
    overlong: Integers  # Indices of those with more values than the header has names.


def read_columns(layout: DatasetLayout) -> TextColumns:
    chunks: dict[int, list[pa.Array]] = {column: [] for column in sorted(layout.used)}
    width = len(layout.header.names)
    empty: list[int] = []
    overlong: list[int] = []
    count = 0
    rows = islice(layout.sheet.rows(), layout.header.first_row, None)
    while batch := list(islice(rows, _BATCH_ROWS)):
        for index, row in enumerate(batch):
            if len(row) != width:
                batch[index] = [*row, *[""] * (width - len(row))]
                if layout.sheet.name is None and not _is_empty(row[width:]):
                    overlong.append(count + index)
        for column, chunk in chunks.items():
            chunk.append(_texts([row[column] for row in batch]))
        cellless = pc.indices_nonzero(pc.equal(chunks[layout.cell[0]][-1], "")).to_pylist()
        empty += [count + index for index in cellless if _is_empty(batch[index])]
        count += len(batch)

    kept = np.delete(np.arange(count), empty)
    return TextColumns(
        {
            column: pa.chunked_array(chunk, pa.string()).combine_chunks().take(kept)
            for column, chunk in chunks.items()
        },
        rows=kept + layout.header.first_row,
        overlong=np.searchsorted(kept, overlong),
    )


def _texts(cells: list[Cell]) -> pa.Array:
    try:
        return pc.utf8_trim_whitespace(pa.array(cells, pa.string()))
    except pa.ArrowTypeError:
        texts = ["" if cell is Unsaved.FORMULA else text_of(cell) for cell in cells]
        return pa.array(texts, pa.string())


def _is_empty(row: Row) -> bool:
    return not any(map(text_of, row))
