"""Finding a dataset's sheet and columns."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from mltasks.antenna.data import names
from mltasks.antenna.data.header import Header, Texts, first_rows, has_values, header_by_values
from mltasks.antenna.data.options import DatasetOptions, MissingColumnError, OptionError
from mltasks.sheets.tables.numbers import is_number
from mltasks.sheets.tables.sheet import Book, Sheet
from rayrig_common.errors import InputError
from rayrig_common.messages import counted, key_of, listing, nearest, quoted

Columns = tuple[int, ...]

_CELL_KEYS = frozenset(names.CELL)
_NUMBER = re.compile(r"\s*([0-9]{1,9})(?:\.0)?\s*")
_JOINERS = re.compile(r"\s*\+\s*"), re.compile(r"\s*[,;]\s*")


@dataclass(frozen=True)
class TimeColumns:
    """The columns that may give the time. Their values decide which do."""

    first: Columns  # Those that the user named, or else the likeliest.
    date: Columns = ()  # Needed if `first` turns out to hold only times of day.
    others: tuple[Columns, ...] = ()  # Tried if those do not give a date with a time of day.
    other_date: Columns = ()


@dataclass(frozen=True)
class DatasetLayout:
    """Where a dataset stands in its file. Columns are counted from 0."""

    sheet: Sheet
    header: Header
    given: frozenset[str]  # Which of "cell", "user" and "time" the user gave columns for.
    cell: Columns
    user: Columns
    row_id: Columns  # Stands for the user if its values turn out to repeat.
    other_user: Columns  # Stands for the user if neither of those does.
    time: TimeColumns
    # These may be needed to tell cells apart, unless the user named the cell's columns.
    areas: Columns
    full_cell: Columns
    workday: Columns
    month: Columns
    features: Columns = ()
    split: Columns = ()

    @property
    def used(self) -> set[int]:
        """All columns whose values may be needed."""
        time, users = self.time, (*self.user, *self.row_id, *self.other_user)
        columns = {*self.cell, *self.areas, *self.full_cell, *users, *self.workday, *self.month}
        columns.update(self.features, self.split)
        return columns.union(time.first, time.date, time.other_date, *time.others)

    def names(self, columns: Sequence[int]) -> str:
        """As the user would give them."""
        return "+".join(self.header.names[column] or str(column + 1) for column in columns)


def find_layouts(book: Book, options: DatasetOptions) -> list[DatasetLayout]:
    """The sheets that have the most of the columns asked for; at least one."""
    layouts = []
    for sheet in map(book.open, book.visible):
        found = (_layout(sheet, header, options) for header in _headers(sheet, options))
        if candidates := [layout for layout in found if layout]:
            layouts.append(max(candidates, key=_completeness))
    if not layouts:
        raise InputError(*_explain(book, options))
    best = max(map(_completeness, layouts))
    return [layout for layout in layouts if _completeness(layout) == best]


def with_named_columns(layout: DatasetLayout, options: DatasetOptions) -> DatasetLayout:
    """Add the columns of the `features` and the `split`, which must exist."""

    def find(option: str, wanted: Sequence[str]) -> Columns:
        header = layout.header
        found: list[int] = []
        for name in wanted:
            if not (columns := _named([name], header.names)):
                match = nearest(name, filter(None, header.names))
                rows = first_rows(layout.sheet)
                fix = f'Did you mean "{match}"?' if match else describe_columns(header, rows)
                problem = f"{layout.sheet.place()}: there is no column {quoted(name)}. {fix}"
                raise MissingColumnError(option, problem)
            found += columns
        return tuple(dict.fromkeys(found))

    named = [options.features] if options.features else []
    for joiner in _JOINERS:  # A name that is in the header stays whole, whatever is in it.
        parts = ([name] if name in layout.header.names else joiner.split(name) for name in named)
        named = list(chain.from_iterable(parts))
    features = find("features", named)
    split = find("split", [options.split] if options.split else [])
    if len(split) > 1:
        raise OptionError("split", f"{quoted(layout.names(split))} is several columns. Name one.")
    return replace(layout, features=features, split=split)


def describe_columns(header: Header, rows: Sequence[Texts]) -> str:
    """The end of a message that asks for a column."""
    if header.is_written:
        return f"The columns are: {listing(map(quoted, filter(None, header.names)), most=30)}."
    first = next(iter(rows[header.first_row :]), ())
    values = (f"{number} {quoted(text)}" for number, text in enumerate(first, 1))
    return f"The columns start with: {listing(values, most=30)}."


def _headers(sheet: Sheet, options: DatasetOptions) -> Iterator[Header]:
    rows = first_rows(sheet)
    if any(_NUMBER.fullmatch(part) for _, part in _asked_parts(options)):
        yield header_by_values(rows)  # Any row of values may have that number in it.
        return
    for index, row in enumerate(rows):
        if options.cell or (not _CELL_KEYS.isdisjoint(map(key_of, row)) and not has_values(row)):
            yield Header(row, index + 1)


def _completeness(layout: DatasetLayout) -> tuple[int, int]:
    user, time = bool(layout.user or layout.row_id), layout.time
    other_time = bool(time.first or time.others or time.other_date)
    return user + bool(time.first), (user or bool(layout.other_user)) + other_time


def _layout(sheet: Sheet, header: Header, options: DatasetOptions) -> DatasetLayout | None:
    keys = [key_of(name) for name in header.names]

    def every(usual: Sequence[str]) -> Columns:
        return tuple(dict.fromkeys(keys.index(name) for name in usual if name in keys))

    def first(usual: Sequence[str]) -> Columns:
        return every(usual)[:1]

    cell, user, time = (_named(asked, header.names) for asked in _asked(options).values())
    if cell is None or user is None or time is None or not (cell or first(names.CELL)):
        return None
    rest = set() if cell else set(range(len(keys))).difference(first(names.CELL))
    user = user or first(names.USER)
    times = TimeColumns(time)
    if not time:
        calendar = every(names.CALENDAR) if len(every(names.CALENDAR)) == 3 else ()
        date, clock = calendar or first(names.DATE), every(names.CLOCK)
        others: list[Columns] = [(column,) for column in every(names.TIME + names.OTHER_TIME)]
        others += [clock] * ("hour" in keys and not first(names.TIME))
        times = TimeColumns(
            first=first(names.TIME) or (calendar + clock if calendar else date),
            date=date,
            others=tuple(others),
            other_date=() if date else first(names.OTHER_DATE),
        )
    return DatasetLayout(
        sheet,
        header,
        given=frozenset(role for role, _ in _asked_parts(options)),
        cell=cell or first(names.CELL),
        user=user,
        row_id=() if user else first(["id"]),
        other_user=() if user else first(names.OTHER_USER),
        time=times,
        areas=tuple(column for column in every(names.AREA) if column in rest),
        full_cell=tuple(column for column in first(names.FULL_CELL) if column in rest),
        workday=first(["workday"]),
        month=first(["month"]),
    )


def _asked(options: DatasetOptions) -> dict[str, tuple[str, ...]]:
    user = (options.user,) if options.user else ()
    return {"cell": options.cell, "user": user, "time": options.time}


def _asked_parts(options: DatasetOptions) -> Iterator[tuple[str, str]]:
    for role, asked in _asked(options).items():
        yield from ((role, part.strip()) for joined in asked for part in joined.split("+"))


def _named(asked: Sequence[str], header: Texts) -> Columns | None:
    """The columns of these names or numbers, which + may join. None if one is missing."""
    keys = [key_of(name) for name in header]
    columns = []
    for name in asked:
        for part in [name] if name in header else name.split("+"):
            if part and part in header:
                columns.append(header.index(part))
            elif key_of(part) and key_of(part) in keys:
                columns.append(keys.index(key_of(part)))
            elif (number := _NUMBER.fullmatch(part)) and 1 <= int(number[1]) <= len(header):
                columns.append(int(number[1]) - 1)
            else:
                return None
    return tuple(columns)


def _explain(book: Book, options: DatasetOptions) -> Iterator[str]:
    def words(found: tuple[Sheet, list[Texts], Header]) -> int:
        return sum(bool(name) and not is_number(name) for name in found[2].names)

    starts = [(sheet, first_rows(sheet)) for sheet in map(book.open, book.visible)]
    sheet, rows, header = max(((*start, header_by_values(start[1])) for start in starts), key=words)
    place, width = sheet.place(), len(header.names)
    columns = describe_columns(header, rows)
    if width == 1 and sheet.name is None:
        columns += ' If it has more, give --separator, or a "separator" column in the grid.'
    missing = [
        (role, name) for role, name in _asked_parts(options) if not _named([name], header.names)
    ]
    for role, name in missing:
        if _NUMBER.fullmatch(name):
            yield (
                f"{place}: there is no {role} column {name}. It has {counted(width, 'column')}, "
                f"counted from 1. {columns}"
            )
        elif header.is_written:
            match = nearest(name, filter(None, header.names))
            fix = f'Did you mean "{match}"?' if match else columns
            yield f"{place}: there is no {role} column {quoted(name)}. {fix}"
    if missing and (header.is_written or all(_NUMBER.fullmatch(name) for _, name in missing)):
        return
    if header.is_written:
        yield (
            f"{place}: no column has a usual name for the antenna, such as cell_id. Name it in "
            f'the grid\'s "cell" column, or with --cell, and join several as in x+y. {columns}'
        )
    else:
        yield (
            f"{place}: no row names the columns. Give their numbers, as in --user 1 --time 2 "
            f'--cell 3, or in the grid\'s "user", "time" and "cell" columns. {columns}'
        )
