"""A trainer's schema: which columns it takes, and which rows it can run."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from mltasks.plan import Trainer, Value
from mltasks.planning.versions.manifest import Inputs
from mltasks.sheets.grid.cells import Parameter


@dataclass(frozen=True, slots=True)
class Work:
    """One combination of values, checked."""

    params: Mapping[str, Value]
    identity: object  # What the outcome depends on, but for the seed and the project, as JSON.
    cost: float = 1
    data: str | None = None
    reads: tuple[str, ...] = ()
    series: str | None = None  # These two are as a trial has them.
    program: str | None = None


class WorkError(Exception):
    """Values that cannot be trained on: for each parameter at fault, the cause and the fix."""

    def __init__(self, faults: Mapping[str, str]) -> None:
        super().__init__(faults)
        self.faults = faults


class Schema(Protocol):
    @property
    def trainer(self) -> Trainer: ...

    @property
    def labels(self) -> tuple[str, ...]:
        """The parameters that the outcome does not depend on."""

    def knows(self, header: str) -> bool:
        """Whether a row with this text in it is likely a header."""

    def see_header(self, header: Iterable[str]) -> None:
        """Take note of a table's names, before its columns are read one by one."""

    def suffices(self, header: Sequence[str]) -> bool:
        """Whether a table with this header could be trained on."""

    def parameter(self, header: str, texts: Sequence[str]) -> Parameter | None:
        """How to read the column with these cells, or None for notes. May raise CellError."""

    def missing(self, names: Iterable[str]) -> Sequence[str]:
        """The problems of a table that has only these parameters."""

    def asks_for_work(self, names: Iterable[str]) -> bool:
        """Whether a row that fills only these parameters is a trial."""

    def seed_for_repeats(self) -> str | None:
        """The parameter that a row with repeats and no seed needs, if any."""

    def work(self, values: Mapping[str, Value], seed: int) -> Work:
        """May raise WorkError."""

    def leave_out(self, values: Mapping[str, Value]) -> None:
        """Take note of values that the grid has, and that do not run this time."""

    def inputs(self) -> Inputs:
        """The files for the work so far."""
