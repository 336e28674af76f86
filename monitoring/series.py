"""Merge a node's trace tables into one series with a value for each second, and find its gaps."""

import itertools
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from monitoring.tables import MEASURES, TableName, read_table

Stretch = tuple[float, float]  # From and to, in Unix seconds.

# A shorter gap is only a monitor that is starting, rotating its log or late.
SHORTEST_GAP_SECONDS = 5
_LONG_SILENCE_SECONDS = 3600
_SOURCES: tuple[TableName, ...] = ("netdata", "atop", "ray")


def read_series(folder: Path, stretches: Sequence[Stretch]) -> pd.DataFrame:
    """The measures of each second, indexed by the Unix time at which that second begins.

    Netdata samples more often, so it comes first, and atop or else Ray's own metrics fill in.
    Seconds that none covers are NaN.
    """
    grid = np.unique(np.concatenate([np.empty(0), *map(seconds_of, stretches)]))
    values, *others = (_spread(read_table(folder, table), grid) for table in _SOURCES)
    for other in others:
        values = np.where(np.isnan(values), other, values)
    return pd.DataFrame(values, index=grid.astype(np.int64), columns=list(MEASURES))


def seconds_of(stretch: Stretch) -> np.ndarray:
    return np.arange(math.floor(stretch[0]), math.ceil(stretch[1]))


def coverage(folders: Sequence[Path]) -> list[Stretch]:
    """The stretches in which any of these nodes has samples. Only an hour's gap splits one."""
    pieces = []
    for folder, name in itertools.product(folders, _SOURCES):
        table = read_table(folder, name)
        ends = _unix(table["time"])
        pieces.append(_joined(np.column_stack([ends - table["seconds"].to_numpy(), ends])))
    return [(start, end) for start, end in _joined(np.vstack([np.empty((0, 2)), *pieces])).tolist()]


def gaps(series: pd.DataFrame, stretch: Stretch) -> list[Stretch]:
    """The parts of a stretch of which neither monitor has a sample."""
    seconds = seconds_of(stretch)
    silent = series["cpu_percent"].reindex(seconds).isna().to_numpy()
    edges = np.flatnonzero(np.diff(silent, prepend=False, append=False)).reshape(-1, 2)
    return [
        (float(seconds[first]), float(seconds[after - 1] + 1))
        for first, after in edges
        if after - first >= SHORTEST_GAP_SECONDS
    ]


def _joined(stretches: np.ndarray) -> np.ndarray:
    starts, ends = np.sort(stretches, axis=0).T
    apart = np.flatnonzero(starts[1:] - ends[:-1] > _LONG_SILENCE_SECONDS)
    return np.column_stack([np.r_[starts[:1], starts[apart + 1]], np.r_[ends[apart], ends[-1:]]])


def _spread(table: pd.DataFrame, grid: np.ndarray) -> np.ndarray:
    if table.empty:
        return np.full((len(grid), len(MEASURES)), np.nan, np.float32)
    table = table.sort_values("time", kind="stable")
    ends = _unix(table["time"])
    sample = np.minimum(np.searchsorted(ends, grid, side="right"), len(ends) - 1)
    # Times are whole seconds, so a sample may seem to begin up to one later than it did.
    begins = ends - table["seconds"].to_numpy() - 1
    values: np.ndarray = table[list(MEASURES)].to_numpy(np.float32)[sample]
    values[(grid <= begins[sample]) | (grid >= ends[sample])] = np.nan
    return values


def _unix(times: pd.Series) -> np.ndarray:
    return np.asarray(times.dt.tz_convert(None), "datetime64[s]").astype(np.int64)
