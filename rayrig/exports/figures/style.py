"""What all figures share: their look, their axes, and the marks for values that have no place."""

import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from mltasks.goal import Direction, Goal
from mltasks.results.combinations import Combination
from rayrig.report.scales import Scale
from rayrig_common.messages import rounded, without_controls

ACCENT, GREY, WARN, BAD = "#1f5fa8", "#8b949e", "#b86e0a", "#c8402a"
SERIES = (ACCENT, "#e08a00", "#1d9a72", BAD, "#8a5fbf", "#56b4e9", "#8c6d3f", "#d670ad")
DASHES = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)))  # For a copy in black and white.

SETTINGS: dict[str, Any] = {
    "pdf.fonttype": 42,  # TrueType. Publishers refuse Type 3.
    "svg.fonttype": "none",
    "svg.hashsalt": "rayrig",
    "text.parse_math": False,  # A user's $ is text.
    "font.size": 8,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "legend.fontsize": 7,
    "legend.frameon": False,
    "legend.columnspacing": 1,
    "legend.handletextpad": 0.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "lines.linewidth": 1.1,
    "lines.markersize": 3.5,
}
DOTS: dict[str, Any] = {"linestyle": "none", "marker": "o", "markeredgewidth": 0.7}
OFF_SCALE, NO_NUMBER = "Off the scale", "NaN or failed"

_LETTERS_AN_INCH = 17  # At the size of ticks and legends.
_MARGIN = 0.08  # Of an axis, at each end.


@dataclass(frozen=True)
class Drawing:
    name: str  # For its files.
    figure: Figure


@dataclass(frozen=True)
class MetricAxis:
    """A scale, and the place just beyond its worse end for what is not on it."""

    scale: Scale
    direction: Direction

    @property
    def edge(self) -> float:
        return self._beyond(1.6 * _MARGIN)[self.direction == "min"]

    def place(self, value: float) -> float:
        return self.edge if self.scale.is_off(value) else value

    def apply(self, axes: Axes, which: Literal["x", "y"], *, has_edge: bool) -> None:
        limits = list(self._beyond(_MARGIN))
        if has_edge:
            limits[self.direction == "min"] = self._beyond(2.4 * _MARGIN)[self.direction == "min"]
        set_scale(axes, which, is_log=self.scale.is_log)
        axes.set(**{f"{which}lim": limits})
        if has_edge:  # Or its marks would be read as values.
            low, high = self._beyond(0.8 * _MARGIN)
            end = high if self.direction == "min" else low
            line, axis = (axes.axvline, axes.xaxis) if which == "x" else (axes.axhline, axes.yaxis)
            line(end, color=GREY, linewidth=0.5, linestyle=":")
            axis.set_ticks([tick for tick in axis.get_majorticklocs() if low <= tick <= high])

    def _beyond(self, share: float) -> tuple[float, float]:
        low, high = self.scale.low, self.scale.high
        if self.scale.is_log:
            factor = math.exp(share * (math.log(high) - math.log(low)))
            return low / factor, high * factor
        margin = share * (high - low or abs(high) or 1)
        return low - margin, high + margin


def new_axes(width: float, height: float) -> tuple[Figure, Axes]:
    figure = Figure((width, height), layout="constrained")
    return figure, figure.add_subplot()


def set_scale(axes: Axes, which: Literal["x", "y"], *, is_log: bool) -> None:
    """Ticks are written as in the report, and never as an offset in the corner."""
    axis = axes.xaxis if which == "x" else axes.yaxis
    axes.set(**{f"{which}scale": "log" if is_log else "linear"})
    axis.set_major_locator(
        LogLocator(numticks=6) if is_log else MaxNLocator(6, steps=[1, 2, 2.5, 5, 10])
    )
    axis.set_major_formatter(plain_ticks())
    axis.set_minor_formatter(NullFormatter())


def plain_ticks() -> FuncFormatter:
    return FuncFormatter(lambda value, _: rounded(value + 0.0, 6))


def label_levels(figure: Figure, axes: Axes, labels: Sequence[str], inches: float) -> None:
    """At 0, 1, 2 and so on: side by side if they fit in that width, or else slanted."""
    each, places = 0.9 * inches / len(labels), range(len(labels))
    if each >= 0.7 or max(map(len, labels)) <= each * _LETTERS_AN_INCH:
        axes.set_xticks(places, [fitted(label, each) for label in labels])
    else:
        texts = [fitted(label, 1.7, 1) for label in labels]
        axes.set_xticks(places, texts, rotation=40, ha="right", rotation_mode="anchor")
        figure.set_figheight(figure.get_figheight() + 0.03 * max(map(len, texts)))


def add_legend(figure: Figure, entries: Sequence[tuple[Any, str]]) -> None:
    """Above the plot, which keeps its own height."""
    width, height = figure.get_size_inches()
    labels = [fitted(label, width - 0.6) for _, label in entries]
    widest = max(len(line) for label in labels for line in label.splitlines() or [""])
    columns = max(1, min(len(labels), int(width * _LETTERS_AN_INCH / (widest + 6))))
    lines = math.ceil(sum(label.count("\n") + 1 for label in labels) / columns)
    figure.set_size_inches(width, height + 0.15 * lines)
    handles = [handle for handle, _ in entries]
    figure.legend(handles, labels, loc="outside upper center", ncols=columns, borderaxespad=0)


def mark(axes: Axes, label: str, points: Sequence[tuple[float, float]], **look: Any) -> list[Any]:
    """Draw dots. Gives their entry for the legend, or none if there are none."""
    if not points:
        return []
    (line,) = axes.plot(*zip(*points, strict=True), **(DOTS | look))
    return [(line, label)]


def label_of(combination: Combination) -> str:
    lacks = combination.lacks_in_words
    return f"{combination.label} ({lacks})" if lacks else combination.label


def metric_title(goal: Goal, inches: float) -> str:
    parts = [fitted(part, 0.85 * inches) for part in (goal.metric, f"({goal.way})")]
    return (" " if len(" ".join(parts)) <= 0.85 * inches * _LETTERS_AN_INCH else "\n").join(parts)


def inches_of(texts: Sequence[str]) -> float:
    """About the width of their longest line."""
    return max(len(line) for text in texts for line in text.split("\n")) / _LETTERS_AN_INCH


def fitted(text: str, inches: float, lines: int = 3) -> str:
    """Wrapped to that width. What is still too long loses its middle, since ends tell apart."""
    text, letters = " ".join(without_controls(text).split()), max(6, int(inches * _LETTERS_AN_INCH))
    half = letters * lines // 2 - 2
    if len(text) > letters * lines:
        text = f"{text[:half]}\N{HORIZONTAL ELLIPSIS}{text[-half:]}"
    return "\n".join(textwrap.wrap(text, letters)).encode(errors="replace").decode()
