"""Choose the columns that put each user's rows in order, and pass over those that would not."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow.compute as pc

from mltasks.antenna.data import names
from mltasks.antenna.data.columns import TextColumns
from mltasks.antenna.data.dataset import Integers
from mltasks.antenna.data.dates import DateError
from mltasks.antenna.data.labels import is_missing
from mltasks.antenna.data.layout import Columns, DatasetLayout
from mltasks.antenna.data.steps import Steps
from mltasks.antenna.data.times import Times, read_times
from mltasks.antenna.data.timestamps import DAY, Floats
from rayrig_common.errors import InputError
from rayrig_common.messages import key_of, quoted

_HOUR = 3600
_SAMPLE_ROWS = 2000


@dataclass(frozen=True)
class Ordering:
    """The times that a dataset is sorted by. Rows with the same time keep the file's order."""

    columns: Columns
    times: Times
    notices: Sequence[str] = ()
    is_newest_first: bool = False  # Then they take the reverse of the file's order.

    @cached_property
    def clocks(self) -> Floats:
        """The distinct times of day in a sample of the rows."""
        local = self.times.local
        sample = np.append(local[:_SAMPLE_ROWS], local[:: len(local) // _SAMPLE_ROWS + 1])
        return np.unique(sample[~np.isnan(sample)] % DAY)

    @property
    def distinct(self) -> int:
        return len(pc.unique(self.times.values))

    @property
    def is_complete(self) -> bool:
        """Whether it has times of day. Mere dates may be at two hours, given daylight saving."""
        return self.times.real and len(self.clocks) > 2


class _UnreadableError(InputError):
    """Most values of the column are no times."""


def find_ordering(
    layout: DatasetLayout, columns: TextColumns, users: Integers, cells: Integers
) -> tuple[Ordering, Times]:
    """The ordering, and the times that only the columns with the most usual names give."""
    return _Chooser(layout, columns, users, cells).choose()


class _Chooser:
    def __init__(
        self, layout: DatasetLayout, columns: TextColumns, users: Integers, cells: Integers
    ) -> None:
        self._layout, self._columns, self._users, self._cells = layout, columns, users, cells
        self._place = layout.sheet.place()
        self._file_order = Ordering((), Times(np.zeros(len(users)), real=False))
        self._usual = {*layout.time.first, *layout.time.date}
        self._read: dict[Columns, Ordering | None] = {}
        self._refusals: list[str] = []

    def choose(self) -> tuple[Ordering, Times]:
        found = []
        for candidate in self._candidates():
            found.append(candidate)
            if candidate.is_complete:
                break
        chosen = self._best(found)
        if not (chosen.is_complete or chosen.notices):
            chosen = replace(chosen, notices=self._refusals[:1])
        if self._usual.issuperset(chosen.columns):
            return chosen, chosen.times
        usual = [each for each in found if self._usual.issuperset(each.columns)]
        return chosen, self._best(usual).times

    def _candidates(self) -> Iterator[Ordering]:
        """Each time column alone, and then with the date's, the likeliest first."""
        time = self._layout.time
        for columns in dict.fromkeys(filter(None, (time.first, *time.others, time.other_date))):
            if (alone := self._try(columns)) is None:
                continue
            yield alone
            if alone.times.real or (date := self._try(time.date or time.other_date)) is None:
                continue
            if date.is_complete:
                yield date
            elif date.columns != columns and self._may_be_days(date):
                yield from filter(None, [self._try(date.columns + columns)])
        if date := self._try(time.date):
            yield date

    def _may_be_days(self, date: Ordering) -> bool:
        """A column named d may as well be a distance."""
        return date.times.real or not np.nan_to_num(date.times.values % 1).any()

    def _best(self, found: Sequence[Ordering]) -> Ordering:
        dated = [each for each in found if each.times.real]
        if dated and not found[0].times.real:
            # A session's start_time says less about the order than a counter does.
            dated = [each for each in dated if 2 * each.distinct >= found[0].distinct]
        if dated:
            return self._checked_dates(max(dated, key=lambda each: len(each.clocks)))
        # A lone d may be anything.
        lone = self._layout.time.other_date
        found = [each for each in found if not each.times.real and each.columns != lone]
        if not found:
            return self._file_order
        counting = (each for each in found if self._steps(each).counts_up)
        return self._checked_counter(
            next(counting, None) or max(found, key=lambda each: len(each.columns))
        )

    def _checked_counter(self, ordering: Ordering) -> Ordering:
        """Numbers without dates may start again each day, and sorting would then mix the days."""
        name, steps = self._layout.names(ordering.columns), self._steps(ordering)
        slots = self._read.get(ordering.columns[-1:])
        if slots and self._steps(slots).restarts and not steps.is_mostly_rising:
            return self._checked_counter(slots)  # The file is in order, but its days are none.
        is_by_slot = slots is not None and not self._steps(slots).falls  # And only then by day.
        is_single, is_named = len(ordering.columns) == 1, "time" in self._layout.given
        is_clock = is_single and self._has_clocks(ordering)
        to_sort = 'To sort by it, name it in the grid\'s "time" column, or with --time'
        if steps.restarts and not is_by_slot:
            cause = f"column {name} has no dates, and starts again in row {self._row_of(steps)}"
            if is_clock or steps.runs_overlap:
                fix = ", or name the day's column too, as in day+time" * is_single
                return self._unsorted(
                    cause, f"If that is not the order in time, sort the file{fix}"
                )
            if not is_named:  # A log's parts in the wrong order, or hours that pass midnight once.
                return self._unsorted(cause, to_sort)
        if steps.falls and steps.rises and not is_named:
            cause = f"column {name} has no dates, and may"
            if steps.recurs or is_clock:
                return self._unsorted(f"{cause} start again each day", to_sort)
            if is_single and ordering.columns[0] not in self._usual and not steps.is_mostly_rising:
                return self._unsorted(f"{cause} be a duration", to_sort)
        notice = f"{self._place}: column {name} has no dates, so it only orders the rows."
        advice = " If it starts again each day, name the date's column too." * is_single
        return replace(ordering, notices=[notice + advice])

    def _unsorted(self, cause: str, fix: str) -> Ordering:
        notice = f"{self._place}: {cause}, so rows are taken in the file's order. {fix}."
        return replace(self._file_order, notices=[notice])

    def _checked_dates(self, ordering: Ordering) -> Ordering:
        name = self._layout.names(ordering.columns)
        if cause := self._fault_of_clock(ordering):
            days = Times(ordering.times.local // DAY * DAY, real=True)
            notice = f"{self._place}: {cause} Each day's rows are taken in the file's order."
            return Ordering(ordering.columns, days, [notice])
        if len(ordering.clocks) == 1:
            steps = self._steps(ordering)
            if steps.falls > 1 and steps.ties and not steps.rises:
                notice = (
                    f"{self._place}: column {name} has no time of day, and the newest date comes "
                    "first, so each day's rows are taken in the reverse of the file's order."
                )
                return replace(ordering, notices=[notice], is_newest_first=True)
        return ordering

    def _fault_of_clock(self, ordering: Ordering) -> str | None:
        """Why the times of day would put the rows of an ordered file out of order."""
        name, clocks = self._layout.names(ordering.columns[-1:]), ordering.clocks
        # A call_time of 00:03:12 is likelier a duration.
        if self._has_clocks(ordering) and np.median(clocks) >= _HOUR:
            if clocks[0] >= _HOUR and clocks[-1] < 13 * _HOUR:
                steps = self._steps(ordering)
                if steps.is_mostly_rising and 6 * _HOUR < steps.deepest_fall < 12 * _HOUR:
                    return (
                        f"column {name} seems to be a 12-hour clock without AM or PM, since it "
                        f"steps back in row {self._row_of(steps)}. Write 24-hour times."
                    )
        elif key_of(name) not in names.CLOCK and (date := self._read.get(ordering.columns[:-1])):
            days, steps = self._steps(date), self._steps(ordering)
            late = days.ties / (3 if ordering.columns[-1] in self._usual else 10)
            if days.rises and not days.falls and steps.falls > max(late, days.rises / 2):
                return (
                    f"the dates are in order, but column {name} is not, so it seems to be no time "
                    f"of day. If it is one, give {self._layout.names(ordering.columns)} in the "
                    'grid\'s "time" column, or with --time.'
                )
        return None

    def _has_clocks(self, ordering: Ordering) -> bool:
        texts = self._columns.texts[ordering.columns[-1]][:_SAMPLE_ROWS]
        return bool(pc.any(pc.match_substring(texts, ":")).as_py())

    def _steps(self, ordering: Ordering) -> Steps:
        return Steps(ordering.times.values, self._users, self._cells)

    def _row_of(self, steps: Steps) -> int:
        return int(self._columns.rows[steps.first_deep_fall]) + 1

    def _try(self, columns: Columns) -> Ordering | None:
        """Only the likeliest column has to be readable, and the usual ones to have clear dates."""
        if columns and columns not in self._read:
            try:
                self._read[columns] = Ordering(columns, self._read_times(columns))
            except InputError as error:
                is_unclear = not isinstance(error, _UnreadableError)
                if columns == self._layout.time.first or (
                    is_unclear and set(columns) <= self._usual
                ):
                    raise
                self._read[columns] = None
                self._refusals.append(f"{error} Until then, that column is not used.")
        return self._read.get(columns)

    def _read_times(self, used: Columns) -> Times:
        layout, texts, rows = self._layout, self._columns.texts, self._columns.rows
        try:
            times = read_times([(layout.names([column]), texts[column]) for column in used])
        except DateError as error:
            place = layout.sheet.place(int(rows[error.index]))
            raise InputError(f"{place}, column {layout.names(used)}: {error}") from None
        unread = np.flatnonzero(np.isnan(times.values))
        if 2 * len(unread) <= len(rows):
            return times
        index = int(unread[len(unread) // 2])
        text = " ".join(texts[column][index].as_py() for column in used).strip()
        cause = "the time is missing" if is_missing(text) else f"{quoted(text)} is not a time"
        raise _UnreadableError(
            f"{layout.sheet.place(int(rows[index]), used[0])}: {cause}, as in most of "
            f"column {layout.names(used)}. Write times as 2024-01-31 09:30:00 or as Unix times, "
            "or name another column."
        )
