"""results.xlsx: the user's workbook, with results beside its rows and on added sheets."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from mltasks.record import Record
from mltasks.results.columns import Column, Columns
from mltasks.results.environment import environment_rows
from mltasks.results.grid_rows import row_columns, summarise_rows
from mltasks.results.original import open_original
from mltasks.results.table import readable_again
from mltasks.results.trial_results import TrialResult
from mltasks.results.xlsx.cells import Line, Tone
from mltasks.results.xlsx.package import Package
from mltasks.results.xlsx.sheets import filter_span, new_sheet, with_block
from mltasks.sheets.grid import result_columns as names

_LEADERS = 100


def build_workbook(
    grid: Path, record: Record, columns: Columns, results: Sequence[TrialResult]
) -> tuple[Package, list[str]]:
    """The workbook, and notices about anything of the original's that it lacks."""
    source = record.plan.source
    original = open_original(grid, source)
    package, styles = original.package, original.package.styles

    if original.sheet is not None and original.sheet not in names.ADDED_SHEETS:
        rows = summarise_rows(results)
        added = row_columns(columns, rows)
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
        (names.ENVIRONMENT_SHEET, environment_rows(record)),
    ):
        package.put_sheet(name, new_sheet(lines_of_sheet, styles))
    return package, original.notices


def _lines(columns: Sequence[Column], results: Iterable[TrialResult]) -> Iterator[Line]:
    yield Line([column.name for column in columns], "header")
    values = [column.value for column in columns]
    rounded = [column.measured for column in columns]
    for result in results:
        yield Line([value(result) for value in values], _tone(result), rounded)


def _tone(result: TrialResult) -> Tone:
    if result.ranking == 1:
        return "best"
    return "failed" if result.status == "failed" else "plain"


def _leaderboard(columns: Columns, results: Sequence[TrialResult]) -> Iterator[Line]:
    """The best combinations, each by its best seed, with the parameters that tell them apart."""
    bests = (o for o in results if o.combination and o.trial is o.combination.best)
    leaders = sorted(bests, key=lambda result: result.position)[:_LEADERS]
    varying = [column for column in columns.inputs if len(set(map(column.value, leaders))) > 1]
    where = [columns.leading[name] for name in ("row", "trial")]
    shown = [columns.ranking, *where, *varying, *columns.metrics, columns.leading["seconds"]]
    return _lines([*shown, columns.ranked_by], leaders)
