"""Making a plan: read the grid, check every row, and name each trial by its content."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path

from mltasks.ids import content_id
from mltasks.plan import Plan, Source, Trial, is_seed
from mltasks.planning import controls
from mltasks.planning.doubts import doubts
from mltasks.planning.expansion import choose
from mltasks.planning.findings import Findings
from mltasks.planning.folders import folders_of
from mltasks.planning.options import PlanOptions
from mltasks.planning.requests import Request, read_requests
from mltasks.planning.scheme import Scheme, WorkError
from mltasks.planning.user_code.command import read_command
from mltasks.planning.user_code.function import read_function
from mltasks.planning.user_code.scheme import OwnScheme
from mltasks.planning.versions.manifest import Inputs, with_inputs
from mltasks.s3.copies import local_grid
from mltasks.sheets.grid.header import Vocabulary
from mltasks.sheets.grid.selection import select_rows
from mltasks.sheets.grid.sheets import read_grid
from mltasks.sheets.grid.tables import Grid
from mltasks.sheets.tables.sheet import Sheet
from rayrig_common.errors import InputError
from rayrig_common.messages import numbered

_MOST_LEFT_OUT = 1000  # Of a cell's values. A longer list is a range of numbers.


def make_plan(path: Path, options: PlanOptions) -> Plan:
    """Raises InputError with all the grid's problems."""
    return with_inputs(*draft_plan(path, options))


def draft_plan(path: Path, options: PlanOptions) -> tuple[Plan, Inputs]:
    """A plan that lacks its files, whose trials are not yet named by them."""
    if options.sample is not None and options.sample < 1:
        raise InputError(f"--sample must be 1 or more, not {options.sample}.")
    with local_grid(path) as grid:
        return _plan(grid, options)


def _plan(path: Path, options: PlanOptions) -> tuple[Plan, Inputs]:
    findings, folders = Findings(), folders_of(path)
    scheme = _scheme(path, folders, options, findings)

    @cache
    def knows(header: str) -> bool:
        return scheme.knows(header) or controls.control(header) is not None

    grid, sheet_notices = read_grid(path, options.sheet, Vocabulary(knows, scheme.suffices))
    selected, row_notices = select_rows(grid, options.rows)
    findings.notice(*sheet_notices, *row_notices)
    requests = list(read_requests(grid, selected, scheme, findings))
    findings.notice(*doubts(grid, requests, scheme))
    trials: list[Trial] = []
    for request, numbers in zip(requests, choose(requests, options.sample, findings), strict=True):
        trials += _trials(request, numbers, scheme, findings)
    findings.raise_problems(grid.sheet)
    if not trials:
        raise InputError(f"{grid.sheet.place()}: no row has a parameter filled in.")
    _report_twins(trials, grid.sheet, findings)
    notices = findings.notices
    _leave_out(grid, set() if options.sample else selected, scheme)

    first, *later = (table.header_row + 1 for table in grid.tables)
    source = Source(
        str(path.absolute()), grid.sheet.name, first, tuple(later), tuple(map(str, folders))
    )
    plan = Plan(source, scheme.trainer, trials, notices=notices, labels=scheme.labels)
    return plan, scheme.inputs()


def _leave_out(grid: Grid, whole_rows: set[int], scheme: Scheme) -> None:
    """Show the scheme each value of the other rows, whose problems do not matter now."""
    others = {row for table in grid.tables for row in table.rows} - whole_rows
    for request in read_requests(grid, others, scheme, Findings()):
        first = request.combination(0)
        scheme.leave_out(first)
        for name, choices in request.choices.items():
            for index in range(1, min(len(choices), _MOST_LEFT_OUT)):
                scheme.leave_out({**first, name: choices[index]})


def _scheme(
    path: Path, folders: Sequence[Path], options: PlanOptions, findings: Findings
) -> Scheme:
    if options.trainer is not None and options.command is not None:
        raise InputError("--trainer and --command both say what to run. Give one of them.")
    if options.trainer is not None:
        program = read_function(options.trainer, folders, options.root)
        return OwnScheme(program, path, folders, findings)
    if options.command is not None:
        program = read_command(options.command, folders, options.root, options.given)
        return OwnScheme(program, path, folders, findings)
    from mltasks.planning.builtin.scheme import BuiltinScheme  # Only this one needs NumPy.

    return BuiltinScheme(folders, findings)


def _trials(
    request: Request, numbers: Iterable[int], scheme: Scheme, findings: Findings
) -> Iterator[Trial]:
    seen = set()
    for number in numbers:
        values = request.combination(number)
        seed_name = next(filter(is_seed, values), "seed")
        first_seed = int(values.get(seed_name) or 0)
        for seed in range(first_seed, first_seed + request.repeats):
            if seed_name in values:
                values[seed_name] = seed
            try:
                work = scheme.work(values, seed)
            except WorkError as error:
                for name, message in error.faults.items():
                    findings.problem(request.row, request.columns.get(name), message)
                break
            name = content_id([work.identity, seed])
            if name not in seen:
                seen.add(name)
                yield Trial(
                    id=name,
                    row=request.row + 1,
                    params=work.params,
                    seed=seed,
                    needs=request.needs,
                    cost=work.cost,
                    data=work.data,
                    notes=request.notes,
                    reads=work.reads,
                )


def _report_twins(trials: Sequence[Trial], sheet: Sheet, findings: Findings) -> None:
    first_rows: dict[str, int] = {}
    twins = {
        f"{trial.row} (as {first})": None
        for trial in trials
        if (first := first_rows.setdefault(trial.id, trial.row)) != trial.row
    }
    if twins:
        findings.notice(
            f"{sheet.place()}: the same work is asked for again in {numbered('row', twins)}. Such "
            "rows share one result; for separate runs, add a seed or repeats column."
        )
