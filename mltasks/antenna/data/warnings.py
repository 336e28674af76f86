"""Notices about values of a dataset that are read as they stand, but may mislead."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow.compute as pc

from mltasks.antenna.data import names
from mltasks.antenna.data.columns import TextColumns
from mltasks.antenna.data.dataset import Integers
from mltasks.antenna.data.labels import MISSING, Labels, read_labels
from mltasks.antenna.data.layout import Columns, DatasetLayout
from mltasks.antenna.data.times import Times
from mltasks.antenna.data.timestamps import has_zone
from rayrig_common.messages import counted, key_of, numbered, quoted

# Six digits at most, for a number that has more: how spreadsheets and %g shorten a long one.
_ROUNDED = r"^-?[0-9]([.,][0-9]{1,5})?[eE]\+(0?[6-9]|[1-9][0-9])$"
_VAGUE = ("location", "loc", "site", "siteid", "device", "phone", "id")
_NO_CELL = ("-1", str(2**31 - 1), str(2**63 - 1))  # What Android reports for an unknown one.


def rounded_numbers(
    layout: DatasetLayout, columns: TextColumns, used: Sequence[int]
) -> Iterator[str]:
    for column in used:
        texts = columns.texts[column]
        if not pc.any(pc.match_substring(texts, "+")).as_py():  # Far quicker than the pattern.
            continue
        index = pc.index(pc.match_substring_regex(texts, _ROUNDED), True).as_py()
        if index >= 0:
            yield (
                f"{layout.sheet.place(int(columns.rows[index]), column)}: "
                f"{quoted(texts[index].as_py())} seems to have lost digits, so different values of "
                f"{layout.names([column])} may be read as one. Export the dataset again from its "
                "source, with that column as text."
            )


def missing_offsets(
    layout: DatasetLayout, columns: TextColumns, used: Sequence[int], times: Times, usable: Integers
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


def shared_cell_ids(layout: DatasetLayout, columns: TextColumns, cells: Labels) -> Iterator[str]:
    """A network numbers its cells anew at each base station, or in each area."""
    shared = {
        column: name
        for column in layout.areas + layout.full_cell
        if (name := _cell_with_several(cells, read_labels([columns.texts[column]]))) is not None
    }
    if not shared:
        return
    column, name = next(iter(shared.items()))
    full = [layout.names([each]) for each in layout.full_cell if each in shared]
    areas = [each for each in layout.areas if each in shared]
    fixes = full + [layout.names([*areas, *layout.cell])] * bool(areas)
    yield (
        f"{layout.sheet.place()}: {layout.names(layout.cell)} repeats: {quoted(name)} occurs with "
        f"more than one {layout.names([column])}, but is read as one antenna. To tell them apart, "
        f'give {" or ".join(fixes)} in the grid\'s "cell" column, or with --cell.'
    )


def _cell_with_several(cells: Labels, areas: Labels) -> str | None:
    known = (cells.codes != MISSING) & (areas.codes != MISSING)
    codes, area_codes = cells.codes[known], areas.codes[known]
    an_area = np.zeros(len(cells.names), np.int64)
    an_area[codes] = area_codes
    shared = codes[an_area[codes] != area_codes]
    return cells.names[shared[0]] if len(shared) else None


def unknown_cells(layout: DatasetLayout, cells: Labels) -> Iterator[str]:
    for name in _NO_CELL:
        if name in cells.names:
            rows = counted(int((cells.codes == cells.names.index(name)).sum()), "row")
            yield (
                f"{layout.sheet.place()}: {layout.names(layout.cell)} is {name} in {rows}, and is "
                "read as an antenna. If it means that there was none, empty those values."
            )


def likelier_column(layout: DatasetLayout, role: str, chosen: Columns) -> Iterator[str]:
    """Beside a venue_id or a caller_id, a location may be a town, and a device a make of phone."""
    usual = names.CELL if role == "cell" else names.USER + names.OTHER_USER
    keys = [key_of(name) for name in layout.header.names]
    rivals = [
        column
        for column, key in enumerate(keys)
        if key in usual and column not in chosen and (key.endswith("id") or key.startswith("call"))
    ]
    if rivals and chosen and keys[chosen[0]] in _VAGUE:
        yield (
            f"{layout.sheet.place()}: the {role} is read from column {layout.names(chosen)}, not "
            f'from {layout.names(rivals[:1])}. Choose in the grid\'s "{role}" column, or with '
            f"--{role}."
        )
