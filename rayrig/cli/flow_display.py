"""A flow's summary on the screen."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import asdict

from rich.table import Table
from rich.text import Text

from mltasks.engine.steps.standing import Standing
from rayrig import formatting
from rayrig.cli import output
from rayrig.flows.table import StepRow, read_steps, row_of
from rayrig.sweeps.best import best_in_words, ranking_warnings
from rayrig.sweeps.following import Outcome
from rayrig.sweeps.progress import Best

_STYLES = {"done": "green", "failed": "red", "blocked": "yellow"}


def summarise_flow(outcome: Outcome, *, as_json: bool) -> None:
    steps = read_steps(outcome.folder)
    rows, folder = list(map(row_of, steps)), output.short(outcome.folder)
    for advice in _advice(outcome, steps, folder):
        output.notice(advice)
    bests, lines = {}, []
    for standing in steps:
        name, ranking, trials = standing.step.name, standing.ranking, standing.trials
        if ranking and (goal := standing.goal):
            for warning in ranking_warnings(ranking, goal, trials):
                output.notice(f"Step {name}: {warning}")
            bests[name] = asdict(Best.of(ranking[0], goal))
            lines.append(f"Best of {name}: {best_in_words(ranking[0], goal, trials)}.")
    if as_json:
        document = {"folder": str(outcome.folder), "steps": list(map(asdict, rows)), "best": bests}
        output.print_json(document)
        return
    output.stdout.print(_table(rows))
    lines += [f"Outputs: {folder}/steps", f"Report:  {folder}/report.html"]
    output.stdout.print("\n".join(lines), soft_wrap=True)


def _table(rows: Sequence[StepRow]) -> Table:
    table = Table("Step", "Status", box=None, pad_edge=False)
    for header in ("Time", "Workers", "CPU", "Peak memory", "Moved"):
        table.add_column(header, justify="right", no_wrap=True)
    for row in rows:
        figures = (
            formatting.duration(row.seconds),
            str(row.workers),
            formatting.duration(row.cpu_seconds),
            formatting.size(row.peak_memory_mb),
            formatting.volume(row.bytes_moved),
        )
        status = Text(row.status, _STYLES.get(row.status, "dim"))
        table.add_row(row.step, status, *(figures if row.workers else ()))
    return table


def _advice(outcome: Outcome, steps: Sequence[Standing], folder: str) -> Iterator[str]:
    for standing in steps:
        name, failures = standing.step.name, standing.failures
        if standing.is_finished and failures:
            lost = formatting.count(len(failures), "trial")
            yield f"Step {name} finished without {lost}: see {folder}/sweeps/{name}/results.csv."
        elif standing.status == "failed" and failures:
            yield f"The log of step {name} is {folder}/trials/{failures[0].id}/log.txt."
        elif standing.status == "failed":
            yield f"Step {name} has no result: {standing.error}."
    if outcome.ending is None:
        yield f"The flow is running. Follow it with `rayrig attach {shlex.quote(folder)}`."
    elif outcome.problem:
        yield outcome.problem
    elif not all(standing.is_finished for standing in steps):
        yield "Run the same command again to do the steps that have not finished."
