"""The goal's metric against a second one, with their Pareto front."""

from mltasks.goal import Goal
from mltasks.results.trade_off import trade_off
from rayrig.exports.figures import style
from rayrig.report.run_view import RunView
from rayrig.report.scales import Scale, scale_of

_MOST_NAMED = 6


def draw_trade_off(run: RunView, goal: Goal, second: Goal, width: float) -> style.Drawing | None:
    points = trade_off(run.combinations, goal, second)
    if len(points) < 2:
        return None
    front = sorted((each for each in points if each.is_on_front), key=lambda each: each.second)
    across = _axis([each.second for each in points], [each.second for each in front], second)
    up = _axis([each.first for each in points], [each.first for each in front], goal)
    figure, axes = style.new_axes(width, 0.66 * width)

    corners = [(each.second, each.first) for each in front]
    steps = "steps-post" if second.direction == "min" else "steps-pre"
    look = {"color": style.ACCENT, "zorder": 3}
    entries = style.mark(axes, "Pareto front", corners, linestyle="-", drawstyle=steps, **look)
    if len(front) <= _MOST_NAMED:
        for each, corner, marker, color in zip(
            front, corners, "sD^vPX", style.SERIES[1:], strict=False
        ):
            own = {"marker": marker, "color": color, "markersize": 5, "zorder": 4}
            entries += style.mark(axes, each.combination.label, [corner], **own)
    others = [each for each in points if not each.is_on_front]
    off = [
        each for each in others if across.scale.is_off(each.second) or up.scale.is_off(each.first)
    ]
    on_scale = [
        each
        for each in others
        if not (across.scale.is_off(each.second) or up.scale.is_off(each.first))
    ]
    whole = [(each.second, each.first) for each in on_scale if not each.combination.lacking]
    partial = [(each.second, each.first) for each in on_scale if each.combination.lacking]
    edges = [(across.place(each.second), up.place(each.first)) for each in off]
    entries += style.mark(axes, "Other combinations", whole, color=style.GREY)
    entries += style.mark(axes, "Mean of fewer seeds", partial, color=style.GREY, fillstyle="none")
    entries += style.mark(axes, style.OFF_SCALE, edges, marker="*", color=style.WARN)

    across.apply(axes, "x", has_edge=any(across.scale.is_off(each.second) for each in off))
    up.apply(axes, "y", has_edge=any(up.scale.is_off(each.first) for each in off))
    axes.set_xlabel(style.metric_title(second, width - 0.6))
    axes.set_ylabel(style.metric_title(goal, 0.55 * width))
    style.add_legend(figure, entries)
    return style.Drawing(f"trade-off-{second.metric}", figure)


def _axis(values: list[float], on_front: list[float], metric: Goal) -> style.MetricAxis:
    """The front is always on the scale."""
    scale = scale_of(values, metric.direction)
    low, high = min(scale.low, *on_front), max(scale.high, *on_front)
    return style.MetricAxis(Scale(low, high, scale.is_log and low > 0), metric.direction)
