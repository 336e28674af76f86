"""Finding a dataset's sheet, header and columns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from mltasks.antenna.data.options import DatasetOptions
from mltasks.sheets.tables.numbers import is_number
from mltasks.sheets.tables.sheet import Book, Sheet, text_of
from rayrig_common.errors import InputError
from rayrig_common.messages import key_of, listing, nearest, quoted

_HEADER_WITHIN = 100


def _names(words: str, *endings: str) -> list[str]:
    return [word + ending for word in words.split() for ending in (*endings, "")]


# The likeliest first.
_CELL = _names("cell antenna antena tower celltower bts basestation site loc location", "id")
_CELL += _names("cid eci cgi ecgi ci")
_USER = _names("user subscriber device phone person", "id") + _names("uid imsi msisdn imei")
_USER += _names("participant subject volunteer respondent", "id")
_AREA = _names("lac tac enb enodeb", "id") + _names("locationareacode trackingareacode")
_TIME = _names("timestamp datetime time times ts unixtime timeunix epoch utc timeutc t")
_TIME += _names("timestampms timems measuredat recordedat createdat eventtime starttime")
_DATE = _names("date days day")
_CALENDAR = _names("year month day hour minute second")


@dataclass(frozen=True)
class DatasetLayout:
    """Where a dataset stands in its file. Columns are counted from 0."""

    sheet: Sheet
    header_row: int
    header: Sequence[str]
    cell: tuple[int, ...]
    user: tuple[int, ...]
    time: tuple[int, ...]
    date: tuple[int, ...]  # Needed if `time` turns out to hold only times of day.
    row_id: tuple[int, ...]  # Stands for the user if its values turn out to repeat.
    area: tuple[int, ...]  # May be needed to tell cells apart, unless the user named those.
    workday: tuple[int, ...]
    month: tuple[int, ...]

    def names(self, columns: Sequence[int]) -> str:
        return "+".join(self.header[column] for column in columns)


def find_layouts(book: Book, options: DatasetOptions) -> list[DatasetLayout]:
    """The sheets that have the most of the columns asked for; at least one."""
    layouts = []
    for name in book.visible:
        candidates = [
            layout
            for row, header in _headers(book.open(name))
            if (layout := _layout(book.open(name), row, header, options))
        ]
        if candidates:
            layouts.append(max(candidates, key=_completeness))
    if not layouts:
        raise InputError(*_explain(book, options))
    best = max(map(_completeness, layouts))
    return [layout for layout in layouts if _completeness(layout) == best]


def _headers(sheet: Sheet) -> Iterator[tuple[int, list[str]]]:
    for index, row in enumerate(islice(sheet.rows(), _HEADER_WITHIN)):
        yield index, [text_of(cell) for cell in row]


def _completeness(layout: DatasetLayout) -> int:
    return bool(layout.user or layout.row_id) + bool(layout.time)


def _layout(
    sheet: Sheet, row: int, header: list[str], options: DatasetOptions
) -> DatasetLayout | None:
    keys = [key_of(name) for name in header]

    def usual(names: Sequence[str]) -> tuple[int, ...]:
        return next(((keys.index(name),) for name in names if name in keys), ())

    cell, user, time = (_named(names, header) for names in _asked(options).values())
    if cell is None or user is None or time is None or not (cell or usual(_CELL)):
        return None
    calendar = tuple(keys.index(name) for name in _CALENDAR if name in keys)
    if not all(name in keys for name in _CALENDAR[:3]):
        calendar = ()
    return DatasetLayout(
        sheet,
        row,
        header,
        cell=cell or usual(_CELL),
        user=user or usual(_USER),
        time=time or usual(_TIME) or calendar or usual(_DATE),
        date=() if time or not usual(_TIME) else calendar[:3] or usual(_DATE),
        row_id=() if user or usual(_USER) else usual(["id"]),
        area=() if cell else usual(_AREA),
        workday=usual(["workday"]),
        month=usual(["month"]),
    )


def _asked(options: DatasetOptions) -> dict[str, tuple[str, ...]]:
    user = (options.user,) if options.user else ()
    return {"cell": options.cell, "user": user, "time": options.time}


def _named(names: Sequence[str], header: list[str]) -> tuple[int, ...] | None:
    """The columns of these names, each of which may join several by +. None if one is missing."""
    keys = [key_of(name) for name in header]
    columns = []
    for name in names:
        for part in [name] if name in header else name.split("+"):
            if part in header:
                columns.append(header.index(part))
            elif key_of(part) and key_of(part) in keys:
                columns.append(keys.index(key_of(part)))
            else:
                return None
    return tuple(columns)


def _explain(book: Book, options: DatasetOptions) -> Iterator[str]:
    candidates = [
        (book.open(name), header)
        for name in book.visible
        for _, header in _headers(book.open(name))
    ]
    sheet, header = max(
        candidates,
        key=lambda found: sum(bool(name) and not is_number(name) for name in found[1]),
        default=(book.open(book.names[0]), []),
    )
    names = [name for name in header if name]
    if all(map(is_number, names)):
        yield f"{sheet.place()}: no row names the columns. Add a header, such as user, time, cell."
        return
    columns = f"Its columns are: {listing(map(quoted, names), most=30)}."
    for role, asked in _asked(options).items():
        for name in (part.strip() for joined in asked for part in joined.split("+")):
            if _named([name], header) is None:
                match = nearest(name, names)
                fix = f'Did you mean "{match}"?' if match else columns
                yield f"{sheet.place()}: there is no {role} column {quoted(name)}. {fix}"
    if all(_named(asked, header) is not None for asked in _asked(options).values()):
        yield (
            f"{sheet.place()}: no column has a usual name for the antenna, such as cell_id. "
            f'Name it in the grid\'s "cell" column, or with --cell. {columns}'
        )
