"""Whether the work that is left will fit before the reservation ends."""

from datetime import UTC, datetime

from mltasks.engine.entries import Notice
from mltasks.engine.job import Rules
from rayrig_common.messages import roughly

_STEADY_SECONDS = 10  # An estimate jumps while nodes join.


def overrun(rules: Rules, seconds_left: float | None, now: float) -> str | None:
    """The warning, if there are grounds for one."""
    if rules.expires is None or seconds_left is None or not 0 < rules.expires - now < seconds_left:
        return None
    if rules.stop_at is not None and rules.stop_at <= rules.expires:
        advice = "The deadline ends it in time, with trials left to do."
    else:
        advice = "Extend the reservation, or give --deadline expiry to end in time for it."
    return (
        f"The work will not fit: it needs about {roughly(seconds_left)} more, and the reservation "
        f"ends in {roughly(rules.expires - now)}. {advice}"
    )


class OverrunWarning:
    """Warns once for each end that the reservation has."""

    def __init__(self) -> None:
        self._since: float | None = None
        self._warned_of: float | None = None

    def notices(self, rules: Rules, seconds_left: float | None, now: float) -> list[Notice]:
        if (message := overrun(rules, seconds_left, now)) is None:
            self._since = None
            return []
        self._since = now if self._since is None else self._since
        if now < self._since + _STEADY_SECONDS or self._warned_of == rules.expiry:
            return []
        self._warned_of = rules.expiry
        # An event is told only once, so each end has its own.
        end = datetime.fromtimestamp(rules.expiry or 0, UTC)
        return [Notice(now, message, f"the work will not fit before {end:%Y-%m-%d %H:%M} UTC")]
