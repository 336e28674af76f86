"""A table in GitHub's Markdown."""

import re

from rayrig.exports.numbers import Number
from rayrig.exports.table import Cell, Table
from rayrig_common.messages import without_controls

# An underscore between letters or digits is never emphasis.
_SPECIAL = re.compile(r"[\\`*\[\]<>|~$&]|(?<![^\W_])_|_(?![^\W_])")


def markdown_table(table: Table) -> str:
    rows = [[escaped(column.heading) for column in table.columns]]
    rows += ([_cell(cell) for cell in row] for row in table.rows)
    widths = [max(3, *map(len, texts)) for texts in zip(*rows, strict=True)]
    shapes = list(zip(widths, (column.is_numeric for column in table.columns), strict=True))
    rows.insert(1, [":".rjust(width, "-") if right else "-" * width for width, right in shapes])
    lines = (
        " | ".join(
            text.rjust(width) if right else text.ljust(width)
            for text, (width, right) in zip(row, shapes, strict=True)
        )
        for row in rows
    )
    return "".join(f"| {line} |\n" for line in lines) + f"\n{escaped(table.caption)}\n"


def escaped(text: str) -> str:
    """On one line, and with no markup."""
    return _SPECIAL.sub(r"\\\g<0>", " ".join(without_controls(text).split()))


def _cell(cell: Cell) -> str:
    text = _number(cell.content) if isinstance(cell.content, Number) else escaped(cell.content)
    return f"**{text}**" if cell.is_best else text


def _number(number: Number) -> str:
    power = f"e{number.exponent}" if number.exponent else ""
    return " \N{PLUS-MINUS SIGN} ".join(f"{p}{power}" for p in (number.mean, number.deviation) if p)
