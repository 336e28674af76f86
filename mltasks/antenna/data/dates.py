"""Calendar dates in the common spellings. The whole column decides between 1/2 and 2/1.

pandas.to_datetime would not do. It guesses the order of day and month without a warning, takes
2024:01:31 for a time of day, and knows only English months.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date

from rayrig_common.messages import key_of, quoted

_PARTS = re.compile(r"[0-9]+|[^\W\d_]+")
_COMPACT = re.compile(r"((?:19|20)[0-9]{2})([0-9]{2})([0-9]{2})")
# The first letters in English, German, French, Spanish, Portuguese, Italian and Dutch.
_MONTHS = (
    "jan ene gen",
    "feb fev",
    "mar mrz mrt maa",
    "apr avr abr",
    "may mai mag mei",
    "jun juin giu",
    "jul juil lug",
    "aug aou ago",
    "sep set",
    "oct okt out ott",
    "nov",
    "dec dez dic",
)
_MONTH_OF = {start: month for month, starts in enumerate(_MONTHS, 1) for start in starts.split()}
_FIX = "Write the dates as 2024-01-31, or as Unix times."


class DateError(ValueError):
    """The column's dates cannot be told for sure."""

    def __init__(self, text: str, cause: str) -> None:
        super().__init__(f"{quoted(text)} {cause}. {_FIX}")
        self.text = text
        self.index = 0  # Of the first row that has the text, once that is known.


def read_dates(texts: Sequence[str]) -> list[date | None]:
    """The date of each distinct text, or None where it is none."""
    readings = {order: [_date(text, order) for text in texts] for order in ("dmy", "mdy", "ymd")}
    best = max(readings.values(), key=lambda dates: len(dates) - dates.count(None))
    for dates in readings.values():
        differences = [
            (text, ours, theirs)
            for text, ours, theirs in zip(texts, best, dates, strict=True)
            if theirs and ours != theirs
        ]
        for text, ours, _ in differences:
            if ours is None:
                raise DateError(text, "has day and month in another order than the other dates")
        if differences and dates.count(None) == best.count(None):
            text, ours, theirs = differences[0]
            raise DateError(text, f"may be {ours} or {theirs}, and no other date settles it")
    _refuse_half_converted(texts, best)
    return best


def _date(text: str, order: str) -> date | None:
    compact = _COMPACT.fullmatch(text)
    parts = compact.groups() if compact else _PARTS.findall(text)
    numbers = [part for part in parts if part.isascii() and part.isdigit()]
    months = [*filter(None, map(_month, parts))]
    if months and len(numbers) == 2:
        # The last, since a Spanish Tuesday looks like March.
        numbers.insert(1, str(months[-1]))
        order = "ymd" if len(numbers[0]) == 4 else "dmy"
    elif len(numbers) != 3:
        return None
    elif len(numbers[0]) == 4:
        order = "ymd"
    elif "." in text:
        order = "dmy"  # No country writes the month first with dots.
    elif order == "ymd" and ("/" in text or len(numbers[2]) == 4):
        return None
    year, month, day = (numbers[order.index(part)] for part in "ymd")
    century = {4: "", 2: "19" if year >= "70" else "20"}.get(len(year))
    if century is not None:
        with suppress(ValueError, OverflowError):
            return date(int(century + year), int(month), int(day))
    return None


def _month(word: str) -> int | None:
    key = key_of(word)
    return _MONTH_OF.get(key[:4]) or _MONTH_OF.get(key[:3])


def _refuse_half_converted(texts: Sequence[str], dates: Sequence[date | None]) -> None:
    """A spreadsheet in another locale converts the days up to 12, swapped, and leaves the rest."""
    days = {text: found.day for text, found in zip(texts, dates, strict=True) if found}
    left = [text for text in days if re.fullmatch(r"\d+/\d+/\d\d(\d\d)?", text)]
    converted = [text for text in days if re.fullmatch(r"\d{4}-?\d\d-?\d\d", text)]
    if left and converted and max(days[t] for t in converted) <= 12 < min(days[t] for t in left):
        raise DateError(
            left[0],
            "is text among real dates, whose days and months the spreadsheet may have swapped",
        )
