"""Rows and columns that look like data but are not: legends, totals and rows commented out."""

import math
import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from statistics import mean, median

from mltasks.sheets.grid.header import Knows, Texts
from mltasks.sheets.grid.result_columns import result_columns
from mltasks.sheets.tables.numbers import is_number, read_number
from rayrig_common.messages import key_of

_LEGEND = re.compile(r"legend[aes]?|leyenda|glossary|abbreviations")
_STATISTICS = {"average": mean, "avg": mean, "mean": mean, "median": median}
_SUMS = ("sum", "total")


def legend_columns(header: Texts, below: Sequence[Texts], knows: Knows) -> range:
    """The columns of phrases that are headed as a legend and stand apart from the table."""
    results = result_columns(header)
    for start, name in enumerate(header):
        if not _LEGEND.fullmatch(key_of(name)) or knows(name):
            continue
        later = (column for column in range(start, len(header)) if header[column] not in ("", name))
        end = next(later, None)
        apart_left = start == 0 or not header[start - 1]
        apart_right = end is None or end in results or not header[end - 1]
        alone = not any(header[:start]) and (end is None or end in results)
        phrases = any(" " in " ".join(row[start:end]).strip() for row in below)
        if apart_left and apart_right and phrases and not alone:
            return range(start, end or max(map(len, [header, *below])))
    return range(0)


def without(row: Texts, columns: range) -> Texts:
    if not columns:
        return row
    return ["" if column in columns else text for column, text in enumerate(row)]


def is_summary(row: Texts, above: Iterable[Texts]) -> bool:
    """Whether the row names a statistic and gives it. The word alone may be a value: a pooling."""
    label = key_of(next(filter(None, row)))
    if label not in (*_STATISTICS, *_SUMS):
        return False
    rows = list(above)
    matches = []
    for column, text in enumerate(row):
        if (value := read_number(text, ".,")) is None:
            continue
        found = (read_number(other[column], ".,") for other in rows if column < len(other))
        numbers = [number for number in found if number is not None]
        if len(set(numbers)) > 1:
            exact = _STATISTICS[label](numbers) if label in _STATISTICS else sum(numbers)
            matches.append(_rounds_to(Decimal(exact), value))
    return bool(matches) and all(matches)


def commented_out(texts: Sequence[Texts], rows: Sequence[int]) -> set[int]:
    """The rows that start like #0.2 where all others start with a number. #1 alone is a label."""
    marked = {row for row in rows if texts[row][0][:1] == "#" and is_number(texts[row][0][1:])}
    others = [texts[row][0] for row in rows if marked and row not in marked and texts[row][0]]
    return marked if others and all(map(is_number, others)) else set()


def _rounds_to(exact: Decimal, shown: Decimal) -> bool:
    """An export has only the decimals that were shown. A whole number must be exact."""
    decimals = -int(shown.as_tuple().exponent)
    return math.isclose(exact, shown, abs_tol=0.5 * 10.0**-decimals if decimals > 0 else 0)
