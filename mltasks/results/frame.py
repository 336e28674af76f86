"""The results as a DataFrame."""

from typing import TYPE_CHECKING

from mltasks.record import Record
from mltasks.results.columns import columns_of
from mltasks.results.outcomes import outcomes_of

if TYPE_CHECKING:
    import pandas as pd


def results_table(record: Record) -> "pd.DataFrame":
    """One row for each trial, with the columns of results.csv. Times are timestamps in UTC."""
    import pandas as pd

    outcomes = outcomes_of(record)
    columns = columns_of(record, outcomes).all
    frame = pd.DataFrame({column.name: list(map(column.value, outcomes)) for column in columns})
    for name in ("started", "finished"):
        frame[name] = pd.to_datetime(frame[name], utc=True, format="ISO8601")
    return frame.astype({"ranking": "Int64", "seconds": "float64"})
