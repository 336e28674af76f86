"""A node's two monitors as one series with a value for each second, and its gaps."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from monitoring.tables import MEASURES, read_table

Stretch = tuple[float, float]  # From and to, in Unix seconds.

# Shorter silences are a monitor starting, rotating its log or being late.
SHORTEST_GAP_SECONDS = 5


def read_series(folder: Path, stretches: Sequence[Stretch]) -> pd.DataFrame:
    """The measures of each second, indexed by the Unix time at which that second begins.

    Netdata samples more often, so it comes first, and atop fills in. Seconds that neither
    covers are NaN.
    """
    grid = np.unique(np.concatenate([seconds_of(stretch) for stretch in stretches] or [[]]))
    netdata, atop = (_spread(read_table(folder, table), grid) for table in ("netdata", "atop"))
    values = np.where(np.isnan(netdata), atop, netdata)
    return pd.DataFrame(values, index=grid.astype(np.int64), columns=list(MEASURES))


def seconds_of(stretch: Stretch) -> np.ndarray:
    return np.arange(math.floor(stretch[0]), math.ceil(stretch[1]))


def extent(folder: Path) -> Stretch | None:
    """From the start of a node's first sample to the end of its last."""
    table = pd.concat([read_table(folder, "netdata"), read_table(folder, "atop")])
    ends = _unix(table["time"])
    return (float(np.min(ends - table["seconds"])), float(ends.max())) if len(table) else None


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
    return times.dt.tz_convert(None).to_numpy("datetime64[s]").astype(np.int64)
