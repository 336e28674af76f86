"""Planning a W&B sweep file: how many combinations run, and the row that holds them."""

from collections.abc import Iterator

from mltasks.argument_lists import WANDB
from mltasks.plan import Needs, Value, is_seed
from mltasks.planning.findings import Findings
from mltasks.planning.rows import GridRow
from mltasks.planning.schema import Schema
from mltasks.sheets.grid.cells import Choices
from mltasks.sheets.grid.notation import CellError
from mltasks.sheets.wandb.distributions import Quantiles
from mltasks.sheets.wandb.sweep_file import Composite, SweepFile

HEADER_ROW, ROW = 0, 1
_CANDIDATES = 2000  # The least that --search chooses from.


def sample_size(
    sweep: SweepFile, sample: int | None, search: int | None, findings: Findings
) -> int | None:
    """How many combinations to draw, or None for all. W&B goes on until it is stopped."""
    if search:
        return sample or max(_CANDIDATES, 10 * search)
    if sweep.method == "bayes":
        if not sample:
            count = sweep.run_cap or "N"
            raise sweep.file.error(
                f"method: bayes has no exact equivalent. Give --search {count} to let Optuna "
                f"choose the trials, or --sample {count} to draw them at random.",
                "method",
            )
        findings.notice(f"{sweep.file.path}: --sample draws at random. For bayes, use --search.")
    if size := sample or sweep.run_cap:
        return size
    for name, choices in sweep.parameters.items():
        if isinstance(choices, Quantiles):
            raise sweep.file.error(
                f"{name} is drawn at random. Say how many trials with --sample N, or run_cap.",
                "parameters",
                name,
            )
    if sweep.method == "random":
        findings.notice(f"{sweep.file.path}: every combination runs once. --sample N draws fewer.")
    return None


def read_row(sweep: SweepFile, schema: Schema, findings: Findings) -> GridRow:
    """The file's values have their types, so they are not read as cells are."""
    macros = [word for word in schema.trainer.target if word.startswith(f"{{{WANDB}")]
    is_json = any("json" in word for word in macros)
    choices: dict[str, Choices] = {}
    columns: dict[str, int] = {}
    schema.see_header(sweep.parameters)
    for column, header in enumerate(sweep.parameters):
        name, values = header, sweep.parameters[header]
        try:
            _check(name, values, takes_text=schema.trainer.kind == "command" and not is_json)
            name = name if macros else _name_for(name, values, schema)
        except CellError as error:
            findings.problem(ROW, column, f"{name}: {error}")
        if macros and not is_json and isinstance(values, tuple):
            values = tuple("None" if value is None else value for value in values)  # As W&B does.
        choices[name], columns[name] = _plain(values), column
    if missing := schema.missing(choices):
        findings.problem(HEADER_ROW, None, " ".join(missing))
    return GridRow(ROW, choices, columns, 1, Needs(), {})


def _check(name: str, values: Choices, *, takes_text: bool) -> None:
    shown = list(_some(values))
    if is_seed(name) and not all(type(value) is int for value in shown):
        raise CellError("a seed must be a whole number.")
    if not takes_text and any(isinstance(value, Composite) for value in shown):
        raise CellError("a list or a mapping can only be passed as text. Put it in quotes.")


def _name_for(name: str, values: Choices, schema: Schema) -> str:
    """As the --trainer or --command that replaces the file's program has it."""
    parameter = schema.parameter(name, [str(value) for value in _some(values)])
    if parameter is None or parameter.name in schema.labels:
        raise CellError(
            "rayrig takes this name for a label, a note or a resource, unless the function asks "
            f'for params["{name}"] or the command for {{{name}}}. Do so, or rename it.'
        )
    return parameter.name


def _some(values: Choices) -> Iterator[Value]:
    """All that the file lists, or the ends of a range."""
    return iter(values if isinstance(values, tuple) else (values[0], values[len(values) - 1]))


def _plain(values: Choices) -> Choices:
    if isinstance(values, tuple):
        return tuple(str(value) if isinstance(value, str) else value for value in values)
    return values
