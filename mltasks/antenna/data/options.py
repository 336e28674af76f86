"""Which columns and rows of a dataset to use."""

from collections.abc import Mapping
from dataclasses import dataclass

from mltasks.plan import Value

DAYS = ("all", "workdays", "term")


@dataclass(frozen=True)
class DatasetOptions:
    """A column is given by its name or its number. Others are looked for by their usual names."""

    cell: tuple[str, ...] = ()
    user: str | None = None
    time: tuple[str, ...] = ()
    separator: str | None = None
    days: str = "all"
    changes_only: bool = False
    # Only the pointer model sees the time of day, so only its results may depend on offsets.
    keep_offsets: bool = True
    # Likewise for the times of columns with less usual names. They order the rows in any case.
    keep_other_times: bool = True

    @classmethod
    def from_params(cls, params: Mapping[str, Value]) -> "DatasetOptions":
        """The options among a planned trial's parameters."""
        cell, user, time = (_text(params.get(name)) for name in ("cell", "user", "time"))
        sees_times = params.get("model") == "pointer"
        return cls(
            cell=(cell,) if cell else (),
            user=user or None,
            time=(time,) if time else (),
            separator=_text(params.get("separator")) or None,
            days=str(params.get("days") or "all"),
            changes_only=bool(params.get("changes_only")),
            keep_offsets=sees_times,
            keep_other_times=sees_times,
        )


def _text(value: Value) -> str:
    return "" if value is None else str(value)
