"""Format durations, sizes, numbers and lists for the terminal and the report."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from mltasks.plan import Value

if TYPE_CHECKING:
    from mltasks.results.ranking import Spread


def duration(seconds: float) -> str:
    if seconds < 9.95:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    if minutes < 60:
        return f"{minutes} min {rest} s" if minutes else f"{rest} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours:,} h {minutes} min"


def size(megabytes: float) -> str:
    return f"{megabytes:,.0f} MB" if megabytes < 1024 else f"{megabytes / 1024:,.1f} GB"


def volume(size_in_bytes: int) -> str:
    if size_in_bytes >= 10 << 20:
        return size(size_in_bytes / 2**20)
    return f"{size_in_bytes / 1024:,.0f} kB" if size_in_bytes >= 1024 else f"{size_in_bytes} B"


def percent(share: float) -> str:
    return f"{share:.0%}"


def figure(value: Value) -> str:
    """A measured value, to four significant digits."""
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 or value.is_integer() else f"{value:#.4g}"
    return setting(value)


def spread(values: "Spread | None") -> str:
    """`12.3 ± 0.4`: a mean to three significant digits, and the deviation to the same place."""
    if values is None:
        return "-"
    places = max(0, 2 - int(f"{values.mean:.2e}".partition("e")[2]))
    parts = (values.mean, values.deviation)
    return " ± ".join(f"{part:,.{places}f}" for part in parts if part is not None)


def setting(value: Value) -> str:
    """A value that the user chose, in full."""
    if isinstance(value, bool):
        return str(value).lower()
    return "-" if value is None else str(value)


def moment(unix: float) -> str:
    return f"{datetime.fromtimestamp(unix, UTC):%Y-%m-%d %H:%M:%S} UTC"


def natural_order(name: str) -> str:
    """A key that sorts node2 before node10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)


def listed(names: Sequence[str], most: int = 4) -> str:
    """`a, b and c`, or `a, b, c and 7 others`."""
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1} others"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
