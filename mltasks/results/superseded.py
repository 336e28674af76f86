"""superseded.csv: the finished trials that the results no longer show since files have changed."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from mltasks.engine.entries import EarlierPlan
from mltasks.engine.folder import SweepFolder
from mltasks.engine.journal import Journal
from mltasks.plan import Plan, Trial, Value
from mltasks.planning.user_code.paths import as_typed
from mltasks.planning.versions.comparison import FINISHED, work_of
from mltasks.planning.versions.earlier_plans import version_of
from mltasks.record import Attempt
from mltasks.results.table import write_rows
from mltasks.results.writing import replace_file


def write_superseded(folder: Path, plan: Plan) -> list[str]:
    """Write the file if it has any row, and return notices."""
    with Journal(SweepFolder(folder)) as journal:
        history = list(journal.all(EarlierPlan))
        latest = journal.latest() if history else {}
    path, trials = folder / "superseded.csv", _superseded(plan, history, latest)
    if not trials:
        path.unlink(missing_ok=True)
        return []
    rows = _rows(trials, history, latest)
    return replace_file(path, lambda file: write_rows(file, rows))


def _superseded(
    plan: Plan, history: Sequence[EarlierPlan], latest: Mapping[str, Attempt]
) -> list[Trial]:
    """A row that is only left out this time is not among them."""
    current = {trial.id for trial in plan.trials}.union(*(s.ids.values() for s in plan.steps))
    others = [
        (entry.plan.version, trial)
        for entry in history
        for trial in entry.plan.trials
        if trial.id not in current and trial.id in latest and latest[trial.id].ending in FINISHED
    ]
    labels = {step.name: step.labels for step in plan.steps}

    def work(trial: Trial) -> Hashable:
        return trial.step, work_of(trial, labels.get(trial.step or "", plan.labels))

    asked = set(map(work, plan.trials)) if others else set()
    left_out = {t.id for version, t in others if version == plan.version and work(t) not in asked}
    return list({trial.id: trial for _, trial in others if trial.id not in left_out}.values())


def _rows(
    trials: Sequence[Trial], history: Sequence[EarlierPlan], latest: Mapping[str, Attempt]
) -> Iterator[list[Value]]:
    leading = ["trial", "step", "row", "status", "version", "seed"]
    params = [name for name in _filled(trial.params for trial in trials) if name != "seed"]
    metrics = _filled(latest[trial.id].metrics for trial in trials)
    inputs = [f"{name} (input)" if name in leading else name for name in params]
    measured = [f"{name} (metric)" if name in (*leading, *params) else name for name in metrics]
    yield [*leading, *inputs, *measured]
    for trial in trials:
        attempt = latest[trial.id]
        cells = (trial.params.get(name) for name in params)
        yield [
            *(trial.id, trial.step, trial.row, attempt.ending, version_of(attempt, history)),
            trial.params.get("seed", trial.seed),
            *(as_typed(cell) if isinstance(cell, str) else cell for cell in cells),
            *map(attempt.metrics.get, metrics),
        ]


def _filled(rows: Iterable[Mapping[str, Value]]) -> list[str]:
    return list({name: None for row in rows for name in row if row[name] is not None})
