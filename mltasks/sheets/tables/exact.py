"""A grid that was given as Python's values, in a file that keeps each of them as it is."""

import json
from collections.abc import Sequence
from pathlib import Path

from mltasks.plan import Value
from mltasks.sheets.grid.cells import spelled
from mltasks.sheets.tables.sheet import ExactCell, Row, Sheet
from rayrig_common.errors import InputError

START = b'{"rayrig grid":'


def write_exact(
    path: Path, header: Sequence[str], rows: Sequence[Sequence[Sequence[Value]]]
) -> None:
    """Each cell is the list of its values."""
    path.write_text(json.dumps({"rayrig grid": 1, "header": header, "rows": rows}), "ascii")


def read_exact(path: Path, content: bytes) -> Sheet:
    try:
        document = json.loads(content)
        rows: list[Row] = [list(map(str, document["header"]))]
        rows += ([_cell(values) for values in row] for row in document["rows"])
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path}: the file is damaged. Give the grid from Python again.") from None
    return Sheet(Path("grid"), lambda: iter(rows), is_exact=True)


def _cell(values: Sequence[Value]) -> str:
    if not values:
        return ""
    cell = ExactCell(" | ".join(spelled(v) if isinstance(v, str) else str(v) for v in values))
    cell.values = tuple(values)
    return cell
