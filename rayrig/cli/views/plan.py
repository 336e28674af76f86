"""What `plan` prints: the values that differ between trials, the rest once, and what is shipped."""

import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from rich.cells import cell_len, set_cell_size
from rich.filesize import decimal

from mltasks.placeholders import command_line
from mltasks.plan import Plan, Trial, Value, is_seed
from mltasks.planning.user_code.paths import as_typed, with_folders
from mltasks.planning.user_code.shipping import contents_of
from mltasks.sheets.grid.cells import spelled
from rayrig.cli import output
from rayrig.formatting import listed
from rayrig_common.messages import counted

_MOST_ROWS = 40
_MOST_FILES = 10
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
        first = shlex.join(command_line(plan.trainer.target, plan.trials[0].params))
        output.stdout.print(f"First command: {first}", soft_wrap=True)
    shipped = shipment(plan)
    for line in _shipment_lines(shipped):
        output.stdout.print(line, soft_wrap=True)
    sizes = [file["bytes"] for file in shipped["files"]]
    output.stdout.print(_totals(plan, sizes), style="bold", soft_wrap=True)


def shipment(plan: Plan) -> dict[str, Any]:
    """The files, the largest first, and what is missing from the folders that are named."""
    paths = {name: Path(path) for name, path in {**plan.files, **plan.private}.items()}
    sizes = sorted((-path.stat().st_size, as_typed(name)) for name, path in paths.items())
    return {
        "project": plan.project,
        "files": [{"path": name, "bytes": -size} for size, name in sizes],
        "left_out": list(_left_out(plan, paths)),
    }


def _left_out(plan: Plan, paths: Mapping[str, Path]) -> Iterator[dict[str, str | None]]:
    named = {name for trial in plan.trials for name in trial.reads} - paths.keys()
    folders = {
        folder: path.parents[depth]
        for name, path in paths.items()
        for depth, folder in enumerate(list(with_folders(name))[1:])
        if folder in named
    }
    for name, folder in sorted(folders.items()):
        for path, by in contents_of(folder).left_out.items():
            there = f"{name}/{path.relative_to(folder).as_posix()}"
            if there not in paths and there not in folders and path.name != "__pycache__":
                yield {
                    "named": as_typed(name),
                    "path": as_typed(there) + "/" * path.is_dir(),
                    "ignored_by": output.short(by) if by else None,
                }


def _shipment_lines(shipped: Mapping[str, Any]) -> Iterator[str]:
    if shipped["project"] is None:
        return  # The built-in trainer's prepared datasets have hashes for names.
    files = shipped["files"]
    yield f"Shipped from {shipped['project']}, the largest first:"
    for file in files[:_MOST_FILES]:
        yield f"{decimal(file['bytes']):>12}  {_name(file['path'])}"
    if len(files) > _MOST_FILES:
        yield f"... and {len(files) - _MOST_FILES:,} more; --json lists them all."
    groups: dict[tuple[str, str | None], list[str]] = {}
    for each in shipped["left_out"]:
        groups.setdefault((each["named"], each["ignored_by"]), []).append(_name(each["path"]))
    for (named, by), names in groups.items():
        why = f"by {by}" if by else "as private, unreadable or never shipped"
        yield f"Left out of {_name(named)} {why}: {listed(names, _MOST_FILES)}."
    if any(by for _, by in groups):
        yield "A line such as !data/ in .rayrigignore takes files back in."


def _name(path: str) -> str:
    return path if path.isprintable() else ascii(path)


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


def _totals(plan: Plan, sizes: list[int]) -> str:
    source = Path(plan.source.path).name
    if plan.source.sheet is not None:
        source += f", sheet {plan.source.sheet}"
    trials = counted(len({trial.id for trial in plan.trials}), "trial")
    rows = counted(len({trial.row for trial in plan.trials}), "row")
    size = decimal(sum(sizes))
    return f"{trials} from {rows} of {source}; {counted(len(sizes), 'file')} ({size}) to ship."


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
