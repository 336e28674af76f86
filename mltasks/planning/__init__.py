"""From a grid and a trainer to checked trials, and the files that they need."""

from mltasks.planning.planner import PlanOptions, make_plan

__all__ = ["PlanOptions", "make_plan"]
