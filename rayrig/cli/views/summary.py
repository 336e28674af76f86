"""The summary that ends a sweep, a flow or a scaling study, and the exit status."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

import typer
from rich.table import Column, Table
from rich.text import Text

from mltasks.antenna.settings import Settings
from mltasks.engine.steps.state import StepState
from mltasks.record import Record
from mltasks.results.combinations import Combination
from rayrig.artifacts.findings import reproduction_document, reproduction_lines
from rayrig.cli import output
from rayrig.cli.views.cost import resource_lines
from rayrig.cli.views.progress import trial_counts
from rayrig.cli.views.trade_off import front_document, front_lines
from rayrig.flows.outputs import step_record
from rayrig.flows.table import StepRow, read_steps, row_of
from rayrig.formatting import duration, percent, size, spread, volume
from rayrig.scaling.results import Results
from rayrig.sweeps.best import Standings, in_words
from rayrig.sweeps.follow import SweepResult
from rayrig_common.messages import counted

_STYLES = {"done": "green", "failed": "red", "blocked": "yellow"}
_WHY_ENDED = {
    "deadline": "The deadline has come",
    "max_fails": "The sweep has ended, since as many trials failed as --max-fails allows",
}


def summarise(result: SweepResult, *, as_json: bool) -> None:
    if result.record.plan.steps:
        _summarise_flow(result, as_json=as_json)
        return
    progress, record = result.progress, result.record
    standings = Standings(record)
    for advice in (*_sweep_advice(result), *standings.warnings()):
        output.notice(advice)
    if as_json:
        counts = asdict(progress) | standings.as_json()
        counts |= reproduction_document(result.folder, record)
        del counts["running_trials"]  # A metric of theirs may be NaN, which JSON lacks.
        output.print_json({"folder": str(result.folder), **counts, **front_document(record)})
        return
    lines = [f"{counted(progress.total, 'trial')}: {trial_counts(progress)}."]
    if standings.best:
        lines.append(f"Best: {in_words(standings.best)}{_verdict(record, standings.ranking[0])}.")
        lines += _advice_on_losing(record, standings.ranking[0])
    if standings.lead:
        lines.append(standings.lead.in_words)
    lines += front_lines(record)
    lines += resource_lines(result.folder, record) if result.ending else ()
    lines += reproduction_lines(result.folder, record)
    folder = output.short(result.folder)
    lines += [f"Results: {folder}/results.xlsx", f"Report:  {folder}/report.html"]
    output.stdout.print("\n".join(lines), soft_wrap=True)


def exit_as(result: SweepResult) -> None:
    # A flow's progress counts steps, and a sweep step can finish although some trials failed.
    failed = any(attempt.ending == "failed" for attempt in result.record.latest().values())
    if result.ending and (failed or result.progress.failed or result.progress.pending):
        raise typer.Exit(1)


def summarise_study(folder: Path, results: Results, *, as_json: bool) -> None:
    if not results.is_complete:
        output.notice(
            f"{len(results.runs)} of {len(results.study.points)} runs are timed. "
            "Run `rayrig scale` again with the same --out to do the rest."
        )
    if as_json:
        output.print_json(
            {"folder": str(folder), "runs": results.rows(), "warning": results.warning}
        )
        return
    figures = ("Seconds", "Speed-up", "Efficiency", "With start-up")
    table = Table("", *(Column(name, justify="right") for name in figures), box=None)
    for each in results.sizes:
        table.add_row(
            results.study.label(each.workers, each.order),
            spread(each.seconds),
            spread(each.speedup),
            percent(each.efficiency.mean) if each.efficiency else "-",
            f"{spread(each.total_seconds)} s",
        )
    if results.runs:
        output.stdout.print(table)
    name = output.short(folder)
    output.stdout.print(f"Results: {name}/scaling.csv\nReport:  {name}/report.html", soft_wrap=True)


def _verdict(record: Record, best: Combination) -> str:
    """The built-in trainer's verdict. It judges one seed, so it is left out for a mean."""
    if record.plan.trainer.kind != "builtin" or len(best.trials) > 1:
        return ""
    verdict = record.latest()[best.best.id].metrics.get("verdict")
    in_what = "" if record.goal and record.goal.metric == "val_accuracy" else "in accuracy "
    return f"; {in_what}it {verdict}" if verdict else ""


