"""The columns that a grid names as `features` and as `split`, which are never found by name."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from mltasks.antenna.data.columns import TextColumns
from mltasks.antenna.data.dataset import Dataset, Integers, Mark
from mltasks.antenna.data.labels import is_missing
from mltasks.antenna.data.layout import DatasetLayout
from mltasks.antenna.data.options import OptionError
from mltasks.antenna.data.timestamps import Floats
from mltasks.sheets.grid.notation import CellError, Notation, decimal_marks
from mltasks.sheets.tables.sheet import text_of
from rayrig_common.messages import counted, key_of, quoted

_TRUTH = {"true": 1.0, "false": 0.0}
_UNAVAILABLE = 2**31 - 1  # What Android gives for a signal that it could not measure.
_MARKS = {
    **dict.fromkeys(("train", "training"), Mark.TRAIN),
    **dict.fromkeys(("val", "valid", "validation", "dev"), Mark.VALIDATE),
    **dict.fromkeys(("test", "testing"), Mark.TEST),
}


@dataclass(frozen=True)
class NamedColumns:
    """Each result has an entry for every row. Only the `usable` rows are read and checked."""

    layout: DatasetLayout
    columns: TextColumns
    usable: Integers

    def features(self) -> dict[str, Floats]:
        """By the column's name. A gap is NaN."""
        texts = {
            each: self.columns.texts[each].unique().to_pylist() for each in self.layout.features
        }
        shown = {column: decimal_marks(distinct) for column, distinct in texts.items()}
        features: dict[str, Floats] = {}
        for column, marks in shown.items():
            notation = Notation.of(marks, set().union(*shown.values()), whole=False)
            name = self.layout.names([column])
            name = f"{name} ({column + 1})" if name in features else name
            features[name] = self._read("features", column, partial(_number, notation=notation))
        return features

    def marks(self) -> NDArray[np.int8] | None:
        if not self.layout.split:
            return None
        return self._read("split", self.layout.split[0], _mark).astype(np.int8)

    def _read(self, option: str, column: int, read: Callable[[str], float]) -> Floats:
        encoded = self.columns.texts[column].take(self.usable).dictionary_encode()
        codes, values = encoded.indices.to_numpy(), []
        for code, text in enumerate(encoded.dictionary.to_pylist()):
            try:
                values.append(read(text_of(text)))
            except CellError as error:
                row = int(self.columns.rows[self.usable[codes == code]].min())
                place, name = self.layout.sheet.place(row, column), self.layout.names([column])
                raise OptionError(option, f"{place}, column {quoted(name)}: {error}") from None
        found = np.zeros(len(self.columns.rows))
        found[self.usable] = np.take(values, codes)
        return found


def split_notices(place: str, dataset: Dataset, marks: NDArray[np.int8] | None) -> Iterator[str]:
    """What to know before quoting a split's results. `marks` are of all rows that were read."""
    if dataset.marks is None or marks is None:
        return
    is_scored = dataset.marks >= Mark.VALIDATE
    if filtered := int((marks >= Mark.VALIDATE).sum() - is_scored.sum()):
        rows = counted(filtered, "row")
        yield f"{place}: days or changes_only leaves out {rows} marked val or test."
    if first := int((is_scored & (dataset.positions == 0)).sum()):
        yield (
            f"{place}: a user's first row has no history, and cannot be scored. That leaves out "
            f"{counted(first, 'row')} marked val or test."
        )
    parts = {Mark.TRAIN: ("train", "val or test"), Mark.VALIDATE: ("val", "test")}
    for mark, (name, later) in parts.items():
        if late := int(((dataset.marks == mark) & dataset.follows(dataset.marks > mark)).sum()):
            yield (
                f"{place}: the split is not in the order of time. A {later} row of the same user "
                f"comes before {counted(late, 'row')} marked {name}, and is part of their history."
            )


def _number(text: str, notation: Notation) -> float:
    if is_missing(text):
        return math.nan
    number = _TRUTH.get(text.casefold(), notation.number(text))
    if number is None or not math.isfinite(number):
        raise CellError(
            f"a feature must be a number, not {quoted(text)}. Correct or empty that cell, or take "
            "the column out of features."
        )
    return math.nan if number == _UNAVAILABLE else float(number)


def _mark(text: str) -> Mark:
    if is_missing(text):
        return Mark.HISTORY
    if key_of(text) not in _MARKS:
        raise CellError(
            f"{quoted(text)} is no part of a split. Write train, val or test, or empty the cell "
            "for a row that is only history."
        )
    return _MARKS[key_of(text)]
