"""Which of a dataset's features are coordinates."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from rayrig_common.messages import key_of

_AXES = {"lat(itude)?": "l(on|ng|ong|ongitude)", "y": "x", "northing": "easting"}


@dataclass(frozen=True)
class CoordinatePair:
    north: str
    east: str
    is_in_degrees: bool


def coordinate_pairs(names: Sequence[str]) -> list[CoordinatePair]:
    """The features whose names differ only in lat and lon, y and x, or northing and easting."""
    return [
        CoordinatePair(north, east, is_in_degrees=northward.startswith("lat"))
        for northward, eastward in _AXES.items()
        for north in names
        for east in names
        if not _rests(north, northward).isdisjoint(_rests(east, eastward))
    ]


def _rests(name: str, axis: str) -> set[tuple[str, str]]:
    """What stands before and after the axis, for each place at which the name has it."""
    key = key_of(name)
    spans = ((start, end) for end in range(len(key) + 1) for start in range(end))
    return {(key[:start], key[end:]) for start, end in spans if re.fullmatch(axis, key[start:end])}
