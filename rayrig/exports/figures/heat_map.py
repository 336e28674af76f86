"""The goal's metric against two parameters. A cell has the median of its combinations."""

import statistics
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import LogNorm, Normalize
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import NullLocator

from mltasks.goal import Goal
from mltasks.results.combinations import Combination
from rayrig.exports.figures import style
from rayrig.exports.figures.ranking import has_failure
from rayrig.report.importance import Levels
from rayrig.report.scales import scale_of
from rayrig_common.messages import rounded

_BESIDE_CELLS = 1.05  # Inches, for the axis's title and the colour bar.
_NUMBER_INCHES = 0.38
_PALE = "#fbeed9"


def draw_heat_map(
    pair: Sequence[tuple[str, Levels]], judged: Sequence[Combination], goal: Goal, width: float
) -> style.Drawing:
    (across, columns), (up, rows) = pair
    cells: dict[tuple[int, int], list[Combination]] = defaultdict(list)
    for each, row, column in zip(judged, rows.of, columns.of, strict=True):
        cells[row, column].append(each)
    medians = {
        place: statistics.median(means)
        for place, found in cells.items()
        if (means := [each.spread.mean for each in found if each.spread])
    }
    scale = scale_of(medians.values(), goal.direction)
    grid = np.full((len(rows.labels), len(columns.labels)), np.nan)
    for place, median in medians.items():
        grid[place] = np.nan if scale.is_off(median) else median

    figure, axes = style.new_axes(width, max(1.9, 0.6 + 0.3 * len(rows.labels)))
    norm = (LogNorm if scale.is_log else Normalize)(scale.low, scale.high)
    colors = colormaps["Blues_r" if goal.direction == "min" else "Blues"]
    edges = [np.arange(count + 1) - 0.5 for count in grid.shape[::-1]]
    mesh = axes.pcolormesh(*edges, grid, cmap=colors, norm=norm, edgecolors="0.85", linewidth=0.3)
    row_labels = [style.fitted(text, width / 4, 2) for text in rows.labels]
    inches = width - _BESIDE_CELLS - style.inches_of(row_labels)
    has_room = inches / len(columns.labels) >= _NUMBER_INCHES
    for (row, column), found in cells.items():
        is_drawn = np.isfinite(value := grid[row, column])
        ink = "white" if is_drawn and sum(colors(norm(value))[:3]) < 1.6 else "black"
        if (row, column) in medians and not is_drawn:
            axes.fill_between([column - 0.5, column + 0.5], row - 0.5, row + 0.5, color=_PALE, lw=0)
        if (row, column) in medians and has_room:
            text = rounded(medians[row, column], 3)
            axes.text(column, row, text, color=ink, ha="center", va="center", fontsize=6.5)
        if any(map(has_failure, found)):
            axes.plot(column + 0.36, row + 0.33, "x", color=ink, markersize=3, markeredgewidth=0.7)

    style.label_levels(figure, axes, columns.labels, inches)
    axes.set_yticks(range(len(grid)), row_labels)
    axes.set(xlim=edges[0][[0, -1]], xlabel=style.fitted(across, width - 1.5))
    axes.set(ylim=edges[1][[0, -1]], ylabel=style.fitted(up, 1.2))
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
    bar = figure.colorbar(mesh, ax=axes, aspect=25, format=style.plain_ticks())
    bar.ax.yaxis.set_minor_locator(NullLocator())
    is_shared = any(len(found) > 1 for found in cells.values())
    bar.set_label("Median " * is_shared + style.metric_title(goal, 1.5))
    for collection in bar.ax.collections:
        collection.set(rasterized=False, edgecolor="face")
    if entries := _legend(judged, is_off=any(map(scale.is_off, medians.values()))):
        style.add_legend(figure, entries)
    return style.Drawing(f"heat-map-{across}-{up}", figure)


def _legend(judged: Sequence[Combination], *, is_off: bool) -> list[tuple[object, str]]:
    entries: list[tuple[object, str]] = []
    if is_off:
        entries.append((Patch(color=_PALE), style.OFF_SCALE))
    if any(map(has_failure, judged)):
        cross = Line2D([], [], color="black", linestyle="none", marker="x", markeredgewidth=0.7)
        entries.append((cross, style.NO_NUMBER))
    return entries
