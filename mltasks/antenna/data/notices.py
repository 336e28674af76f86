"""Notices about a dataset that can be read, but whose values may be wrong."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow.compute as pc

from mltasks.antenna.data.columns import TextColumns
from mltasks.antenna.data.dataset import Integers
from mltasks.antenna.data.labels import MISSING, Labels, read_labels
from mltasks.antenna.data.layout import Layout
from mltasks.antenna.data.times import Times
from mltasks.antenna.data.timestamps import has_zone
from rayrig_common.messages import counted, numbered, quoted

# Six digits at most, for a number that has more: how spreadsheets and %g shorten a long one.
_ROUNDED = r"^-?[0-9]([.,][0-9]{1,5})?[eE]\+(0?[6-9]|[1-9][0-9])$"


def rounded_numbers(layout: Layout, columns: TextColumns, used: Sequence[int]) -> Iterator[str]:
    for column in used:
        texts = columns.texts[column]
        if not pc.any(pc.match_substring(texts, "+")).as_py():  # Far quicker than the pattern.
            continue
        index = pc.index(pc.match_substring_regex(texts, _ROUNDED), True).as_py()
        if index >= 0:
            yield (
                f"{layout.sheet.place(int(columns.rows[index]), column)}: "
                f"{quoted(texts[index].as_py())} seems to have lost digits, so different values of "
                f"{layout.header[column]} may be read as one. Export the dataset again from its "
                "source, with that column as text."
            )


def missing_offsets(
    layout: Layout, columns: TextColumns, used: Sequence[int], times: Times, usable: Integers
) -> Iterator[str]:
    """A time without an offset is taken as UTC, which is unlikely among others that have one."""
    ahead = (times.local != times.values)[usable]
    if not ahead.any():
        return
    bare = usable[~ahead]
    for column in used:
        bare = bare[~has_zone(columns.texts[column].take(bare))]
    if len(bare):
        shown = numbered("row", (columns.rows[bare] + 1).tolist())
        yield (
            f"{layout.sheet.place()}: column {layout.names(used)} has offsets, but none in "
            f"{counted(len(bare), 'row')} ({shown}), where UTC is assumed. If those are local "
            "times, add their offset, as in 2024-01-31T09:30:00+09:00."
        )


def shared_cell_ids(layout: Layout, columns: TextColumns, cells: Labels) -> Iterator[str]:
    """A network numbers its cells anew in each area."""
    if not layout.area:
        return
    areas = read_labels([columns.texts[column] for column in layout.area])
    known = (cells.codes != MISSING) & (areas.codes != MISSING)
    codes, area_codes = cells.codes[known], areas.codes[known]
    an_area = np.zeros(len(cells.names), np.int64)
    an_area[codes] = area_codes
    shared = codes[an_area[codes] != area_codes]
    if len(shared):
        both = layout.names(layout.area + layout.cell)
        yield (
            f"{layout.sheet.place()}: {layout.names(layout.cell)} {quoted(cells.names[shared[0]])} "
            f"occurs with more than one {layout.names(layout.area)}, but is read as one antenna. "
            f'To tell them apart, give {both} in the grid\'s "cell" column, or with --cell.'
        )
