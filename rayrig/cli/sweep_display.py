"""A sweep on the screen: live progress, then a summary."""

import shlex
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace

from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table

from mltasks.ranking import Ranked
from mltasks.record import Record
from mltasks.results.outcomes import ranking_of
from rayrig.cli import output
from rayrig.cli.flow_display import summarise_flow
from rayrig.formatting import count
from rayrig.sweeps.best import best_in_words, in_words, ranking_warnings
from rayrig.sweeps.following import Outcome
from rayrig.sweeps.progress import Best, OnProgress, Progress

_LINE_SECONDS = 2


@contextmanager
def live_progress() -> Iterator[OnProgress]:
    """A bar on a terminal; elsewhere, a line when the counts have changed."""
    live = Live(console=output.stderr, transient=True, auto_refresh=False)
    shown, shown_at = "", 0.0

    def show(progress: Progress) -> None:
        nonlocal shown, shown_at
        if output.stderr.is_terminal:
            row = Table.grid(padding=(0, 1))
            row.add_row(ProgressBar(progress.total, progress.finished, width=20), _line(progress))
            live.start()  # Not before: bringing a cluster up has a display of its own.
            live.update(row, refresh=True)
        elif _counts(progress) != shown and time.monotonic() > shown_at + _LINE_SECONDS:
            shown, shown_at = _counts(progress), time.monotonic()
            output.stderr.print(_line(progress), soft_wrap=True)

    try:
        yield show
    finally:
        live.stop()


def summarise(outcome: Outcome, *, as_json: bool) -> None:
    if outcome.record.plan.steps:
        summarise_flow(outcome, as_json=as_json)
        return
    progress, record, goal = outcome.progress, outcome.record, outcome.record.goal
    ranking = ranking_of(record)
    warnings = ranking_warnings(ranking, goal, record.plan.trials) if goal else ()
    for advice in (*_advice(outcome), *warnings):
        output.notice(advice)
    if as_json:
        best = Best.of(ranking[0], goal) if goal and ranking else None
        incomplete = [asdict(Best.of(each, goal)) for each in ranking if goal and each.incomplete]
        counts = asdict(replace(progress, best=best))
        output.print_json({"folder": str(outcome.folder), **counts, "incomplete": incomplete})
        return
    lines = [f"{count(progress.total, 'trial')}: {_counts(progress)}."]
    if goal and ranking:
        words = best_in_words(ranking[0], goal, record.plan.trials)
        lines.append(f"Best: {words}{_verdict(record, ranking[0])}.")
    folder = output.short(outcome.folder)
    lines += [f"Results: {folder}/results.xlsx", f"Report:  {folder}/report.html"]
    output.stdout.print("\n".join(lines), soft_wrap=True)


def _verdict(record: Record, best: Ranked) -> str:
    """The built-in trainer's, which is of one seed and so says nothing of a mean."""
    if record.plan.trainer.kind != "builtin" or len(best.trials) > 1:
        return ""
    verdict = record.latest()[best.best.id].metrics.get("verdict")
    return f"; it {verdict}" if verdict else ""


def _advice(outcome: Outcome) -> Iterator[str]:
    progress, record, folder = outcome.progress, outcome.record, output.short(outcome.folder)
    if outcome.ending is None:
        yield f"The sweep is running. Follow it with `rayrig attach {shlex.quote(folder)}`."
    elif outcome.problem:
        yield outcome.problem
    elif progress.pending:
        why = "The deadline has come" if outcome.ending == "deadline" else "The sweep was stopped"
        yield f"{why}. Run it again with the same --out to do the rest."
    if progress.failed:
        yield (
            f"Failed trials have their errors in results.csv and their logs in {folder}/trials. "
            "Add --retry-failed to run them again unchanged."
        )
    versions = {each.version for each in record.latest().values() if each.ending == "done"} - {None}
    if len(versions) > 1:
        yield (
            f"The results are of {len(versions)} versions of the files. "
            "The `version` column of results.csv tells them apart."
        )
    if progress.done and record.goal and not progress.best:
        names = dict.fromkeys(name for attempt in record.attempts for name in attempt.metrics)
        yield (
            f'No trial gave a number for the metric "{record.goal.metric}", so none is ranked. '
            f"They gave: {', '.join(names) or 'no metrics'}."
        )


def _line(progress: Progress) -> str:
    parts = [_counts(progress)]
    if progress.best:
        parts.append(f"best so far: {in_words(progress.best)}")
    if progress.seconds_left is not None and progress.finished < progress.total:
        parts.append(f"about {_duration(progress.seconds_left)} left")
    return "; ".join(parts)


def _counts(progress: Progress) -> str:
    others = {
        "running": progress.running,
        "pending": progress.pending,
        "stopped early": progress.stopped,
    }
    counts = [f"{number} {name}" for name, number in others.items() if number]
    return ", ".join([f"{progress.done} done", *counts, f"{progress.failed} failed"])


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{max(1, seconds):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
