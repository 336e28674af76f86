"""Failed and lost attempts, grouped by cause."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from rayrig.report.run_view import Run, TrialView


@dataclass(frozen=True)
class Failure:
    cause: str  # The error message of its first trial.
    recovered: bool  # A later attempt finished.
    entries: Sequence[TrialView]
    nodes: Sequence[str]


def failures(run: Run) -> list[Failure]:
    """Failures that no retry made good come first; within that, the commonest come first."""
    groups = defaultdict(list)
    for entry in sorted(run.entries, key=lambda entry: entry.trial.row):
        for attempt in entry.attempts:
            if attempt.ending in ("failed", "lost"):
                cause = attempt.error or "No cause was recorded."
                recovered = entry.status in ("done", "stopped")
                # Messages that differ only in their numbers have one cause.
                groups[re.sub(r"\d+", "0", cause), recovered].append((cause, entry, attempt.node))
    found = [
        Failure(
            cause=cases[0][0],
            recovered=recovered,
            entries=list({entry.trial.id: entry for _, entry, _ in cases}.values()),
            nodes=sorted({node for _, _, node in cases}),
        )
        for (_, recovered), cases in groups.items()
    ]
    return sorted(found, key=lambda failure: (failure.recovered, -len(failure.entries)))
