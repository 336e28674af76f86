"""What `copy` knows of a candidate beyond the pointer's counts: how lately it is used, and how."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from mltasks.antenna.data.dataset import Array, Integers
from mltasks.antenna.pointer.history import (
    DAY,
    HOUR,
    MINUTE,
    Counted,
    CountRule,
    PhoneHistory,
    scaled,
)
from mltasks.antenna.pointer.tables import in_chunks

# Given some rows and their candidates, it gives arrays with a number for each candidate.
Describe = Callable[[Integers, Integers], Iterable[Array]]

_RULES = (
    CountRule(("cell",), "step"),
    CountRule(("user",), "quick step"),
    CountRule(("user",), "late step"),
    CountRule(("user", "hour"), "step"),
    CountRule(("user", "cell"), "quick step"),
    CountRule(("user", "cell"), "late step"),
    CountRule(("user", "cell"), "soon"),
    CountRule(("user", "cell"), "soon back"),
    CountRule(("user", "cell", "day"), "step"),
    CountRule(("user", "cell", "gap"), "step"),
    CountRule(("user", "cell", "previous"), "step"),
    CountRule(("user", "previous"), "step"),
    CountRule(("user", "previous"), "soon"),
    CountRule(("user", "previous"), "soon back"),
    CountRule(("user", "origin"), "leap"),
    CountRule(("user", "origin"), "move back"),
)
_HARMONICS = (1, 2, 4)  # Of the day.


def habit_table(
    history: PhoneHistory, last_rows: Integers, candidates: Integers
) -> Iterator[Array]:
    """For each row and each of its candidates, some numbers."""
    rows = np.arange(len(history.dataset))
    anyone, own, here = (
        history.count(CountRule(facts, "step")) for facts in ((), ("user",), ("user", "cell"))
    )
    describers = [
        *(_counts(history.count(rule)) for rule in _RULES),
        _recent_use(own, history.times, (10 * MINUTE, 2 * HOUR, DAY, 7 * DAY), unit=1000),
        _recent_use(own, rows, (3, 10, 40)),
        _recent_use(here, history.times, (DAY, 7 * DAY), unit=1000),
        _kind_of_use(history, own),
        _kind_of_use(history, anyone),
        _time_of_use(history, own),
    ]
    for chunk in in_chunks(len(last_rows)):
        asked = last_rows[chunk], candidates[chunk].astype(np.int64)
        columns = [column for describe in describers for column in describe(*asked)]
        yield np.stack(columns, axis=-1, dtype=np.float16)


def _counts(counted: Counted) -> Describe:
    def describe(rows: Integers, candidates: Integers) -> Iterable[Array]:
        evidence = counted.evidence(rows, candidates)
        return scaled(evidence.counts), np.sqrt(evidence.shares)

    return describe


def _recent_use(counted: Counted, clock: Integers, spans: Iterable[int], unit: int = 1) -> Describe:
    """The time since a candidate was last seen, and counts that fade by 1/e in each span."""
    sums = {span: counted.running_sums(np.ones(len(clock)), fading=clock / span) for span in spans}

    def describe(rows: Integers, candidates: Integers) -> Iterable[Array]:
        last = counted.last_rows(rows, candidates)
        is_seen = last >= 0
        ago = np.where(is_seen, clock[rows, None] - clock[last], 0)
        yield is_seen / (1 + scaled(ago / unit))
        for span, faded in sums.items():
            counts = is_seen * faded[last] * np.exp(-ago / span)
            yield scaled(counts)
            yield np.sqrt(counts / (counts.sum(axis=1, keepdims=True) + 0.5))

    return describe


def _kind_of_use(history: PhoneHistory, counted: Counted) -> Describe:
    """How often a candidate was stayed on, and how often it came after a short or a long gap."""
    gaps = history.gaps
    kinds = (~history.moved, gaps < 2 * MINUTE, gaps > 30 * MINUTE, gaps > 6 * HOUR)
    return _means(counted, kinds)


def _time_of_use(history: PhoneHistory, counted: Counted) -> Describe:
    """Whether a candidate is used at this time of day, a little later, or at any time."""
    means = _means(counted, [np.exp(1j * each * history.angles) for each in _HARMONICS])

    def describe(rows: Integers, candidates: Integers) -> Iterable[Array]:
        for harmonic, mean in zip(_HARMONICS, means(rows, candidates), strict=True):
            from_now = mean * np.exp(-1j * harmonic * history.angles[rows, None])
            yield from (from_now.real, from_now.imag)

    return describe


def _means(counted: Counted, columns: Iterable[Array]) -> Describe:
    """Of each column, over a candidate's rows so far. Few rows give a mean nearer to 0."""
    counts = counted.running_sums(np.ones(len(counted.turns)))
    means = [counted.running_sums(column) / (counts + 1) for column in columns]

    def describe(rows: Integers, candidates: Integers) -> Iterable[Array]:
        last = counted.last_rows(rows, candidates)
        return [(last >= 0) * mean[last] for mean in means]

    return describe
