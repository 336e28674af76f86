"""What `plan` prints: a table of the values that differ between trials, and the rest once."""

import shlex
from collections.abc import Mapping
from pathlib import Path

from rich.cells import cell_len, set_cell_size
from rich.filesize import decimal

from mltasks.placeholders import fill
from mltasks.plan import Plan, Trial, Value, is_seed
from mltasks.sheets.grid.cells import spelled
from rayrig.cli import output
from rayrig.formatting import count

_MOST_ROWS = 40
_WIDEST = 32


def show_plan(plan: Plan) -> None:
    seeded = any(trial.seed for trial in plan.trials)
    values = [_values(trial, seeded) for trial in plan.trials]
    names = list(dict.fromkeys(name for row in values for name in row))
    varying = [
        name for name in names if any(_differ(row.get(name), values[0].get(name)) for row in values)
    ]
    table = [["trial", "row", *varying]] + [
        [trial.id, str(trial.row), *(_shown(row.get(name)) for name in varying)]
        for trial, row in zip(plan.trials[:_MOST_ROWS], values, strict=False)
    ]
    widths = [min(max(map(cell_len, column)), _WIDEST) for column in zip(*table, strict=True)]
    for index, row in enumerate(table):
        line = "  ".join(map(_fitted, row, widths)).rstrip()
        output.stdout.print(line, style="" if index else "bold", soft_wrap=True)
    if len(values) > _MOST_ROWS:
        output.stdout.print(f"... and {len(values) - _MOST_ROWS:,} more; --json lists them all.")

    output.stdout.print()
    shared = [f"{name}={_shown(values[0][name])}" for name in names if name not in varying]
    if shared:
        output.stdout.print("In every trial: " + ", ".join(shared))
    if plan.trainer.kind == "command":
        first = shlex.join(fill(plan.trainer.target, plan.trials[0].params))
        output.stdout.print(f"First command: {first}", soft_wrap=True)
    output.stdout.print(_totals(plan), style="bold", soft_wrap=True)


def _values(trial: Trial, seeded: bool) -> Mapping[str, Value]:
    needs = trial.needs
    others = {
        "seed": trial.seed if seeded and not any(map(is_seed, trial.params)) else None,
        "cpus": needs.cpus,
        "gpus": needs.gpus or None,
        "memory": f"{needs.memory / 2**30:.3g} GB" if needs.memory else None,
        "node": needs.node,
    }
    pairs = (*trial.params.items(), *others.items())
    return {name: value for name, value in pairs if value is not None}


def _totals(plan: Plan) -> str:
    source = Path(plan.source.path).name
    if plan.source.sheet is not None:
        source += f", sheet {plan.source.sheet}"
    trials = count(len({trial.id for trial in plan.trials}), "trial")
    rows = count(len({trial.row for trial in plan.trials}), "row")
    files = [*plan.files.values(), *plan.private.values()]
    size = decimal(sum(Path(path).stat().st_size for path in files))
    return f"{trials} from {rows} of {source}; {count(len(files), 'file')} ({size}) to ship."


def _differ(one: Value, other: Value) -> bool:
    return one != other or isinstance(one, bool) != isinstance(other, bool)


def _shown(value: Value) -> str:
    """As a cell would spell it, so that text is told from a number or a boolean."""
    if isinstance(value, str):
        return spelled(value) if value.isprintable() else repr(value)
    return "" if value is None else str(value).lower()


def _fitted(text: str, width: int) -> str:
    if cell_len(text) > width:
        return set_cell_size(text, width - 3) + "..."
    return set_cell_size(text, width)
