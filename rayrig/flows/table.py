"""steps.csv: each step's status, time and resource use."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from mltasks.engine.folder import SweepFolder
from mltasks.engine.journal import Journal
from mltasks.engine.steps.state import StepState, StepStatus, step_states
from mltasks.record import Attempt

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True)
class StepRow:
    """The figures of a skipped step are those of when it ran."""

    step: str
    status: StepStatus
    seconds: float  # In which at least one of its trials ran.
    workers: int  # The slots that they ran in.
    cpu_seconds: float
    peak_memory_mb: float  # Of its largest trial.
    bytes_moved: int  # Inputs to nodes, and outputs back.
    trials: int
    failed_trials: int
    nodes: str
    error: str | None


def read_steps(folder: Path) -> list[StepState]:
    with Journal(SweepFolder(folder)) as journal:
        return list(step_states(journal.job(), journal.latest()).values())


def steps_table(folder: Path) -> "DataFrame":
    from pandas import DataFrame

    return DataFrame([asdict(row_of(state)) for state in read_steps(folder)])


def row_of(state: StepState) -> StepRow:
    attempts = state.results.values()
    usages = [attempt.usage for attempt in attempts if attempt.usage]
    return StepRow(
        step=state.step.name,
        status=state.status,
        seconds=round(_busy_seconds(attempts), 3),
        workers=len({(attempt.node, attempt.slot) for attempt in attempts}),
        cpu_seconds=round(sum((usage.cpu_seconds for usage in usages), 0.0), 3),
        peak_memory_mb=max((usage.peak_memory_mb for usage in usages), default=0.0),
        bytes_moved=sum(attempt.moved_bytes for attempt in attempts),
        trials=len({trial.id for trial in state.trials}),
        failed_trials=sum(attempt.ending == "failed" for attempt in attempts),
        nodes=" ".join(sorted({attempt.node for attempt in attempts})),
        error=state.error,
    )


def _busy_seconds(attempts: Iterable[Attempt]) -> float:
    """Overlaps count once, and the night between two launches not at all."""
    total, until = 0.0, float("-inf")
    for attempt in sorted(attempts, key=lambda attempt: attempt.started):
        end = max(until, attempt.finished or attempt.started)
        total, until = total + end - max(until, attempt.started), end
    return total
