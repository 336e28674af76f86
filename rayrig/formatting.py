"""Format durations, sizes, numbers and lists for the terminal and the report."""

import re
import sys
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from mltasks.plan import Value
from rayrig_common.messages import rounded, with_short_exponent

if TYPE_CHECKING:
    from mltasks.results.ranking import Spread

_LEAST_PLAIN, _MOST_PLAIN = 1e-4, 1e12  # Measured values beyond these get an exponent.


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
    if isinstance(value, int | float) and _needs_exponent(value):
        return rounded(value)
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 or value.is_integer() else f"{value:#.4g}"
    return setting(value)


def _needs_exponent(number: float) -> bool:
    return 0 < abs(number) < _LEAST_PLAIN or _MOST_PLAIN <= abs(number) <= sys.float_info.max


def spread(values: "Spread | None") -> str:
    """`12.3 ± 0.4`: a mean to three significant digits, and the deviation to the same place."""
    if values is None:
        return "-"
    parts = [part for part in (values.mean, values.deviation) if part is not None]
    if _needs_exponent(values.mean) or max(parts) >= _MOST_PLAIN:
        return " ± ".join(rounded(part, 3) for part in parts)
    places = max(0, 2 - int(f"{values.mean:.2e}".partition("e")[2]))
    return " ± ".join(f"{part:,.{places}f}" for part in parts)


def setting(value: Value) -> str:
    """A value that the user chose, in full."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return with_short_exponent(str(value))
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
