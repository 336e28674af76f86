"""Each row's time, from one column or from several, such as a date and a clock."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mltasks.antenna.data.timestamps import (
    DAY,
    Floats,
    clock_of_digits,
    instants_of_numbers,
    midnights,
    read_numbers,
    read_texts,
)
from rayrig_common.messages import key_of

_SECONDS_IN: dict[str, float] = {
    "hour": 3600,
    "hours": 3600,
    "minute": 60,
    "minutes": 60,
    "min": 60,
}
_SECONDS_IN |= {"second": 1, "seconds": 1, "sec": 1, "ms": 1e-3, "millisecond": 1e-3}


@dataclass(frozen=True)
class Times:
    """Numbers that put rows in order, NaN where there is none."""

    values: Floats
    real: bool  # Whether they are Unix seconds, as opposed to steps or times of day.
    offsets: Floats | float = 0  # The seconds by which each stamp's own clock is ahead of UTC.

    @property
    def local(self) -> Floats:
        """What each stamp's own clock showed."""
        return self.values + self.offsets


def read_times(columns: Sequence[tuple[str, pa.Array]]) -> Times:
    """Join named columns: a date and a clock, year to second, or counters from coarse to fine."""
    by_key = {key_of(name): texts for name, texts in columns}
    if by_key.keys() >= {"year", "month", "day"}:
        year, month, day = (read_numbers(by_key.pop(key)) for key in ("year", "month", "day"))
        digits = np.where(year < 100, year + 2000, year) * 10_000 + month * 100 + day
        start = Times(midnights(digits), real=True)
    else:
        parts = {key: _read_column(texts) for key, texts in by_key.items()}
        dated = next((key for key, part in parts.items() if part.real), None)
        if dated is None:
            return Times(_ranks([part.values for part in parts.values()]), real=False)
        start = parts[dated]
        del by_key[dated]
    clocks = [_time_of_day(*column) for column in _with_units(by_key).items()]
    return Times(
        start.values + sum(clock.values for clock in clocks),
        real=True,
        offsets=start.offsets + sum(clock.offsets for clock in clocks),
    )


def _with_units(clocks: dict[str, pa.Array]) -> dict[str, pa.Array]:
    """Several columns whose names give no unit are hours, minutes and seconds, in that order."""
    if 1 < len(clocks) <= 3 and clocks.keys().isdisjoint(_SECONDS_IN):
        hours = read_numbers(next(iter(clocks.values())))
        if 2 * np.count_nonzero(hours <= 24) > len(hours):
            return dict(zip(("hour", "minute", "second"), clocks.values(), strict=False))
    return clocks


def _read_column(texts: pa.Array) -> Times:
    numbers = read_numbers(texts)
    instants = instants_of_numbers(numbers)
    worded = np.isnan(numbers)
    offsets: Floats | float = 0
    if worded.any():
        days, clock, offsets = read_texts(pc.if_else(worded, texts, ""))
        instants[worded] = (days + np.nan_to_num(clock))[worded]
        numbers[worded] = clock[worded]
    others = numbers[np.isnan(instants)]
    # A counter may pass through the range of Unix times. It then has many large values outside it.
    if _count(instants) > max(_count(others), 9 * int((others > 1e6).sum())):
        return Times(instants, real=True, offsets=offsets)
    return Times(numbers, real=False)


def _time_of_day(key: str, texts: pa.Array) -> Times:
    numbers = read_numbers(texts)
    if 2 * _count(numbers) < len(numbers):
        _, clock, offsets = read_texts(texts)
        return Times(clock, real=False, offsets=offsets)
    return Times(_seconds_of_day(key, numbers), real=False)


def _seconds_of_day(key: str, numbers: Floats) -> Floats:
    if key in _SECONDS_IN:
        return numbers * _SECONDS_IN[key]
    if np.nanmax(numbers, initial=0) < 1:
        return np.round(numbers * DAY, 3)  # How spreadsheets store a time.
    clock = clock_of_digits(numbers)
    # If these are seconds since midnight, many are no valid clock, such as 1275.
    return clock if _count(clock) > 0.9 * _count(numbers) else numbers


def _ranks(columns: Sequence[Floats]) -> Floats:
    if len(columns) == 1:
        return columns[0]
    table = np.column_stack(columns)
    ranks = np.unique(table, axis=0, return_inverse=True)[1].ravel()
    return np.where(np.isnan(table).any(axis=1), np.nan, ranks)


def _count(values: Floats) -> int:
    return int(np.count_nonzero(~np.isnan(values)))
