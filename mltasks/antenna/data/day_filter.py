"""The `days` parameter: which rows fall on workdays, or in term."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from mltasks.antenna.data.dataset import Integers
from mltasks.antenna.data.labels import Labels
from mltasks.antenna.data.rows import ParsedRows
from mltasks.antenna.data.timestamps import DAY
from rayrig_common.errors import InputError
from rayrig_common.messages import key_of

_WORKDAY = dict.fromkeys(("1", "true", "yes", "y"), 1) | dict.fromkeys(("0", "false", "no", "n"), 0)
_MONTH = {f"{month:0{width}}": month for month in range(1, 13) for width in (1, 2)}
_SUMMER = (7, 8)
_UNKNOWN = -1


def rows_on(days: str, parsed: ParsedRows) -> Integers:
    """The usable rows on these days.

    The dataset's own `workday` and `month` columns come before its times, since they know the
    holidays and the time zone. A time's day is that of its own offset.
    """
    rows = parsed.order
    if days == "all":
        return rows
    workday = _column(parsed.workdays, _WORKDAY, rows)
    if _UNKNOWN in workday:
        weekday = np.is_busday(_dates(days, parsed, rows))
        workday = np.where(workday == _UNKNOWN, weekday, workday)
    rows = np.extract(workday == 1, rows)
    if days == "term":
        month = _column(parsed.months, _MONTH, rows)
        if _UNKNOWN in month:
            month = _dates(days, parsed, rows).astype("datetime64[M]").astype(np.int64) % 12 + 1
        rows = rows[~np.isin(month, _SUMMER)]
    if not len(rows):
        raise InputError(f'{parsed.place}: days "{days}" leaves none of its rows. Use "all".')
    return rows


def _column(labels: Labels | None, meanings: Mapping[str, int], rows: Integers) -> Integers:
    if labels is None:
        return np.full(len(rows), _UNKNOWN)
    # The last entry serves the code of a missing value.
    values = [*(meanings.get(key_of(name), _UNKNOWN) for name in labels.names), _UNKNOWN]
    return np.asarray(np.take(values, labels.codes[rows]), np.int64)


def _dates(days: str, parsed: ParsedRows, rows: Integers) -> NDArray[np.datetime64]:
    if not parsed.times.real:
        raise InputError(
            f'{parsed.place}: days "{days}" needs dates, and none were found. '
            'Name the time column, or use "all".'
        )
    return (parsed.times.local[rows] // DAY).astype(np.int64).astype("datetime64[D]")
