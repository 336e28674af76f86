"""results.xlsx: the user's workbook, with results beside its rows and on added sheets."""

import shlex
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import get_args

from mltasks.ids import content_id
from mltasks.plan import Trainer, Value
from mltasks.record import Record, Status
from mltasks.results.columns import ResultColumn, ResultColumns, goal_cell, timestamp
from mltasks.results.original import open_original
from mltasks.results.table import readable_again
from mltasks.results.trial_results import TrialResult, choice_of
from mltasks.results.xlsx.cells import Line, RowStyle
from mltasks.results.xlsx.package import Package
from mltasks.results.xlsx.sheets import filter_span, new_sheet, with_block
from mltasks.sheets.grid import result_columns as names

_LEADERS = 100
_Packages = tuple[tuple[str, str], ...]  # Names and versions.


@dataclass(frozen=True, slots=True)
class _RowSummary:
    shown: TrialResult
    status: str
    error: str | None  # The first, where several trials failed.
    choice: str | None  # The values that the trial shown took from cells with several.


def _summarise_rows(results: Sequence[TrialResult]) -> dict[int, _RowSummary]:
    """What is added to each of the grid's rows. A row of many trials shows its best."""
    by_row: dict[int, list[TrialResult]] = defaultdict(list)
    for result in results:
        by_row[result.trial.row].append(result)
    return {row: _summary(of_row) for row, of_row in by_row.items()}


def _row_columns(columns: ResultColumns, rows: Mapping[int, _RowSummary]) -> list[ResultColumn]:
    """The ranking comes first and the usage last, by which a later reading knows the block."""
    choice = ResultColumn("best of row", lambda result: rows[result.trial.row].choice)
    return [
        columns.ranking,
        ResultColumn("status", lambda result: rows[result.trial.row].status),
        *([choice] if any(row.choice for row in rows.values()) else []),
        *columns.metrics,
        ResultColumn("error", lambda result: rows[result.trial.row].error),
        *(columns.leading[name] for name in ("trial", "node", "seconds")),
        columns.ranked_by,
        *columns.provenance,
        *columns.usage,
    ]


def _summary(results: Sequence[TrialResult]) -> _RowSummary:
    errors = (result.attempt.error for result in results if result.attempt)
    error = next(filter(None, errors), None)
    if len(results) == 1:
        return _RowSummary(results[0], results[0].status, error, None)

    shown = min(results, key=lambda result: (result.position, result.attempt is None))
    counts = Counter(result.status for result in results)
    status = ", ".join(f"{counts[name]:,} {name}" for name in get_args(Status) if counts[name])
    choice = choice_of(shown.trial, [result.trial for result in results])
    return _RowSummary(shown, status, error, choice if shown.ranking else None)


def build_workbook(
    grid: Path, record: Record, columns: ResultColumns, results: Sequence[TrialResult]
) -> tuple[Package, list[str]]:
    """The workbook, and notices about anything of the original's that it lacks."""
    source = record.plan.source
    original = open_original(grid, source)
    package, styles = original.package, original.package.styles

    if original.sheet is not None and original.sheet not in names.ADDED_SHEETS:
        rows = _summarise_rows(results)
        added = _row_columns(columns, rows)
        header, *lines = _lines(added, [row.shown for row in rows.values()])
        block = dict.fromkeys((source.header_row, *source.later_header_rows), header)
        block |= dict(zip(rows, lines, strict=True))
        xml = with_block(package.sheet(original.sheet), block, original.old_results, styles)
        package.put_sheet(original.sheet, [xml])
        if span := filter_span(xml):
            package.name_filter(original.sheet, span)

    everything = readable_again(columns.all, record.plan.trainer)
    for name, lines_of_sheet in (
        (names.LEADERBOARD_SHEET, _leaderboard(columns, results)),
        (names.TRIALS_SHEET, _lines(everything, results)),
        (names.ENVIRONMENT_SHEET, _environment_rows(record)),
    ):
        package.put_sheet(name, new_sheet(lines_of_sheet, styles))
    return package, original.notices


def _lines(columns: Sequence[ResultColumn], results: Iterable[TrialResult]) -> Iterator[Line]:
    yield Line([column.name for column in columns], "header")
    values = [column.value for column in columns]
    rounded = [column.measured for column in columns]
    for result in results:
        yield Line([value(result) for value in values], _row_style(result), rounded)


def _row_style(result: TrialResult) -> RowStyle:
    if result.ranking == 1:
        return "best"
    return "failed" if result.status == "failed" else "plain"


def _leaderboard(columns: ResultColumns, results: Sequence[TrialResult]) -> Iterator[Line]:
    """The best combinations, each by its best seed, with the parameters that tell them apart."""
    bests = (o for o in results if o.combination and o.trial is o.combination.best)
    leaders = sorted(bests, key=lambda result: result.position)[:_LEADERS]
    varying = [column for column in columns.inputs if len(set(map(column.value, leaders))) > 1]
    where = [columns.leading[name] for name in ("row", "trial")]
    shown = [columns.ranking, *where, *varying, *columns.metrics, columns.leading["seconds"]]
    return _lines([*shown, columns.ranked_by], leaders)


def _environment_rows(record: Record) -> Iterator[Line]:
    """Where and with what a sweep ran, for whoever has to repeat it."""
    plan, goal = record.plan, record.goal
    yield Line(["Of", "What", "Value"], "header")
    sweep: dict[str, Value] = {
        "grid": plan.source.path,
        "sheet": plan.source.sheet,
        "trainer": _described(plan.trainer),
        "ranked by": goal_cell(goal),
        "version": plan.version,
        "rayrig": version("rayrig"),
    }
    for number, launch in enumerate(record.launches, 1):
        sweep[f"launch {number}"] = timestamp(launch.requested)
    yield from (Line(["sweep", name, value]) for name, value in sweep.items() if value is not None)

    machines = {machine.name: machine for launch in record.launches for machine in launch.machines}
    for _, machine in sorted(machines.items()):
        facts = {
            "cpus": f"{machine.cpus:g}",
            "gpus": f"{machine.gpus:g}",
            "memory": f"{machine.memory / 2**30:.1f} GB",
            "slots": str(machine.slots),
            **machine.software,
        }
        yield from (Line([machine.name, name, value]) for name, value in facts.items())

    for name, (nodes, packages) in _package_sets(record).items():
        yield Line([name, "installed on", ", ".join(nodes)])
        yield from (Line([name, package, number]) for package, number in packages)


def _package_sets(record: Record) -> dict[str, tuple[list[str], _Packages]]:
    """Each distinct set with its nodes, under the name that its trials have in the results."""
    launches = sorted(record.launches, key=lambda launch: launch.scheduling)
    starts = [launch.scheduling for launch in launches]
    names = {
        (max(0, bisect_right(starts, attempt.started) - 1), attempt.node): attempt.packages
        for attempt in record.attempts
        if attempt.packages
    }
    nodes: dict[_Packages, set[str]] = defaultdict(set)
    named: dict[_Packages, str] = {}
    for number, launch in enumerate(launches):
        for machine in (machine for machine in launch.machines if machine.packages):
            packages = tuple(sorted(machine.packages.items()))
            nodes[packages].add(machine.name)
            if name := names.get((number, machine.name)):
                named.setdefault(packages, name)
    return {
        f"packages {named.get(packages) or content_id(dict(packages))}": (sorted(on), packages)
        for packages, on in nodes.items()
    }


def _described(trainer: Trainer) -> str:
    if trainer.kind == "command":
        return shlex.join(trainer.target)
    return ":".join(trainer.target) or "built in"
