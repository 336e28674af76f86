"""Which columns and rows of a dataset to use."""

from collections.abc import Mapping
from dataclasses import dataclass

from mltasks.plan import Value

DAYS = ("all", "workdays", "term")


@dataclass(frozen=True)
class DatasetOptions:
    """Columns that are not named are looked for under their usual names."""

    cell: tuple[str, ...] = ()
    user: str | None = None
    time: tuple[str, ...] = ()
    days: str = "all"
    changes_only: bool = False
    # Only the pointer model sees the time of day, so only its results may depend on offsets.
    keep_offsets: bool = True

    @classmethod
    def from_params(cls, params: Mapping[str, Value]) -> "DatasetOptions":
        """The options among a planned trial's parameters."""
        cell, user, time = (str(params.get(name) or "") for name in ("cell", "user", "time"))
        return cls(
            cell=(cell,) if cell else (),
            user=user or None,
            time=(time,) if time else (),
            days=str(params.get("days") or "all"),
            changes_only=bool(params.get("changes_only")),
            keep_offsets=params.get("model") == "pointer",
        )
