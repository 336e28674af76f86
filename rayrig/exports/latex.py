"""A table in LaTeX. It is plain ASCII, and needs no package but booktabs."""

import logging
import re
from collections.abc import Iterable

from rayrig.exports.latex_text import escaped, unprintable_in
from rayrig.exports.numbers import Number
from rayrig.exports.table import Cell, Table
from rayrig_common.messages import listing

_log = logging.getLogger(__name__)

_ROWS_ON_A_PAGE = 40


def latex_table(table: Table, name: str) -> str:
    """`name` goes into its label."""
    headings = [column.heading for column in table.columns]
    rows = [_row(map(_cell, row)) for row in table.rows]
    if baselines := rows[table.combinations :]:
        rows[table.combinations :] = [r"\midrule", *baselines]
    alignments = "".join("r" if column.is_numeric else "l" for column in table.columns)
    body = [r"\toprule", _row(map(escaped, headings)), r"\midrule", *rows, r"\bottomrule"]
    lines = [
        r"% Needs \usepackage{booktabs}.",
        r"\begin{table}",
        r"  \centering",
        rf"  \caption{{{escaped(table.caption)}}}",
        rf"  \label{{tab:{'-'.join(re.findall('[A-Za-z0-9]+', name)) or 'sweep'}}}",
        r"  \smallskip",
        rf"  \begin{{tabular}}{{{alignments}}}",
        *(f"    {line}" for line in body),
        r"  \end{tabular}",
        r"\end{table}",
    ]
    texts = [cell.content for row in table.rows for cell in row if isinstance(cell.content, str)]
    if letters := unprintable_in("".join([*headings, *texts])):
        _log.warning("pdflatex has no %s, so the table gives their code points.", listing(letters))
    if len(rows) > _ROWS_ON_A_PAGE:
        _log.warning("The table's %s rows may not fit on a page. --top N cuts it.", len(rows))
    return "\n".join(lines) + "\n"


def _row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def _cell(cell: Cell) -> str:
    if not isinstance(cell.content, Number):
        return escaped(cell.content)
    text = _number(cell.content)
    if not cell.is_best:
        return text
    has_math = cell.content.exponent or text.startswith("$")
    return rf"\textbf{{\boldmath{text}}}" if has_math else rf"\textbf{{{text}}}"


def _number(number: Number) -> str:
    parts = [part for part in (number.mean, number.deviation) if part]
    if number.exponent:
        digits = r" \pm ".join(parts)
        return rf"${f'({digits})' if number.deviation else digits} \times 10^{{{number.exponent}}}$"
    return r" $\pm$ ".join(parts).replace("-", "$-$")
