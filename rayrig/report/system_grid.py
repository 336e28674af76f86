"""The report's section on a system grid: the rows that each had the whole cluster."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from mltasks.record import Record
from mltasks.results.ranking import Spread
from mltasks.results.summary import summaries_of
from rayrig.formatting import setting

HEADINGS = {
    "seconds": "Seconds",
    "throughput": "Items a second",
    "cpu_seconds": "CPU seconds",
    "peak_memory_mb": "Peak memory, MB",
}


@dataclass(frozen=True)
class Setting:
    label: str
    runs: int
    figures: Mapping[str, Spread | None]


def settings_of(record: Record) -> Sequence[Setting]:
    """Each is labelled by the values in which they differ."""
    summaries = summaries_of(record)
    names = dict.fromkeys(name for summary in summaries for name in summary.params)
    varied = [name for name in names if len({repr(s.params.get(name)) for s in summaries}) > 1]
    return [
        Setting(
            ", ".join(f"{name} {setting(s.params.get(name))}" for name in varied) or f"Row {s.row}",
            s.runs,
            s.figures,
        )
        for s in summaries
    ]
