"""Which columns and rows of a dataset to use."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from mltasks.plan import Value
from rayrig_common.errors import InputError

DAYS = ("all", "workdays", "term")


class OptionError(InputError):
    """The dataset can be read, but not with what was given for one option."""

    def __init__(self, option: str, *problems: str) -> None:
        super().__init__(*problems)
        self.option = option


class MissingColumnError(OptionError):
    """The option names a column that the dataset lacks."""


@dataclass(frozen=True)
class DatasetOptions:
    """A column is given by its name or its number. Others are looked for by their usual names."""

    cell: tuple[str, ...] = ()
    user: str | None = None
    time: tuple[str, ...] = ()
    separator: str | None = None
    days: str = "all"
    changes_only: bool = False
    # Only `pointer` and `copy` see the time of day, so only their results may depend on offsets.
    keep_offsets: bool = True
    # Likewise for the times of columns with less usual names. They order the rows in any case.
    keep_other_times: bool = True
    features: str | None = None  # Several are joined by + or by commas.
    split: str | None = None

    @classmethod
    def from_params(cls, params: Mapping[str, Value]) -> "DatasetOptions":
        """The options among a planned trial's parameters."""
        cell, user, time = (_text(params.get(name)) for name in ("cell", "user", "time"))
        sees_times = params.get("model") == "pointer" or bool(params.get("copy"))
        return cls(
            cell=(cell,) if cell else (),
            user=user or None,
            time=(time,) if time else (),
            separator=_text(params.get("separator")) or None,
            days=str(params.get("days") or "all"),
            changes_only=bool(params.get("changes_only")),
            keep_offsets=sees_times,
            keep_other_times=sees_times,
            features=_text(params.get("features")) or None,
            split=_text(params.get("split")) or None,
        )

    @property
    def columns(self) -> "DatasetOptions":
        """Only those that say which columns to read."""
        return replace(
            self, days="all", changes_only=False, keep_offsets=True, keep_other_times=True
        )


def _text(value: Value) -> str:
    return "" if value is None else str(value)
