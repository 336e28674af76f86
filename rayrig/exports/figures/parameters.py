"""Which parameters matter, and the metric against each of them."""

from collections.abc import Iterator, Sequence

from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

from mltasks.goal import Goal
from mltasks.results.combinations import Combination
from rayrig.exports.figures import style
from rayrig.exports.figures.heat_map import draw_heat_map
from rayrig.exports.figures.ranking import has_failure
from rayrig.report.importance import Importance, Levels, importances, is_number, levels_of
from rayrig.report.run_view import RunView
from rayrig.report.scales import scale_of

_MOST_PARAMETERS, _MOST_DRAWN, _MOST_LEVELS = 12, 6, 12


def draw_parameters(run: RunView, goal: Goal, width: float) -> Iterator[style.Drawing]:
    found = importances(run)
    if len(measured := [each for each in found if each.share is not None]) > 1:
        yield _importance(measured[:_MOST_PARAMETERS], width)
    judged = [each for each in run.combinations if each.spread or has_failure(each)]
    levels = {
        each.parameter: levels_of([c.params.get(each.parameter) for c in judged], 8)
        for each in found
    }
    names = [name for name in levels if len(levels[name].labels) <= _MOST_LEVELS]
    for name in names[:_MOST_DRAWN]:
        yield _effect(name, judged, levels[name], goal, width)
    if len(names) > 1:
        pair = sorted(names[:2], key=lambda name: sum(map(len, levels[name].labels)))
        yield draw_heat_map([(name, levels[name]) for name in pair], judged, goal, width)


def _importance(found: Sequence[Importance], width: float) -> style.Drawing:
    figure, axes = style.new_axes(width, 0.75 + 0.22 * len(found))
    colors = [style.ACCENT if each.is_clear else style.GREY for each in found]
    bars = axes.barh(range(len(found)), [each.share or 0 for each in found], 0.6, color=colors)
    axes.bar_label(bars, [f"{each.share:.0%}" for each in found], padding=2, fontsize=7)
    axes.set_yticks(range(len(found)), [style.fitted(e.parameter, width / 3, 2) for e in found])
    axes.set(xlim=(0, 1.12), ylim=(len(found) - 0.5, -0.5), ylabel="Parameter")
    axes.set_xlabel(style.fitted("Share of the variance in rank", 0.55 * width))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    meanings = {style.ACCENT: "Beyond chance", style.GREY: "May be chance"}
    style.add_legend(figure, [(Patch(color=c), meanings[c]) for c in meanings if c in colors])
    return style.Drawing("importance", figure)


def _effect(
    name: str, judged: Sequence[Combination], levels: Levels, goal: Goal, width: float
) -> style.Drawing:
    figure, axes = style.new_axes(width, 0.62 * width)
    values = [each.params.get(name) for each in judged]
    places = [value for value in values if is_number(value)]
    if len(places) == len(values):
        style.set_scale(axes, "x", is_log=scale_of(places).is_log)
        if len(set(places)) <= 4:
            axes.set_xticks(sorted(set(places)))
    else:
        # The golden ratio spreads a level's dots evenly, and the same way each time.
        places = [level + 0.4 * ((0.618 * n + 0.5) % 1 - 0.5) for n, level in enumerate(levels.of)]
        style.label_levels(figure, axes, levels.labels, width - 0.6)
        axes.set_xlim(-0.5, len(levels.labels) - 0.5)
    means = [
        (x, each, each.spread.mean) for x, each in zip(places, judged, strict=True) if each.spread
    ]
    axis = style.MetricAxis(scale_of([y for *_, y in means], goal.direction), goal.direction)
    on_scale = [(x, each, y) for x, each, y in means if not axis.scale.is_off(y)]
    whole = [(x, y) for x, each, y in on_scale if not each.lacking]
    partial = [(x, y) for x, each, y in on_scale if each.lacking]
    off = [(x, axis.edge) for x, _, y in means if axis.scale.is_off(y)]
    lost = [(x, axis.edge) for x, each in zip(places, judged, strict=True) if has_failure(each)]
    what = "Mean" if any(len(each.trials) > 1 for each in judged) else "Result"
    arrow = "^" if goal.direction == "min" else "v"
    entries = [
        *style.mark(axes, f"{what} of a combination", whole, color=style.ACCENT, alpha=0.7),
        *style.mark(axes, "Mean of fewer seeds", partial, color=style.ACCENT, fillstyle="none"),
        *style.mark(axes, style.OFF_SCALE, off, marker=arrow, color=style.WARN),
        *style.mark(axes, style.NO_NUMBER, lost, marker="x", color=style.BAD),
    ]
    axis.apply(axes, "y", has_edge=bool(off or lost))
    axes.set(xlabel=style.fitted(name, width - 1), ylabel=style.metric_title(goal, 0.5 * width))
    style.add_legend(figure, entries)
    return style.Drawing(f"effect-{name}", figure)
