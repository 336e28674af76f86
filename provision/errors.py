"""Errors that the user can put right, as opposed to bugs."""


class InputError(Exception):
    """The node list or an option is wrong, and nothing was started."""


class NodeError(Exception):
    """A node did not answer, or a step failed on it. The message names node, step and cause."""


class UnreachableError(NodeError):
    """SSH could not log in to a node, or lost it."""
