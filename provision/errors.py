"""What can go wrong with a node."""

from rayrig_common.errors import RayrigError


class NodeError(RayrigError):
    """A node did not answer, or a step failed on it. The message names node, step and cause."""


class UnreachableError(NodeError):
    """SSH could not log in to a node, or lost it."""
