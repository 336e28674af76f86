"""What the user has asked of `sweep`, `flow` or `scale`, on the command line or from Python."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self, get_args

from mltasks.engine.job import Order, Rules
from mltasks.goal import Goal
from mltasks.planning import PlanOptions
from provision.inventory import read_inventory
from rayrig.sweeps.reruns import Ask, Reruns
from rayrig.time_options import parse_deadline, parse_timeout
from rayrig_common.errors import InputError

# Trials stop this long before a deadline, which leaves time to fetch them and write the report.
_LEAST_MARGIN, _MARGIN_SHARE, _MOST_MARGIN = 10, 0.1, 300
_LEAST = {"slots": 1, "search": 1, "retries": 0}


@dataclass(frozen=True)
class Request:
    """Each field is named as its option is. Making one raises InputError for a wrong option."""

    grid: Path  # Or a flow's file.
    inventory: Path | None = None
    out: Path | None = None
    trainer: str | None = None
    command: str | None = None
    sheet: str | None = None
    rows: str | None = None
    sample: int | None = None
    slots: int | None = None
    metric: str | None = None
    timeout: str | float | None = None
    deadline: str | datetime | None = None
    retries: int = Rules.retries
    retry_failed: bool = False
    order: Order = Rules.order
    asha: bool = False
    search: int | None = None
    keep: str | Sequence[str] | None = None
    reuse_process: bool = False
    keep_results: bool = False
    ask: Ask | None = None  # What to do about outdated results. It has no option.
    detach: bool = False
    down: bool = False

    @classmethod
    def of(cls, arguments: Mapping[str, Any], **others: object) -> Self:
        """From the `locals()` of a command or a public function: those that are its options."""
        given = {**arguments, **others}
        options = {field.name: given[field.name] for field in fields(cls) if field.name in given}
        for name in ("grid", "inventory", "out"):
            if options.get(name) is not None:
                options[name] = Path(options[name])
        return cls(**options)

    def __post_init__(self) -> None:
        for name, least in _LEAST.items():
            if (count := getattr(self, name)) is not None and count < least:
                raise InputError(f"--{name} is {count}. Give a whole number of {least} or more.")
        if self.order not in (known := get_args(Order)):
            raise InputError(f'--order "{self.order}" is unknown. Choose {" or ".join(known)}.')
        if self.down:
            self._check_down()

    @property
    def planning(self) -> PlanOptions:
        return PlanOptions(self.trainer, self.command, self.sheet, self.rows, self.sample)

    @property
    def reruns(self) -> Reruns:
        return Reruns(self.keep_results, self.ask)

    def rules(self) -> Rules:
        """A deadline such as 2h counts from this call."""
        now = datetime.now(UTC)
        end = None if self.deadline is None else parse_deadline(self.deadline, now)
        return Rules(
            goal=None if self.metric is None else Goal.parse(self.metric),
            slots=self.slots,
            timeout=None if self.timeout is None else parse_timeout(self.timeout),
            deadline=end.timestamp() if end else None,
            stop_at=_stop_time(end, now) if end else None,
            retries=self.retries,
            order=self.order,
            asha=self.asha,
            search=self.search,
            keep=(self.keep,) if isinstance(self.keep, str) else tuple(self.keep or ()),
            reuse_process=self.reuse_process,
        )

    def _check_down(self) -> None:
        if self.inventory is None:
            raise InputError("--down releases the cluster that -i names. Add -i, or leave it out.")
        if self.detach:
            raise InputError(
                "--down waits for the results, and --detach does not. Give one of them."
            )
        read_inventory(self.inventory)  # Only what `up` starts can be taken down.


def _stop_time(end: datetime, now: datetime) -> float:
    left = (end - now).total_seconds()
    margin = min(max(_LEAST_MARGIN, left * _MARGIN_SHARE), _MOST_MARGIN, left / 2)
    return end.timestamp() - margin
