"""The names of cells and users, so that 5479, 5479.0 and "5 479" are one antenna."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from mltasks.antenna.data.dataset import Integers
from mltasks.sheets.tables.numbers import AmbiguousNumberError, decimal_mark, is_number, read_number
from mltasks.sheets.tables.sheet import is_error, text_of

MISSING = -1

_MISSING_MARKS = {"", "-", "--", "?", "na", "n/a", "n.a.", "nan", "nat", "none", "null", "<na>"}
_MISSING_MARKS |= {"\\n", "nil", "unknown", "missing", "inf", "-inf", "infinity"}
# Hexadecimal such as 12E3, padded codes such as 007 and telephone numbers stay as written.
_CODE = re.compile(r"[0-9]+([eE][0-9]+)?|0[0-9].*|\+.*|.*%")


@dataclass(frozen=True)
class Labels:
    """A column of names, as indices into the distinct ones."""

    codes: Integers  # Or MISSING.
    names: Sequence[str]


def is_missing(text: str) -> bool:
    return text.casefold() in _MISSING_MARKS or is_error(text)


def read_labels(columns: Sequence[pa.Array]) -> Labels:
    """The labels that these columns make together. A row that lacks any part has none."""
    labels = _read(columns[0])
    for column in columns[1:]:
        labels = _joined(labels, _read(column))
    return labels


def _read(column: pa.Array) -> Labels:
    encoded = column.dictionary_encode()
    texts = [text_of(text) for text in encoded.dictionary.to_pylist()]
    marks = _decimal_marks(texts)
    names: dict[str, int] = {}
    codes = [
        MISSING if is_missing(text) else names.setdefault(_name(text, marks), len(names))
        for text in texts
    ]
    return Labels(np.array(codes, np.int64)[encoded.indices.to_numpy()], list(names))


def _decimal_marks(texts: Sequence[str]) -> set[str]:
    """The marks that some value shows to be decimal. Any other groups an id's thousands."""
    return {mark for text in texts if not text.isdigit() and (mark := decimal_mark(text))}


def _name(text: str, decimal_marks: Collection[str]) -> str:
    if _CODE.fullmatch(text) or not is_number(text):
        return text
    try:
        digits = f"{read_number(text, decimal_marks):f}"
    except AmbiguousNumberError as error:
        return "-" * text.startswith("-") + error.head + error.tail
    return digits.rstrip("0").rstrip(".") if "." in digits else digits


def _joined(left: Labels, right: Labels) -> Labels:
    known = (left.codes != MISSING) & (right.codes != MISSING)
    pairs, inverse = np.unique(
        left.codes[known] * len(right.names) + right.codes[known], return_inverse=True
    )
    codes = np.full(len(known), MISSING)
    codes[known] = inverse
    parts = (divmod(pair, len(right.names)) for pair in pairs.tolist())
    return Labels(codes, [f"{left.names[a]}+{right.names[b]}" for a, b in parts])
