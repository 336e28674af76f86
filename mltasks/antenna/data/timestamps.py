"""One column of timestamps, as numbers or as text, in seconds. Unreadable ones are NaN."""

from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from mltasks.antenna.data.dates import DateError, read_dates
from mltasks.sheets.tables.numbers import read_number

Floats = NDArray[np.float64]

DAY = 86_400
_EPOCH = date(1970, 1, 1)
_EARLIEST, _LATEST = 10 * 365 * DAY, 130 * 365 * DAY  # 1980 to 2100.
_SPREADSHEET_EPOCH = 25_569  # The serial number of 1 January 1970.
_SERIALS = (36_526, 55_000)  # 2000 to 2050: narrow, since counters pass through here too.

_PLAIN_NUMBER = r"^[+-]?[0-9]{1,24}([.,][0-9]*)?([eE][+-]?[0-9]{1,2})?$"
_GROUPED_NUMBER = r"^[0-9]{1,3}([^0-9:/-][0-9]{3}){1,7}([.,][0-9]+)?$"
_LOGGER_STYLE = (  # Such as 20240131T093000 and 2024.01.31_09.30.00.
    r"^(?:(\d{4})[-./:]?(\d\d)[-./:]?(\d\d)|(\d+[./]\d+[./]\d{4}))"
    r"[T _-](\d\d)(?:[.:-]?(\d\d)[.:]?|-(\d\d)-)(\d\d)"  # But 09:30-05 has an offset.
)
_CLOCK = (
    r"(?i)^(?P<before>|.*?[^0-9])(?P<hour>\d\d?):(?P<minute>\d\d)"
    r"(?::(?P<second>\d\d)(?:[.,:](?P<fraction>\d+))?)?[\s\pZ]*(?:(?P<half>[ap])\.? ?m\b\.?)?"
    r" *(?P<utc>z\b|utc|gmt)?"
    r" *(?:(?P<sign>[+-])(?P<zone_hour>\d\d?):?(?P<zone_minute>\d\d)?"
    r"(?: ?(?:\[.*\]|\(.*\)|[a-z]{3,5})$)?)?"  # The zone's name may follow its offset.
    r"(?P<after>.*)$"
)


def read_numbers(texts: pa.Array) -> Floats:
    plain = _only(texts, _PLAIN_NUMBER)
    numbers = _floats(pc.replace_substring(plain, ",", "."), np.nan)
    if plain.null_count:
        grouped = np.isnan(numbers) & _matching(texts, _GROUPED_NUMBER)
        numbers[grouped] = [
            read_number(text, ".,") or np.nan for text in texts.filter(grouped).to_pylist()
        ]
    return numbers


def instants_of_numbers(numbers: Floats) -> Floats:
    """Unix times in any unit, spreadsheet serial numbers, and digits such as 20240131."""
    instants = np.full(len(numbers), np.nan)
    for unit in (1, 1e3, 1e6, 1e9):
        fits = (numbers >= _EARLIEST * unit) & (numbers < _LATEST * unit)
        instants[fits] = numbers[fits] / unit
    serial = (numbers >= _SERIALS[0]) & (numbers < _SERIALS[1])
    if serial.sum() == (numbers > 0).sum():
        instants[serial] = np.round((numbers[serial] - _SPREADSHEET_EPOCH) * DAY, 3)
    for clock_digits in (0, 4, 6):
        scale = 10**clock_digits
        fits = (numbers >= 1980_00_00 * scale) & (numbers < 2100_00_00 * scale)
        days, clock = np.divmod(numbers[fits], scale)
        instants[fits] = midnights(days) + clock_of_digits(clock * 10 ** (6 - clock_digits))
    return instants


def midnights(digits: Floats) -> Floats:
    """The start of each day that is written as 20240131."""
    distinct, inverse = np.unique(digits, return_inverse=True)
    return _seconds(read_dates([f"{day:.0f}" for day in distinct]))[inverse]


def clock_of_digits(digits: Floats) -> Floats:
    """Times of day that are written as 93005 for 09:30:05."""
    minutes = np.floor(digits / 100)
    return _clock(np.floor(minutes / 100), np.fmod(minutes, 100), np.fmod(digits, 100))


def read_texts(texts: pa.Array) -> tuple[Floats, Floats, Floats]:
    """Each text's midnight, the seconds from it in UTC, and its offset from UTC.

    Either of the first two may be missing. A text without an offset has 0.
    """
    texts, part = _parts(texts)
    hour = _floats(part["hour"], np.nan)
    twelve_hours = _matching(part["half"], ".") & (hour <= 12)
    hour = np.where(twelve_hours, hour % 12 + 12 * _matching(part["half"], "[pP]"), hour)
    fraction = _floats(pc.binary_join_element_wise("0.", part["fraction"], ""))
    clock = _clock(hour, _floats(part["minute"]), _floats(part["second"]) + fraction)
    zone = 3600 * _floats(part["zone_hour"]) + 60 * _floats(part["zone_minute"])
    offsets = np.where(_matching(part["sign"], "-"), -zone, zone)
    clock -= offsets

    rest = pc.coalesce(pc.binary_join_element_wise(part["before"], part["after"], " "), texts)
    dates = pc.utf8_trim(rest, "T ,:").dictionary_encode()
    distinct = dates.dictionary.to_pylist()
    try:
        days = _seconds(read_dates(distinct))[dates.indices.to_numpy()]
    except DateError as error:
        error.index = pc.index(dates.indices, distinct.index(error.text)).as_py()
        raise
    days[np.isnan(clock) & ~np.isnan(hour)] = np.nan  # 25:61 is not midnight.
    return days, clock, offsets


def has_zone(texts: pa.Array) -> NDArray[np.bool_]:
    """Which texts give an offset, or say that they are in UTC."""
    _, part = _parts(texts)
    return _matching(part["sign"], ".") | _matching(part["utc"], ".")


def _parts(texts: pa.Array) -> tuple[pa.Array, dict[str, pa.Array]]:
    """The texts with colons in their clocks, and the groups of `_CLOCK` in them."""
    texts = pc.replace_substring_regex(texts, _LOGGER_STYLE, r"\1\2\3\4 \5:\6\7:\8")
    found = pc.extract_regex(texts, _CLOCK)
    return texts, {field.name: pc.struct_field(found, field.name) for field in found.type}


def _clock(hour: Floats, minute: Floats, second: Floats) -> Floats:
    valid = (hour >= 0) & (hour <= 24) & (minute < 60) & (second < 61)
    return np.where(valid, 3600 * hour + 60 * minute + second, np.nan)


def _seconds(dates: list[date | None]) -> Floats:
    return np.array([(day - _EPOCH).days * DAY if day else np.nan for day in dates], np.float64)


def _matching(texts: pa.Array, pattern: str) -> NDArray[np.bool_]:
    return np.asarray(pc.match_substring_regex(texts, pattern).fill_null(False), np.bool_)


def _only(texts: pa.Array, pattern: str) -> pa.Array:
    return pc.if_else(_matching(texts, pattern), texts, None)


def _floats(texts: pa.Array, default: float = 0) -> Floats:
    filled = pc.if_else(pc.equal(texts, ""), None, texts)
    return np.array(pc.cast(filled, pa.float64()).fill_null(default), np.float64)
