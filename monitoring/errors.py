"""What can go wrong with a monitor."""

from rayrig_common.errors import RayrigError


class MonitorError(RayrigError):
    """A monitor did not answer, or its log cannot be read."""
