"""From a grid and a trainer to checked trials, and the files that they need."""

from mltasks.planning.options import PlanOptions
from mltasks.planning.planner import make_plan

__all__ = ["PlanOptions", "make_plan"]
