"""Read a trial's learning curve and log, shortened to keep the page small."""

import csv
import math
import re
from array import array
from collections.abc import Sequence
from contextlib import suppress
from itertools import filterfalse, islice, zip_longest
from pathlib import Path

from mltasks.engine import live
from mltasks.engine.folder import SweepFolder
from mltasks.record import Attempt

Curve = dict[str, list[float]]  # `epoch` and each metric. NaN where a value is missing.

_COLOURS = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_OVERWRITTEN = re.compile(r"^[^\n]*\r(?!\n|\Z)", re.MULTILINE)  # By a progress bar's next state.
_LAST_FRAME = re.compile(r'File "(?:.*/)?(.+)", line (\d+).*\n(?: {4}.*\n)*(?:\w+\.)*(\w+)')
_TRACEBACK_BYTES = 4_000
_ROWS_AT_ONCE = 1_000


def read_columns(path: Path) -> dict[str, Sequence[float]]:
    """A whole curve, at 8 bytes a number. Empty unless it has epochs and a numeric metric."""
    try:
        with path.open(newline="", encoding="utf-8-sig", errors="replace") as file:
            rows = filter(None, csv.reader(file))
            header = next(rows, [])
            lines = [array("d") for _ in header]
            while batch := list(islice(rows, _ROWS_AT_ONCE)):
                by_column = zip_longest(header, *batch, fillvalue="")
                for line, (_, *cells) in zip(lines, by_column, strict=False):
                    line.extend(_numbers(cells))
    except (OSError, ValueError, csv.Error):
        return {}
    columns: dict[str, Sequence[float]] = dict(zip(header, lines, strict=True))
    columns = {name: line for name, line in columns.items() if not all(map(math.isnan, line))}
    return columns if "epoch" in columns and len(columns) > 1 else {}


def read_curve(path: Path, numbers: int, metric: str | None) -> Curve:
    """About that many numbers of a curve, among them the ends and the extremes of `metric`."""
    if not (columns := read_columns(path)):
        return {}
    main = metric if metric in columns else next(name for name in columns if name != "epoch")
    if numbers < 6 * len(columns):  # Too few points for all metrics, so keep only one.
        columns = {name: columns[name] for name in ("epoch", main)}
    kept = _kept(columns[main], max(numbers // len(columns), 4))
    return {name: [_short(line[index]) for index in kept] for name, line in columns.items()}


def read_log_tail(folder: SweepFolder, attempt: Attempt, size: int) -> str:
    tail = live.log_tail(folder, attempt, size + 1)
    text = _OVERWRITTEN.sub("", _COLOURS.sub("", tail[-size:].decode(errors="replace")))
    return f"...{text}" if len(tail) > size else text


def read_place_of_error(folder: SweepFolder, attempt: Attempt) -> str | None:
    """As `train.py, line 12`, if the log ends with the traceback of the attempt's error."""
    frames = _LAST_FRAME.findall(read_log_tail(folder, attempt, _TRACEBACK_BYTES))
    if not frames:
        return None
    file, line, exception = frames[-1]
    return f"{file}, line {line}" if exception in (attempt.error or "") else None


def _kept(line: Sequence[float], points: int) -> list[int]:
    if len(line) <= points:
        return list(range(len(line)))
    step = (len(line) - 1) / (points - 3)
    extremes = (line.index(pick(filterfalse(math.isnan, line))) for pick in (min, max))
    return sorted({*(round(point * step) for point in range(points - 2)), *extremes})


def _numbers(cells: Sequence[str]) -> list[float]:
    with suppress(ValueError):  # Most columns have only finite numbers, which is much faster.
        if math.isfinite(sum(numbers := list(map(float, cells)))):
            return numbers
    return [_number(cell) for cell in cells]


def _number(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        return math.nan
    return value if math.isfinite(value) else math.nan


def _short(value: float) -> float:
    return int(value) if value.is_integer() and abs(value) < 1e9 else float(f"{value:.4g}")
