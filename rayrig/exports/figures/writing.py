"""Draw all of a sweep's figures, and save each under a name of its own."""

import logging
import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import matplotlib.style

from mltasks.goal import Goal
from mltasks.record import Record
from rayrig.exports.figures import style
from rayrig.exports.figures.curves import draw_curves
from rayrig.exports.figures.parameters import draw_parameters
from rayrig.exports.figures.ranking import draw_ranking
from rayrig.exports.figures.trade_off import draw_trade_off
from rayrig.report.run_view import RunView
from rayrig_common.files import atomic_write
from rayrig_common.messages import listing

_log = logging.getLogger(__name__)

COLUMN_INCHES = 3.3

_TIME = Goal("seconds", "min", stated=True)
# Without a date, the same sweep gives the same bytes.
_METADATA = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}
_MISSING_GLYPH = re.compile(r"Glyph (\d+) .*missing")


def write_figures(
    folder: Path,
    record: Record,
    further: Sequence[Goal],
    out: Path,
    top: int | None,
    width: float | None,
) -> list[Path]:
    out.mkdir(parents=True, exist_ok=True)
    files, uses = [], Counter[str]()
    with (
        matplotlib.style.context(["default", style.SETTINGS]),  # Whatever the user's own are.
        warnings.catch_warnings(record=True) as complaints,
    ):
        warnings.simplefilter("always", UserWarning)
        for drawing in drawings_of(folder, record, further, top, width or COLUMN_INCHES):
            uses[name := _file_name(drawing.name)] += 1
            name += f"--{uses[name]}" * (uses[name] > 1)
            for kind, metadata in _METADATA.items():
                with atomic_write(file := out / f"{name}.{kind}") as draft:
                    drawing.figure.savefig(draft, metadata=metadata)
                files.append(file)
    _tell_of([str(each.message) for each in complaints if each.category is UserWarning])
    return files


def drawings_of(
    folder: Path, record: Record, further: Sequence[Goal], top: int | None, width: float
) -> Iterator[style.Drawing]:
    run, goal = RunView.of(record), record.goal
    assert goal is not None
    yield draw_ranking(run, goal, width, top)
    yield from draw_curves(run, [goal, *further], folder, width, top)
    yield from draw_parameters(run, goal, width)
    for second in further or [_TIME] * (goal.metric != _TIME.metric):
        if second.is_assumed:
            _log.warning('For a trade-off figure, say which way "%s" is better.', second.metric)
        elif drawing := draw_trade_off(run, goal, second, width):
            yield drawing


def _file_name(name: str) -> str:
    """With only what LaTeX and every file system take."""
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lower()
    return "-".join(re.findall(r"[a-z0-9]+", plain))[:80]


def _tell_of(complaints: Sequence[str]) -> None:
    glyphs = {each: _MISSING_GLYPH.match(each) for each in complaints}
    if letters := dict.fromkeys(chr(int(found[1])) for found in glyphs.values() if found):
        _log.warning(
            "The figures' font has no %s. The PDF files show boxes there, and the SVG files have "
            "the text.",
            listing(letters),
        )
    for complaint in (each for each, found in glyphs.items() if not found):
        _log.warning("matplotlib says: %s", complaint)
