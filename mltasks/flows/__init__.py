"""From a flow's file to a plan whose trials belong to steps."""

from mltasks.flows.planner import plan_flow

__all__ = ["plan_flow"]
