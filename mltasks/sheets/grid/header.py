"""Find the header row of a table among titles, legends and data."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from mltasks.sheets.grid.result_columns import result_columns
from mltasks.sheets.grid.stacked import ROWS_BELOW, IsKnown, Texts, at, heads_earlier_table
from mltasks.sheets.tables.numbers import is_number
from rayrig_common.messages import key_of

_HEADER_WITHIN = 200
_KNOWN_WEIGHT = 3
_COMMENT = re.compile(r"#+ ?\w+(:| \w+ )")  # But "# layers" is a name.


@dataclass(frozen=True)
class ExpectedHeader:
    """What the trainer expects of a header."""

    knows: IsKnown  # Whether a text is the name of one of its columns.
    suffices: Callable[[Texts], bool]  # Whether a header has all that it cannot do without.


def find_headers(rows: Sequence[Texts], expected: ExpectedHeader) -> list[int]:
    """Where the first table starts, and then the likeliest if that is a later one.

    A legend may use the same names, but makes no whole table.
    """
    best = _likeliest_header(rows, expected.knows)
    if best is None:
        return []
    for index, row in enumerate(rows[:best]):
        is_alike = is_another_header(row, rows[best], expected.knows, after_gap=True) and any(
            map(is_number, rows[index + 1][: len(row)])
        )
        is_table = is_alike or heads_earlier_table(rows, index, best, expected.knows)
        if is_table and expected.suffices(row):
            return [index, best]
    return [best]


def _likeliest_header(rows: Sequence[Texts], knows: IsKnown) -> int | None:
    filled = [index for index, row in enumerate(rows[:_HEADER_WITHIN]) if any(row)]
    scores = {}
    for position, index in enumerate(filled):
        if result_columns(rows[index]):
            return index
        below = [rows[later] for later in filled[position + 1 :][:ROWS_BELOW]]
        if score := _score(rows[index], rows[index - 1] if index else (), below, knows):
            scores[index] = score
    return max(scores, key=scores.__getitem__, default=None)


def _score(
    row: Texts, above: Texts, below: Sequence[Texts], knows: IsKnown
) -> tuple[int, bool] | None:
    """How many names have values below them, known ones counting for more; then a tie-break."""
    names = _names(row)
    known = sum(map(knows, names))
    # One known word among many is likelier a value that happens to be spelt like a name.
    credit = known if known > 1 or len(names) <= 2 else 0
    columns = [
        column
        for column, name in enumerate(row)
        if name in names and name != at(row, column + 1) and _used(below, column)
    ]
    numeric = sum(is_number(at(below[0], column)) for column in columns)
    is_comment = _COMMENT.match(row[0])
    is_data = len(_names(above)) > 1 and not numeric  # A row of text values.
    if not names or (not credit and (is_comment or is_data)):
        return None
    # A legend can be as wide as the header. Only the header has numbers below it.
    clear = numeric == len(columns) > 1 if any(above) else 2 * numeric > len(columns)
    return len(columns) + _KNOWN_WEIGHT * credit, clear


def read_header(
    rows: Sequence[Texts], index: int, knows: IsKnown, free: int
) -> tuple[range, list[str]]:
    """The one or two rows of the header at `index`, and its names.

    The rows before `free` belong to an earlier table.
    """
    first = index
    if _completes(rows, index + 1, knows):
        index += 1
    names = list(rows[index])
    above = rows[index - 1] if index > free else ()
    if len(_names(above)) > 1 or any(map(knows, above)):
        below = rows[index + 1 :][:ROWS_BELOW]
        names += [""] * (len(above) - len(names))
        results = result_columns(names)
        uses = Counter(name for column, name in enumerate(names) if name and column not in results)
        group = ""
        for column, name in enumerate(names):
            upper = at(above, column)
            group = upper or group
            if uses[name] > 1 and column not in results:
                names[column] = f"{group} {name}"
            elif not name and _used(below, column):
                names[column] = upper
            if names[column] != name:
                first = index - 1
    return range(first, index + 1), [" ".join(name.split()) for name in names]


def is_another_header(row: Texts, header: Texts, knows: IsKnown, after_gap: bool) -> bool:
    """Whether a row among the data starts a new table."""
    if not after_gap:
        return row[:1] == header[:1] and [*filter(None, row)] == [*filter(None, header)]
    names = _names(row)
    keys = {key_of(name) for name in header if name}
    familiar = sum(knows(name) or key_of(name) in keys for name in names)
    return familiar >= min(2, len(keys)) and 2 * familiar > sum(map(bool, row))


def _completes(rows: Sequence[Texts], index: int, knows: IsKnown) -> bool:
    """Whether this row names columns that the row above leaves unnamed, or names as a group."""
    if index + 1 >= len(rows) or any(map(is_number, rows[index])):
        return False
    upper, below = rows[index - 1], rows[index + 1 :][:ROWS_BELOW]
    return any(
        name
        and at(upper, column) in ("", at(upper, column - 1))
        and (knows(name) or any(is_number(at(row, column)) for row in below))
        for column, name in enumerate(rows[index])
        if column
    )


def _names(row: Texts) -> set[str]:
    """The row's texts, if it has more of them than of numbers."""
    words = [text for text in row if text and not is_number(text)]
    return set(words) if 2 * len(words) > sum(map(bool, row)) else set()


def _used(rows: Sequence[Texts], column: int) -> bool:
    return any(at(row, column) for row in rows)
