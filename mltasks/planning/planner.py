"""Making a plan: read the grid, check every row, and give each trial an id from its content."""

import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from mltasks.ids import content_id
from mltasks.plan import Plan, Requirements, Source, Trainer, Trial, is_seed
from mltasks.planning import controls, sweep_file
from mltasks.planning.cell_notices import cell_notices
from mltasks.planning.findings import Findings
from mltasks.planning.folders import folders_of
from mltasks.planning.requirements import check_use
from mltasks.planning.rows import GridRow, choose_combinations, read_rows
from mltasks.planning.schema import Schema, WorkError
from mltasks.planning.user_code.command import read_command
from mltasks.planning.user_code.function import WRITTEN_FILE, WRITTEN_FUNCTION, read_function
from mltasks.planning.user_code.project import Caller, Program
from mltasks.planning.user_code.schema import UserCodeSchema
from mltasks.planning.versions.manifest import Inputs, with_inputs
from mltasks.s3.copies import local_grid
from mltasks.sheets.grid.header import ExpectedHeader
from mltasks.sheets.grid.layout import Grid
from mltasks.sheets.grid.reader import read_grid
from mltasks.sheets.grid.selection import select_rows
from mltasks.sheets.tables.sheet import Sheet
from mltasks.sheets.wandb.sweep_file import SweepFile, is_sweep_file
from rayrig_common.errors import InputError
from rayrig_common.messages import numbered

_MOST_LEFT_OUT = 1000  # Of a cell's values. A longer list is a range of numbers.


@dataclass(frozen=True)
class PlanOptions:
    """With neither a trainer nor a command, the built-in trainer runs."""

    trainer: str | None = None  # FILE.py:FUNC
    command: str | None = None  # With {placeholders}.
    sheet: str | None = None
    rows: str | None = None  # Such as 5-9,12.
    sample: int | None = None
    project: Path | None = None  # Resolved.
    caller: Caller | None = None
    # For a sweep in a flow: the folder that trials run in, and the placeholders that it fills.
    root: Path | None = None
    given: tuple[str, ...] = ()
    # The options that stand for a sweep file's `method: bayes` and `early_terminate`.
    search: int | None = field(default=None, compare=False)
    asha: bool = field(default=False, compare=False)


def make_plan(path: Path, options: PlanOptions, requirements: Requirements | None = None) -> Plan:
    """Raises InputError with all the grid's problems."""
    draft, inputs = draft_plan(path, options)
    check_use(plan := with_inputs(draft, replace(inputs, requirements=requirements)))
    return plan


def draft_plan(path: Path, options: PlanOptions) -> tuple[Plan, Inputs]:
    """A plan without its files. Its trials' ids do not yet include the files' digests."""
    if options.sample is not None and options.sample < 1:
        raise InputError(f"--sample must be 1 or more, not {options.sample}.")
    with local_grid(path) as grid:
        return (_plan_sweep_file if is_sweep_file(grid) else _plan)(grid, options)


def _plan(path: Path, options: PlanOptions) -> tuple[Plan, Inputs]:
    findings, folders = Findings(), folders_of(path)
    schema = _schema(path, folders, options, findings)

    @cache
    def knows(header: str) -> bool:
        return schema.knows(header) or controls.control(header) is not None

    grid, sheet_notices = read_grid(path, options.sheet, ExpectedHeader(knows, schema.suffices))
    selected, row_notices = select_rows(grid, options.rows)
    findings.notice(*sheet_notices, *row_notices)
    grid_rows = list(read_rows(grid, selected, schema, findings))
    findings.notice(*cell_notices(grid, grid_rows, schema))
    trials: list[Trial] = []
    for grid_row, numbers in zip(
        grid_rows, choose_combinations(grid_rows, options.sample, findings), strict=True
    ):
        trials += _trials(grid_row, numbers, schema, findings)
    findings.raise_problems(grid.sheet)
    if not trials:
        raise InputError(f"{grid.sheet.place()}: no row has a parameter filled in.")
    _report_duplicates(trials, grid.sheet, findings)
    notices = findings.notices
    _leave_out(grid, set() if options.sample else selected, schema)

    first, *later = (table.header_row + 1 for table in grid.tables)
    source = Source(
        str(path.absolute()), grid.sheet.name, first, tuple(later), tuple(map(str, folders))
    )
    plan = Plan(source, schema.trainer, trials, notices=notices, labels=schema.labels)
    return plan, schema.inputs()


