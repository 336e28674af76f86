"""Errors that the user can put right, as opposed to bugs."""


class MonitorError(Exception):
    """A monitor did not answer, or its log cannot be read."""
