"""A dataset's usable rows, in order, with notices about dropped rows and doubtful values."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from mltasks.antenna.data import warnings
from mltasks.antenna.data.columns import TextColumns, read_columns
from mltasks.antenna.data.dataset import Integers
from mltasks.antenna.data.header import first_rows
from mltasks.antenna.data.labels import MISSING, Labels, read_labels
from mltasks.antenna.data.layout import Columns, DatasetLayout, describe_columns
from mltasks.antenna.data.named_columns import NamedColumns
from mltasks.antenna.data.ordering import find_ordering
from mltasks.antenna.data.times import Times
from mltasks.antenna.data.timestamps import Floats
from mltasks.sheets.tables.numbers import is_number
from rayrig_common.errors import InputError
from rayrig_common.messages import counted, numbered

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class ParsedRows:
    """A dataset as it was read. The arrays have an entry for every row, dropped or not."""

    place: str
    cells: Labels
    users: Labels
    times: Times
    usual_times: Times  # From the columns with the most usual names alone.
    workdays: Labels | None
    months: Labels | None
    features: Mapping[str, Floats]
    marks: NDArray[np.int8] | None
    order: Integers  # The usable rows, by user and then by time.
    columns: Mapping[str, str]  # The columns that gave the cell, the user, the time and so on.
    notices: Sequence[str]


def parse_rows(layout: DatasetLayout) -> ParsedRows:
    place = layout.sheet.place()
    columns = read_columns(layout)
    count = len(columns.rows)
    if not count:
        raise InputError(f"{place}: there are no rows below the header. Export the dataset again.")

    def labels(indices: Sequence[int]) -> Labels:
        return read_labels([columns.texts[index] for index in indices])

    cells = labels(layout.cell)
    user, users = _users(layout, columns)
    ordering, usual_times = find_ordering(layout, columns, users.codes, cells.codes)
    time, times = ordering.columns, ordering.times

    width = "the header has names" if layout.header.is_written else "most rows"
    usable, notices = _drop(
        place,
        columns.rows,
        {
            f"more values than {width}": np.isin(np.arange(count), columns.overlong),
            "the header again": _repeated_headers(layout, columns),
            f"nothing in column {layout.names(layout.cell)}": cells.codes == MISSING,
            f"nothing in column {layout.names(user)}": users.codes == MISSING,
            f"no readable time in column {layout.names(time)}": np.isnan(times.values),
        },
    )
    notices += [*_header_notices(layout), *ordering.notices]
    if not (time or ordering.notices):
        notices.append(_not_found(layout, "time", "rows are taken in the file's order"))
    if not user:
        notices.append(_not_found(layout, "user", "all rows are taken as one phone's"))
    for role, chosen in (("cell", layout.cell), ("user", user)):
        if role not in layout.given:
            notices += warnings.likelier_column(layout, role, chosen)
    notices += warnings.rounded_numbers(layout, columns, layout.cell + user + time)
    notices += warnings.missing_offsets(layout, columns, time, times, usable)
    notices += warnings.shared_cell_ids(layout, columns, cells)
    notices += warnings.unknown_cells(layout, cells)
    if ordering.is_newest_first:
        usable = usable[::-1]
    named = NamedColumns(layout, columns, usable)
    roles = {"cell": layout.cell, "user": user, "time": time}
    roles |= {"features": layout.features, "split": layout.split}
    return ParsedRows(
        place,
        cells,
        users,
        times,
        usual_times,
        workdays=labels(layout.workday) if layout.workday else None,
        months=labels(layout.month) if layout.month else None,
        features=named.features(),
        marks=named.marks(),
        order=usable[np.lexsort((times.values[usable], _ranks(users.names)[users.codes[usable]]))],
        columns={role: layout.names(found) for role, found in roles.items() if found},
        notices=[*layout.sheet.notices, *notices],
    )


def _users(layout: DatasetLayout, columns: TextColumns) -> tuple[Columns, Labels]:
    """The columns that give the user, and the users."""
    count, user = len(columns.rows), layout.user
    if layout.row_id and 2 * len(columns.texts[layout.row_id[0]].unique()) <= count:
        user = layout.row_id
    one_phone = Labels(np.zeros(count, np.int64), [""])
    if not (found := user or layout.other_user):
        return (), one_phone
    users = read_labels([columns.texts[column] for column in found])
    # Such a column changes nothing in a log of one phone, and so neither its trials' ids.
    return found, users if user or len(users.names) > 1 else one_phone


def _repeated_headers(layout: DatasetLayout, columns: TextColumns) -> Mask:
    name = layout.header.names[layout.cell[0]]
    if not name or is_number(name):  # A cell may well have that number.
        return np.zeros(len(columns.rows), np.bool_)
    return np.asarray(pc.equal(columns.texts[layout.cell[0]], name))


def _header_notices(layout: DatasetLayout) -> Iterator[str]:
    sheet, header = layout.sheet, layout.header
    written = [name for name in header.names if name]
    if written and all(map(is_number, written)):
        yield (
            f"{sheet.place(header.first_row - 1)}: these numbers are taken as the columns' names, "
            f"which start at {written[0]}. If they are values, add a header above them."
        )
    elif header.is_doubtful:
        yield (
            f"{sheet.place()}: row {header.first_row} is taken as the header, and only the rows "
            "below it as data. If it holds values, add a header such as user,time,cell at the top."
        )
    elif not written and header.first_row:
        above = enumerate(first_rows(sheet)[: header.first_row], 1)
        if titles := [number for number, row in above if any(row)]:
            yield f"{sheet.place()}: taken as a title, not as data: {numbered('row', titles)}."


def _not_found(layout: DatasetLayout, role: str, effect: str) -> str:
    return (
        f"{layout.sheet.place()}: no {role} column was found, so {effect}. If there is one, name "
        f'it in the grid\'s "{role}" column, or with --{role}. '
        f"{describe_columns(layout.header, first_rows(layout.sheet))}"
    )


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
