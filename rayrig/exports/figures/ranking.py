"""The leading combinations, each with its mean, its spread and its seeds."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mltasks.goal import Goal
from mltasks.results.combinations import Combination
from rayrig.exports.figures import style
from rayrig.report.run_view import RunView
from rayrig.report.scales import scale_of
from rayrig.report.winner import find_winner

MOST_SHOWN = 15


def draw_ranking(run: RunView, goal: Goal, width: float, top: int | None) -> style.Drawing:
    shown, winner = run.combinations[: top or MOST_SHOWN], find_winner(run)
    baselines = winner.baselines if winner else ()
    figure, axes = _rows_for(shown, width)
    values = [value for each in shown for value in each.values]
    scale = scale_of(values, goal.direction)
    levels = [scale.low, scale.high, *(each.value for each in baselines)]
    axis = style.MetricAxis(scale_of(levels) if baselines else scale, goal.direction)

    rows = list(enumerate(shown))
    means = [(n, c.spread) for n, c in rows if c.spread and not axis.scale.is_off(c.spread.mean)]
    bars = axes.errorbar(
        [spread.mean for _, spread in means],
        [row for row, _ in means],
        xerr=[spread.deviation or 0 for _, spread in means] if run.has_repeats else None,
        color=style.ACCENT,
        elinewidth=0.9,
        zorder=3,
        **style.DOTS,
    )
    entries: list[Any] = [(bars, "Mean \N{PLUS-MINUS SIGN} SD" if run.has_repeats else "Result")]
    seeds = [(value, row) for row, each in rows for value in each.values]
    if run.has_repeats:
        on_scale = [(value, row) for value, row in seeds if not axis.scale.is_off(value)]
        entries += style.mark(axes, "A seed", on_scale, marker="|", markersize=6, color=style.GREY)
    off = [(axis.edge, row) for value, row in seeds if axis.scale.is_off(value)]
    arrow = ">" if goal.direction == "min" else "<"
    entries += style.mark(axes, style.OFF_SCALE, off, marker=arrow, color=style.WARN)
    lost = [(axis.edge, row) for row, each in rows if has_failure(each)]
    entries += style.mark(axes, style.NO_NUMBER, lost, marker="x", color=style.BAD)
    for baseline, dashes in zip(baselines, cycle(style.DASHES[1:])):
        line = axes.axvline(baseline.value, color="black", linewidth=0.7, linestyle=dashes)
        entries.append((line, baseline.label))

    axis.apply(axes, "x", has_edge=bool(off or lost))
    total = len(run.combinations)
    axes.set_ylabel(f"Best {len(shown)} of {total:,}" if len(shown) < total else "Combination")
    axes.set_xlabel(style.metric_title(goal, 0.6 * width))
    style.add_legend(figure, entries)
    return style.Drawing("ranking", figure)


def has_failure(combination: Combination) -> bool:
    return not {"failed", "NaN", "inf"}.isdisjoint(combination.lacking)


def _rows_for(shown: Sequence[Combination], width: float) -> tuple[Figure, Axes]:
    """Short labels stand beside their rows. If one is long, each stands above its row instead."""
    labels = [style.fitted(style.label_of(each), 0.52 * width) for each in shown]
    if not any("\n" in label for label in labels):
        figure, axes = style.new_axes(width, max(1.3, 0.6 + 0.17 * len(shown)))
        axes.set_yticks(range(len(shown)), labels)
        axes.set_ylim(len(shown) - 0.4, -0.6)
    else:
        labels = [style.fitted(style.label_of(each), width - 0.6) for each in shown]
        lines = max(label.count("\n") + 1 for label in labels)
        figure, axes = style.new_axes(width, 0.85 + (0.14 + 0.11 * lines) * len(shown))
        for row, label in enumerate(labels):
            place: dict[str, Any] = {
                "xycoords": ("axes fraction", "data"),
                "textcoords": "offset points",
            }
            text = axes.annotate(label, (0, row), (3, 4), fontsize=6.5, va="bottom", **place)
            text.set_bbox({"color": "white", "pad": 0})  # Over a baseline's line.
        axes.set_yticks(range(len(shown)), [str(each.rank or "") for each in shown])
        axes.set_ylim(len(shown) - 0.7, -0.9)
    axes.grid(axis="y", linewidth=0.3, color="0.85")
    return figure, axes
