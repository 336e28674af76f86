"""A dataset's usable rows, in order, with notices about dropped rows and doubtful values."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from mltasks.antenna.data.columns import TextColumns, read_columns
from mltasks.antenna.data.dataset import Integers
from mltasks.antenna.data.dates import DateError
from mltasks.antenna.data.labels import MISSING, Labels, is_missing, read_labels
from mltasks.antenna.data.layout import DatasetLayout
from mltasks.antenna.data.times import Times, read_times
from mltasks.antenna.data.timestamps import has_zone
from rayrig_common.errors import InputError
from rayrig_common.messages import counted, listing, numbered, quoted

Mask = NDArray[np.bool_]
# Six digits at most, for a number that has more: how spreadsheets and %g shorten a long one.
_ROUNDED = r"^-?[0-9]([.,][0-9]{1,5})?[eE]\+(0?[6-9]|[1-9][0-9])$"


@dataclass(frozen=True)
class ParsedRows:
    """A dataset as it was read. The arrays have an entry for every row, dropped or not."""

    place: str
    cells: Labels
    users: Labels
    times: Times
    workdays: Labels | None
    months: Labels | None
    order: Integers  # The usable rows, by user and then by time.
    columns: Mapping[str, str]  # The columns that gave the cell, the user and the time.
    notices: Sequence[str]


def parse_rows(layout: DatasetLayout) -> ParsedRows:
    place = layout.sheet.place()
    columns = read_columns(layout)
    count = len(columns.rows)
    if not count:
        raise InputError(f"{place}: there are no rows below the header. Export the dataset again.")

    def labels(indices: Sequence[int]) -> Labels:
        return read_labels([columns.texts[index] for index in indices])

    user = layout.user
    if layout.row_id and 2 * len(columns.texts[layout.row_id[0]].unique()) <= count:
        user = layout.row_id
    cells = labels(layout.cell)
    users = labels(user) if user else Labels(np.zeros(count, np.int64), [""])
    time, times = _times(layout, columns)

    name = layout.header[layout.cell[0]]
    usable, notices = _drop(
        place,
        columns.rows,
        {
            "more values than the header has names": np.isin(np.arange(count), columns.overlong),
            "the header again": np.asarray(pc.equal(columns.texts[layout.cell[0]], name)),
            f"nothing in column {layout.names(layout.cell)}": cells.codes == MISSING,
            f"nothing in column {layout.names(user)}": users.codes == MISSING,
            f"no readable time in column {layout.names(time)}": np.isnan(times.values),
        },
    )
    if not time:
        notices.append(_not_found(layout, "time", "rows are taken in the file's order"))
    elif not times.real:
        notices.append(
            f"{place}: column {layout.names(time)} has no dates, so it only orders the rows. "
            "If it starts again each day, name the date's column too."
        )
    if not user:
        notices.append(_not_found(layout, "user", "all rows are taken as one phone's"))
    notices += _rounded_numbers(layout, columns, layout.cell + user + time)
    notices += _missing_offsets(layout, columns, time, times, usable)
    notices += _shared_cell_ids(layout, columns, cells)
    return ParsedRows(
        place,
        cells,
        users,
        times,
        workdays=labels(layout.workday) if layout.workday else None,
        months=labels(layout.month) if layout.month else None,
        order=usable[np.lexsort((times.values[usable], _ranks(users.names)[users.codes[usable]]))],
        columns={
            role: layout.names(found)
            for role, found in (("cell", layout.cell), ("user", user), ("time", time))
            if found
        },
        notices=[*layout.sheet.notices, *notices],
    )


def _not_found(layout: DatasetLayout, role: str, effect: str) -> str:
    names = listing((quoted(name) for name in layout.header if name), most=30)
    return (
        f"{layout.sheet.place()}: no {role} column was found, so {effect}. If there is one, name "
        f'it in the grid\'s "{role}" column, or with --{role}. The columns are: {names}.'
    )


def _times(layout: DatasetLayout, columns: TextColumns) -> tuple[tuple[int, ...], Times]:
    """The columns that gave the times, and the times."""
    if not layout.time:
        return (), Times(np.zeros(len(columns.rows)), real=False)
    used, times = layout.time, _read_times(layout, columns, layout.time)
    if layout.date and not times.real:
        used = layout.date + layout.time
        times = _read_times(layout, columns, used)
    unread = np.flatnonzero(np.isnan(times.values))
    if 2 * len(unread) > len(columns.rows):
        index = int(unread[len(unread) // 2])
        text = " ".join(columns.texts[column][index].as_py() for column in used).strip()
        cause = "the time is missing" if is_missing(text) else f"{quoted(text)} is not a time"
        raise InputError(
            f"{layout.sheet.place(int(columns.rows[index]), used[0])}: {cause}, as in most of "
            f"column {layout.names(used)}. Write times as 2024-01-31 09:30:00 or as Unix times, "
            "or name another column."
        )
    return used, times


def _read_times(layout: DatasetLayout, columns: TextColumns, used: Sequence[int]) -> Times:
    try:
        return read_times([(layout.header[column], columns.texts[column]) for column in used])
    except DateError as error:
        place = layout.sheet.place(int(columns.rows[error.index]))
        raise InputError(f"{place}, column {layout.names(used)}: {error}") from None


def _drop(place: str, rows: Integers, faults: Mapping[str, Mask]) -> tuple[Integers, list[str]]:
    """The rows that have none of the faults, and a notice for each fault that occurs."""
    usable = np.ones(len(rows), np.bool_)
    notices = []
    for fault, affected in faults.items():
        dropped = rows[usable & affected] + 1
        if len(dropped):
            shown = numbered("row", dropped.tolist())
            notices.append(
                f"{place}: dropped {counted(len(dropped), 'row')} with {fault} ({shown})."
            )
        usable &= ~affected
    if not usable.any():
        raise InputError(*notices, f"{place}: no row is left. Check the columns and the separator.")
    return np.flatnonzero(usable), notices


def _ranks(names: Sequence[str]) -> Integers:
    """Users go by name, 9 before 10, so that the order of the file's rows makes no difference."""
    return np.argsort(sorted(range(len(names)), key=lambda code: (len(names[code]), names[code])))


def _rounded_numbers(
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
                f"{layout.header[column]} may be read as one. Export the dataset again from its "
                "source, with that column as text."
            )


def _missing_offsets(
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


def _shared_cell_ids(layout: DatasetLayout, columns: TextColumns, cells: Labels) -> Iterator[str]:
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