def _advice_on_losing(record: Record, best: Combination) -> Iterator[str]:
    """If even the best seed of the built-in trainer does not beat the baselines."""
    if record.plan.trainer.kind != "builtin":
        return
    verdict = str(record.latest()[best.best.id].metrics.get("verdict"))
    if verdict.startswith(("loses", "ties")):
        advice = Settings.from_params(best.best.params).advice_on_losing()
        yield f"Its best seed {verdict} in accuracy. {advice}" if best.trials[1:] else advice


def _state(result: SweepResult) -> str:
    return "queued" if result.is_queued else "running"


def _how_to_follow(folder: str) -> str:
    name = shlex.quote(folder)
    return f"Follow it with `rayrig attach {name}`, or in a browser with `rayrig watch {name}`."


def _sweep_advice(result: SweepResult) -> Iterator[str]:
    progress, record, folder = result.progress, result.record, output.short(result.folder)
    if result.ending is None:
        yield f"The sweep is {_state(result)}. {_how_to_follow(folder)}"
    elif result.problem:
        yield result.problem
    elif progress.pending:
        why = _WHY_ENDED.get(result.ending, "The sweep was stopped")
        yield f"{why}. Run it again with the same --out to do the rest."
    if progress.failed:
        yield (
            f"Failed trials have their errors in results.csv and their logs in {folder}/trials. "
            "Add --retry-failed to run them again unchanged."
        )
    cancelled = sum(each.is_cancelled for each in record.latest().values())
    if cancelled and result.ending:
        yield f"Add --retry-cancelled to run the {counted(cancelled, 'cancelled trial')} again."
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
    is_given = (record.goal and record.goal.metric in each.metrics for each in record.attempts)
    if progress.done and record.plan.trainer.kind == "command" and not any(is_given):
        yield (
            "To rank by what the command prints, run this again with --metric 'test loss' (the "
            "words before the number) or --capture NAME=REGEX. No trial runs again for that."
        )


def _summarise_flow(result: SweepResult, *, as_json: bool) -> None:
    steps = read_steps(result.folder)
    rows, folder = list(map(row_of, steps)), output.short(result.folder)
    for advice in _flow_advice(result, steps, folder):
        output.notice(advice)
    bests, lines = {}, []
    for state in steps:
        name = state.step.name
        standings = Standings(step_record(state, result.record)) if state.ranking else None
        if standings and standings.best:
            for warning in standings.warnings():
                output.notice(f"Step {name}: {warning}")
            bests[name] = asdict(standings.best)
            lines.append(f"Best of {name}: {in_words(standings.best)}.")
            lines += [standings.lead.in_words] if standings.lead else []
    if as_json:
        document = {"folder": str(result.folder), "steps": list(map(asdict, rows)), "best": bests}
        output.print_json(document)
        return
    output.stdout.print(_steps_table(rows))
    lines += resource_lines(result.folder, result.record) if result.ending else ()
    lines += [f"Outputs: {folder}/steps", f"Report:  {folder}/report.html"]
    output.stdout.print("\n".join(lines), soft_wrap=True)


def _steps_table(rows: Sequence[StepRow]) -> Table:
    table = Table("Step", "Status", box=None, pad_edge=False)
    for header in ("Time", "Workers", "CPU", "Peak memory", "Moved"):
        table.add_column(header, justify="right", no_wrap=True)
    for row in rows:
        figures = (
            duration(row.seconds),
            str(row.workers),
            duration(row.cpu_seconds),
            size(row.peak_memory_mb),
            volume(row.bytes_moved),
        )
        status = Text(row.status, _STYLES.get(row.status, "dim"))
        table.add_row(row.step, status, *(figures if row.workers else ()))
    return table


def _flow_advice(result: SweepResult, steps: Sequence[StepState], folder: str) -> Iterator[str]:
    for state in steps:
        name, failures = state.step.name, state.failures
        if state.is_finished and failures:
            lost = counted(len(failures), "trial")
            yield f"Step {name} finished without {lost}: see {folder}/sweeps/{name}/results.csv."
        elif state.status == "failed" and failures:
            yield f"The log of step {name} is {folder}/trials/{failures[0].id}/log.txt."
        elif state.status == "failed":
            yield f"Step {name} has no result: {state.error}."
    if result.ending is None:
        yield f"The flow is {_state(result)}. {_how_to_follow(folder)}"
    elif result.problem:
        yield result.problem
    elif not all(state.is_finished for state in steps):
        if result.ending == "max_fails":
            yield "The flow has ended, since as many trials failed as --max-fails allows."
        yield "Run the same command again to do the steps that have not finished."
