"""Merge a node's trace tables into one series with a value for each second, and find its gaps."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from monitoring.tables import MEASURES, read_table, sources_of

Stretch = tuple[float, float]  # From and to, in Unix seconds.
Series = np.ndarray  # A record for each second: the Unix `time` at which it begins, and MEASURES.

# A shorter gap is only a monitor that is starting, rotating its log or late.
SHORTEST_GAP_SECONDS = 5
_LONG_SILENCE_SECONDS = 3600
# A wrong clock can make a stretch or a sample decades long, and a series has each second of it.
_LONGEST_STRETCH_SECONDS, _LONGEST_SAMPLE_SECONDS = 7 * 86_400, 86_400
_SECOND = np.dtype([("time", np.int64), *((name, np.float32) for name in MEASURES)])


def read_series(folder: Path, stretches: Sequence[Stretch]) -> Series:
    """The measures of each second of the stretches, in order.

    The most detailed source comes first, and the others fill in. Seconds that none covers are NaN.
    """
    grid = np.sort(np.concatenate([np.empty(0, np.int64), *map(seconds_of, stretches)]))
    grid = grid[np.diff(grid, prepend=grid[:1] - 1) > 0]  # Stretches may share a second.
    values = np.full((len(grid), len(MEASURES)), np.nan, np.float32)
    for samples in _samples(folder):
        values = np.where(np.isnan(values), _spread(*samples, grid), values)
    series = np.empty(len(grid), _SECOND)
    for name, column in zip(("time", *MEASURES), (grid, *values.T), strict=True):
        series[name] = column
    return series


def within(series: Series, stretch: Stretch) -> Series:
    first, after = np.searchsorted(series["time"], (math.floor(stretch[0]), math.ceil(stretch[1])))
    return series[first:after]


def seconds_of(stretch: Stretch) -> np.ndarray:
    return np.arange(math.floor(stretch[0]), math.ceil(stretch[1]))


def coverage(folders: Sequence[Path]) -> list[Stretch]:
    """The stretches in which any of these nodes has samples. Only an hour's gap splits one."""
    pieces = [
        _joined(np.column_stack([ends - np.minimum(seconds, _LONGEST_SAMPLE_SECONDS), ends]))
        for folder in folders
        for ends, seconds, _ in _samples(folder)
    ]
    return [(start, end) for start, end in _joined(np.vstack([np.empty((0, 2)), *pieces])).tolist()]


def readable_parts(folder: Path, stretches: Sequence[Stretch]) -> Iterator[Stretch]:
    """The stretches, but of a very long one only the parts in which the node has samples."""
    for start, end in stretches:
        if end - start <= _LONGEST_STRETCH_SECONDS:
            yield start, end
        else:
            parts = ((max(start, since), min(end, until)) for since, until in coverage([folder]))
            yield from ((since, until) for since, until in parts if since < until)


def gaps(series: Series, stretch: Stretch) -> list[Stretch]:
    """The parts of a stretch of which no monitor has a sample."""
    part = within(series, stretch)
    sampled = part["time"][~np.isnan(part["cpu_percent"])]
    starts, ends = np.r_[math.floor(stretch[0]), sampled + 1], np.r_[sampled, math.ceil(stretch[1])]
    found = np.flatnonzero(ends - starts >= SHORTEST_GAP_SECONDS)
    return [(float(starts[each]), float(ends[each])) for each in found]


def _joined(stretches: np.ndarray) -> np.ndarray:
    starts, ends = np.sort(stretches, axis=0).T
    apart = np.flatnonzero(starts[1:] - ends[:-1] > _LONG_SILENCE_SECONDS)
    return np.column_stack([np.r_[starts[:1], starts[apart + 1]], np.r_[ends[apart], ends[-1:]]])


def _samples(folder: Path) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Of each table that has any: the samples' ends in order, their lengths and their measures."""
    for source in sources_of(folder):
        if len(table := read_table(folder, source)):
            # Arrow's `to_numpy` would import pandas, which takes longer than a small report.
            (batch,) = table.combine_chunks().to_batches()
            ticks = np.from_dlpack(batch["time"].view("int64"))
            ends = ticks.view(f"datetime64[{batch['time'].type.unit}]").astype("datetime64[s]")
            order = np.argsort(ends, kind="stable")
            numbers = np.asarray(batch.drop_columns("time").to_tensor(null_to_nan=True))[order]
            yield ends[order].astype(np.int64), numbers[:, 0], numbers[:, 1:].astype(np.float32)


def _spread(
    ends: np.ndarray, seconds: np.ndarray, measures: np.ndarray, grid: np.ndarray
) -> np.ndarray:
    sample = np.minimum(np.searchsorted(ends, grid, side="right"), len(ends) - 1)
    # Times are whole seconds, so a sample may seem to begin up to one later than it did.
    begins = ends - seconds - 1
    values: np.ndarray = measures[sample]
    values[(grid <= begins[sample]) | (grid >= ends[sample])] = np.nan
    return values
