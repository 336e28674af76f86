"""The running trials as lines below a sweep's progress bar, fitted to the terminal."""

from collections.abc import Sequence

from rich.cells import cell_len, set_cell_size
from rich.text import Text

from rayrig.formatting import duration, figure, natural_order
from rayrig.sweeps.progress import RunningTrial
from rayrig_common.messages import rounded, without_controls

_GAP = "  "
_FAINT = ("time", "id")
_NUMBER_WIDTH = 10
# Where the terminal is narrow, these columns are cut in turn, to no less than this width.
_CUTS = (
    ("label", 40),
    ("id", 0),
    ("label", 28),
    ("time", 0),
    ("metric", 12),
    ("node", 12),
    ("unit", 0),
    ("label", 8),
    ("metric", 4),
    ("node", 6),
)


def running_lines(running: Sequence[RunningTrial], width: int, height: int) -> list[Text]:
    """At most `height` lines, for the first of the trials."""
    shown = running if len(running) <= height else running[: max(0, height - 1)]
    rows = [_cells(trial) for trial in sorted(shown, key=lambda each: natural_order(each.label))]
    widths = _widths(rows, width)
    lines = [
        Text.assemble(
            *(
                (_gap(name, widths) + _fitted(row[name], size), "dim" if name in _FAINT else "")
                for name, size in widths.items()
            )
        )
        for row in rows
    ]
    if height and len(shown) < len(running):
        lines.append(Text(f"{_GAP}and {len(running) - len(shown):,} more", "dim"))
    for line in lines:
        line.truncate(width, overflow="ellipsis")
    return lines


def _cells(trial: RunningTrial) -> dict[str, str]:
    total = f"/{trial.epochs:g}" if trial.epochs else ""
    cells = {
        "label": trial.label,
        "unit": "" if trial.epoch is None else "epoch",
        "epoch": "" if trial.epoch is None else f"{trial.epoch:,.8g}{total}",
        "metric": trial.metric or "",
        "value": figure(trial.value) if trial.metric else "",
        "node": trial.node,
        "time": duration(trial.seconds) if trial.seconds >= 10 else f"{int(trial.seconds)} s",
        "id": trial.trial,
    }
    if isinstance(trial.value, int | float) and len(cells["value"]) > _NUMBER_WIDTH:
        cells["value"] = rounded(trial.value, 3)  # As when a loss explodes.
    return {name: " ".join(without_controls(text).split()) for name, text in cells.items()}


def _widths(rows: list[dict[str, str]], room: int) -> dict[str, int]:
    """Of the columns that are shown."""
    widths = {name: max(cell_len(row[name]) for row in rows) for name in (rows[0] if rows else ())}
    for name, least in _CUTS:
        widths = {name: size for name, size in widths.items() if size}
        excess = sum(len(_gap(each, widths)) + size for each, size in widths.items()) - room
        if excess > 0 and widths.get(name, 0) > least:
            widths[name] = least and max(least, widths[name] - excess)
    return widths


def _gap(column: str, widths: dict[str, int]) -> str:
    """A number stands close to its name."""
    return " " if column == "value" or (column == "epoch" and "unit" in widths) else _GAP


def _fitted(text: str, width: int) -> str:
    is_cut = cell_len(text) > width
    return set_cell_size(text, width - is_cut) + "…" * is_cut
