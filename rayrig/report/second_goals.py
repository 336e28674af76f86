"""What the page's trade-off chart offers to weigh against the goal."""

from dataclasses import dataclass

from mltasks.goal import MEASURED, Direction, Goal, direction_of
from rayrig.report.run_view import RunView


@dataclass(frozen=True)
class SecondGoal:
    metric: str
    direction: Direction
    is_assumed: bool


def second_goals(run: RunView, given: Goal | None) -> list[SecondGoal]:
    """The second `--metric` first, then time and memory, then the trainer's other metrics."""
    names = dict.fromkeys(name for view in run.ranked for name in view.metrics)
    goals = [
        *([given] if given else []),
        *(Goal(name, "min", stated=True) for name in MEASURED),
        *(Goal(name, direction_of(name)[0]) for name in names),
    ]
    found: dict[str, SecondGoal] = {}
    for goal in goals:
        if run.goal and goal.metric != run.goal.metric:
            found.setdefault(goal.metric, SecondGoal(goal.metric, goal.direction, goal.is_assumed))
    return list(found.values())