def _plan_sweep_file(path: Path, options: PlanOptions) -> tuple[Plan, Inputs]:
    findings, folders, sweep = Findings(), folders_of(path), SweepFile(path)
    if options.sheet or options.rows:
        raise InputError(f"{path} has no sheets or rows. Leave out --sheet and --rows.")
    if sweep.stops_early and not options.asha:
        raise sweep.file.error(
            "early_terminate has no exact equivalent. Give --asha, which stops poor trials at "
            "epochs 1, 3, 9 and so on, or remove it.",
            "early_terminate",
        )
    sample = sweep_file.sample_size(sweep, options.sample, options.search, findings)
    if is_own := options.trainer is None and options.command is None:
        options = replace(options, command=shlex.join(sweep.command()))
    try:
        schema, sheet = _schema(path, folders, options, findings), sweep.sheet()
    except InputError as error:
        if is_own and str(error).startswith("--command: "):
            raise sweep.file.error(str(error).removeprefix("--command: "), "program") from None
        raise
    grid_row = sweep_file.read_row(sweep, schema, findings)
    (numbers,) = choose_combinations([grid_row], sample, findings)
    findings.raise_problems(sheet)
    trials = list(_trials(grid_row, numbers, schema, findings))
    findings.raise_problems(sheet)
    _leave_out_row(grid_row, schema)
    source = Source(str(path.absolute()), None, 1, (), tuple(map(str, folders)))
    plan = Plan(source, schema.trainer, trials, notices=findings.notices, metric=sweep.metric)
    return plan, schema.inputs()


def _leave_out(grid: Grid, whole_rows: set[int], schema: Schema) -> None:
    """Show the schema each value of the other rows, whose problems do not matter now."""
    others = {row for table in grid.tables for row in table.rows} - whole_rows
    for grid_row in read_rows(grid, others, schema, Findings()):
        _leave_out_row(grid_row, schema)


def _leave_out_row(grid_row: GridRow, schema: Schema) -> None:
    first = grid_row.combination(0)
    schema.leave_out(first)
    for name, choices in grid_row.choices.items():
        for index in range(1, min(len(choices), _MOST_LEFT_OUT)):
            schema.leave_out({**first, name: choices[index]})


def _schema(
    path: Path, folders: Sequence[Path], options: PlanOptions, findings: Findings
) -> Schema:
    if options.trainer is not None and options.command is not None:
        raise InputError("--trainer and --command both say what to run. Give one of them.")
    if program := _program(folders, options):
        if options.project not in (None, program.root):
            raise InputError(
                f"{program.root / program.entries[0]} is not in the project {options.project}. "
                "Give --project a folder that holds it."
            )
        return UserCodeSchema(replace(program, caller=options.caller), path, folders, findings)
    if options.project:
        raise InputError("--project is for your own code. Add --trainer or --command.")
    from mltasks.planning.builtin.schema import BuiltinSchema  # Only this one needs NumPy.

    return BuiltinSchema(folders, findings)


def _program(folders: Sequence[Path], options: PlanOptions) -> Program | None:
    root = options.project or options.root
    if root and options.caller and options.caller.files:
        return Program(Trainer("function", (WRITTEN_FILE, WRITTEN_FUNCTION)), root, (WRITTEN_FILE,))
    if options.trainer is not None:
        typed_in = [Path.cwd()] if options.project else []
        return read_function(options.trainer, [*typed_in, *folders], root)
    if options.command is not None:
        return read_command(options.command, folders, root, options.given)
    return None


def _trials(
    grid_row: GridRow, numbers: Iterable[int], schema: Schema, findings: Findings
) -> Iterator[Trial]:
    seen = set()
    for number in numbers:
        values = grid_row.combination(number)
        seed_name = next(filter(is_seed, values), "seed")
        is_unseeded = grid_row.repeats > 1 and seed_name not in values
        if is_unseeded and (added := schema.seed_for_repeats()):
            seed_name, values[added] = added, 0
        first_seed = int(values.get(seed_name) or 0)
        for seed in range(first_seed, first_seed + grid_row.repeats):
            if seed_name in values:
                values[seed_name] = seed
            try:
                work = schema.work(values, seed)
            except WorkError as error:
                for name, message in error.faults.items():
                    findings.problem(grid_row.row, grid_row.columns.get(name), message)
                break
            name = content_id([work.identity, seed])
            if name not in seen:
                seen.add(name)
                yield Trial(
                    id=name,
                    row=grid_row.row + 1,
                    params=work.params,
                    seed=seed,
                    needs=grid_row.needs,
                    cost=work.cost,
                    data=work.data,
                    notes=grid_row.notes,
                    reads=work.reads,
                    series=work.series,
                    program=work.program,
                )


def _report_duplicates(trials: Sequence[Trial], sheet: Sheet, findings: Findings) -> None:
    first_rows: dict[str, int] = {}
    duplicates = {
        f"{trial.row} (as {first})": None
        for trial in trials
        if (first := first_rows.setdefault(trial.id, trial.row)) != trial.row
    }
    if duplicates:
        findings.notice(
            f"{sheet.place()}: the same work is asked for again in {numbered('row', duplicates)}. "
            "Such rows share one result; for separate runs, add a seed or repeats column."
        )
