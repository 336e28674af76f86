"""A dataset's usable rows, in order, with an account of those that were dropped."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from mltasks.antenna.data.columns import TextColumns, read_columns
from mltasks.antenna.data.dataset import Integers
from mltasks.antenna.data.dates import DateError
from mltasks.antenna.data.labels import MISSING, Labels, is_missing, read_labels
from mltasks.antenna.data.layout import Layout
from mltasks.antenna.data.notices import missing_offsets, rounded_numbers, shared_cell_ids
from mltasks.antenna.data.times import Times, read_times
from rayrig_common.errors import InputError
from rayrig_common.messages import counted, listing, numbered, quoted

Mask = NDArray[np.bool_]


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


def parse_rows(layout: Layout) -> ParsedRows:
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
    notices += rounded_numbers(layout, columns, layout.cell + user + time)
    notices += missing_offsets(layout, columns, time, times, usable)
    notices += shared_cell_ids(layout, columns, cells)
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


def _not_found(layout: Layout, role: str, effect: str) -> str:
    names = listing((quoted(name) for name in layout.header if name), most=30)
    return (
        f"{layout.sheet.place()}: no {role} column was found, so {effect}. If there is one, name "
        f'it in the grid\'s "{role}" column, or with --{role}. The columns are: {names}.'
    )


def _times(layout: Layout, columns: TextColumns) -> tuple[tuple[int, ...], Times]:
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


def _read_times(layout: Layout, columns: TextColumns, used: Sequence[int]) -> Times:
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
