"""The running trials as lines below a sweep's progress bar, fitted to the terminal."""

from collections.abc import Sequence

from rich.cells import cell_len, set_cell_size
from rich.text import Text

from rayrig.formatting import duration, figure
from rayrig.sweeps.log_reader import CONTROL
from rayrig.sweeps.progress import RunningTrial

_INDENT, _GAP = "  ", "  "
_WIDEST = {"metric": 32, "node": 20}
# Where the terminal is narrow, these columns go one after another. Then the widest are cut.
_DISPENSABLE = ("choice", "time")
_LEAST_WIDTH = 6


def running_lines(running: Sequence[RunningTrial], width: int, height: int) -> list[Text]:
    """At most `height` lines."""
    shown = running if len(running) <= height else running[: max(0, height - 1)]
    rows = [_cells(trial) for trial in shown]
    widths = _widths(rows, width - len(_INDENT))
    lines = [
        Text(_INDENT)
        + Text(_GAP).join(
            Text(_fitted(row[name], size), "dim" if name in _DISPENSABLE else "")
            for name, size in widths.items()
        )
        for row in rows
    ]
    if height and len(shown) < len(running):
        lines.append(Text(f"{_INDENT}and {len(running) - len(shown):,} more", "dim"))
    for line in lines:
        line.truncate(width)
    return lines


def _cells(trial: RunningTrial) -> dict[str, str]:
    total = f"/{trial.epochs:g}" if trial.epochs else ""
    cells = {
        "label": trial.label,
        "epoch": "" if trial.epoch is None else f"epoch {trial.epoch:,.6g}{total}",
        "metric": f"{trial.metric} {figure(trial.value)}" if trial.metric else "",
        "node": trial.node,
        "time": duration(trial.seconds) if trial.seconds >= 10 else f"{int(trial.seconds)} s",
        "choice": trial.choice,
    }
    return {name: " ".join(CONTROL.sub("", text).split()) for name, text in cells.items()}


def _widths(rows: list[dict[str, str]], room: int) -> dict[str, int]:
    widths = {name: max(cell_len(row[name]) for row in rows) for name in (rows[0] if rows else ())}
    widths = {name: min(size, _WIDEST.get(name, size)) for name, size in widths.items() if size}

    def excess() -> int:
        return sum(widths.values()) + len(_GAP) * (len(widths) - 1) - room

    for name in _DISPENSABLE:
        if excess() > 0:
            widths.pop(name, None)
    while excess() > 0 and widths[widest := max(widths, key=widths.__getitem__)] > _LEAST_WIDTH:
        widths[widest] -= 1
    return widths


def _fitted(text: str, width: int) -> str:
    """What is too long loses its middle, since a number or a name's telling part comes last."""
    if cell_len(text) > width:
        end = text[-min(width // 2 + 1, max(len(text.split()[-1]) + 1, 1)) :]
        text = f"{set_cell_size(text, max(0, width - cell_len(end) - 1))}…{end}"
    return set_cell_size(text, width)
