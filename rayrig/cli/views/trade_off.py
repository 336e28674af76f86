"""The Pareto front of a sweep that was given `--metric` twice, for the terminal."""

from collections.abc import Sequence

from mltasks.goal import MEASURED, Goal
from mltasks.record import Record
from mltasks.results.trade_off import TradeOffPoint, front_in
from rayrig.cli import output
from rayrig_common.messages import counted, listing, rounded, without_controls

_LISTED = 8


def front_lines(record: Record) -> list[str]:
    front = _front(record)
    if not (front and record.goal and record.second_goal):
        return []
    first, second = record.goal.metric, record.second_goal.metric
    lines = [
        f"  {first} {rounded(each.first)}, {second} {rounded(each.second)}: "
        + each.combination.label
        for each in front[:_LISTED]
    ]
    if more := len(front) - len(lines):
        lines.append(f"  and {counted(more, 'other')}, marked in results.csv")
    heading = f"Pareto front of {first} and {second} ({record.second_goal.way}):"
    return [without_controls(line) for line in (heading, *lines)]


def front_document(record: Record) -> dict[str, Sequence[object]]:
    """For `--json`. Empty without a second metric."""
    if not (record.goal and record.second_goal):
        return {}
    first, second = record.goal.metric, record.second_goal.metric
    entries = [
        {
            "trial": each.combination.best.id,
            "row": each.combination.best.row,
            "values": {first: each.first, second: each.second},
        }
        for each in _front(record)
    ]
    return {"pareto_front": entries}


def _front(record: Record) -> list[TradeOffPoint]:
    """With a notice if the second metric leaves it empty."""
    front, goal, second = front_in(record), record.goal, record.second_goal
    if goal and second and not front:
        done = (each.metrics for each in record.latest().values() if each.ending == "done")
        ranked = [metrics for metrics in done if goal.value(metrics) is not None]
        names = (n for each in ranked for n in each if Goal(n, "min").value(each) is not None)
        others = [name for name in dict.fromkeys([*names, *MEASURED]) if name != goal.metric]
        if ranked:
            output.notice(
                f'No ranked trial gave a number for the second metric, "{second.metric}". '
                f"Choose from: {listing(others, most=30)}. No trial runs again for that."
            )
    return front
