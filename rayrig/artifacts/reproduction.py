"""Compare a rerun's results with those of the artifact that it repeats."""

import math
import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from mltasks.plan import Trial, Value
from mltasks.planning.versions.comparison import work_of
from mltasks.record import Attempt, Record
from mltasks.results.combinations import combinations_in
from rayrig.artifacts.anonymous import kind_of_error
from rayrig.artifacts.description import DESCRIPTION, ORIGINAL, Artifact, read_artifact

TABLE = "reproduction.csv"
TOLERANCE = 1e-6  # Relative. Another processor may round a 32-bit sum differently by this much.

# The first four count as reproduced.
Verdict = Literal[
    "identical", "close", "failed again", "NaN again", "differs", "no number", "not run"
]
REPRODUCED = ("identical", "close", "failed again", "NaN again")


@dataclass(frozen=True)
class Compared:
    """A trial's number for one metric, then and now. Text says why there is no number."""

    trial: Trial
    label: str
    metric: str
    original: Value
    rerun: Value
    verdict: Verdict

    @property
    def difference(self) -> float | None:
        if isinstance(self.original, int | float) and isinstance(self.rerun, int | float):
            difference = self.rerun - self.original
            return difference if abs(difference) < math.inf else None
        return None


@dataclass(frozen=True)
class Reproduction:
    artifact: Artifact
    metric: str  # The original's goal. Empty if it has none.
    trials: Sequence[Compared]  # By that metric.
    others: Sequence[Compared]  # The further metrics of the trials that are done both times.
    best: str | None  # The label of the original's best combination,
    best_now: str | None  # and of the rerun's.

    @property
    def counts(self) -> Counter[Verdict]:
        return Counter(each.verdict for each in self.trials)

    @property
    def reproduced(self) -> int:
        return sum(each.verdict in REPRODUCED for each in self.trials)

    @property
    def differing(self) -> list[Compared]:
        """Those that ended in another way, and then the largest difference."""
        found = (each for each in self.trials if each.verdict == "differs")
        return sorted(found, key=lambda each: -abs(each.difference or math.inf))

    def rows(self) -> Iterator[Sequence[Value]]:
        yield "trial", "row", "label", "metric", "original", "rerun", "difference", "verdict"
        for each in (*self.trials, *self.others):
            numbers = (each.original, each.rerun, each.difference)
            yield each.trial.id, each.trial.row, each.label, each.metric, *numbers, each.verdict


def final_trials(record: Record) -> list[Trial]:
    """One that was stopped, cancelled or never run has no result to reproduce."""
    ended = {t for t, attempt in record.latest().items() if attempt.ending in ("done", "failed")}
    return [trial for trial in record.plan.trials if trial.id in ended]


def of_earlier_files(record: Record) -> set[str]:
    """The finished trials that ran before the last edit of the project."""
    latest, versions = record.latest(), (None, record.plan.version)
    return {trial.id for trial in final_trials(record) if latest[trial.id].version not in versions}


def reproduction_in(folder: Path, record: Record) -> Reproduction | None:
    """None unless the run folder repeats an artifact."""
    if not (folder / ORIGINAL / DESCRIPTION).is_file():
        return None
    return compare(read_artifact(folder / ORIGINAL, folder / ORIGINAL), record)


def write_reproduction(folder: Path, record: Record) -> list[str]:
    """Write the table if the run folder repeats an artifact, and return notices."""
    from mltasks.results.table import write_rows
    from mltasks.results.writing import replace_file

    if (found := reproduction_in(folder, record)) is None:
        return []
    return replace_file(folder / TABLE, lambda file: write_rows(file, found.rows()))


def compare(artifact: Artifact, rerun: Record) -> Reproduction:
    """Trials are matched by parameters and seed, since other packages give them other ids."""
    original = artifact.record
    labels, then, now = original.plan.labels, original.latest(), rerun.latest()
    by_work = {work_of(trial, labels): now.get(trial.id) for trial in rerun.plan.trials}
    again = {trial.id: by_work.get(work_of(trial, labels)) for trial in final_trials(original)}
    metric = original.goal.metric if original.goal else ""
    combinations = combinations_in(original)
    trials, others = [], list[Compared]()
    for combination in combinations:
        for trial in sorted((t for t in combination.trials if t.id in again), key=lambda t: t.seed):
            before, after, label = then[trial.id], again[trial.id], combination.label_of(trial)
            trials.append(_compared(trial, label, metric, before, after))
            if after and before.ending == after.ending == "done":
                names = (name for name in _numbers(before) if name != metric)
                others += (_compared(trial, label, name, before, after) for name in names)

    # In the original's plan, so that a seed which it never ran still leaves its mean incomplete.
    attempts = [attempt for trial, attempt in then.items() if trial not in again]
    attempts += (replace(attempt, trial=trial) for trial, attempt in again.items() if attempt)
    bests = (
        next((each.label for each in ranked if each.rank), None)
        for ranked in (combinations, combinations_in(replace(original, attempts=attempts)))
    )
    return Reproduction(artifact, metric, trials, others, *bests)


def _compared(
    trial: Trial, label: str, metric: str, before: Attempt, after: Attempt | None
) -> Compared:
    original, rerun = _result(before, metric), _result(after, metric)
    return Compared(trial, label, metric, original, rerun, _verdict(original, rerun))


def _result(attempt: Attempt | None, metric: str) -> Value:
    if attempt and attempt.ending == "failed":
        return f"failed ({kind_of_error(attempt.error)})"
    if attempt and attempt.ending == "done":
        return _numbers(attempt).get(metric, "no number")
    return None


def _verdict(original: Value, rerun: Value) -> Verdict:
    if rerun is None:
        return "not run"
    if isinstance(original, str) and original == rerun:
        return "no number" if original == "no number" else "failed again"
    if original == rerun:
        return "identical"
    if not (isinstance(original, int | float) and isinstance(rerun, int | float)):
        return "differs"
    if math.isnan(original) and math.isnan(rerun):
        return "NaN again"
    return "close" if math.isclose(original, rerun, rel_tol=TOLERANCE) else "differs"


def _numbers(attempt: Attempt) -> Mapping[str, float]:
    """A whole number may be beyond any float."""
    numbers = ((name, v) for name, v in attempt.metrics.items() if isinstance(v, int | float))
    return {name: v for name, v in numbers if isinstance(v, float) or abs(v) <= sys.float_info.max}
