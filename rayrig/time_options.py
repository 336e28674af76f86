"""Parse the values of --timeout, --deadline, --since and --until."""

import re
from datetime import datetime, time, timedelta

from monitoring.clock import Span
from rayrig_common.errors import InputError

_SECONDS = {"d": 86_400, "h": 3_600, "m": 60, "s": 1}
_UNIT = r"(d)(?:ays?)?|(h)(?:ours?)?|(m)(?:in(?:ute)?s?)?|(s)(?:ec(?:ond)?s?)?"
_NUMBER = r"\d+(?:\.\d+)?"
_PART = rf"({_NUMBER})\s*(?:{_UNIT})\s*"


def parse_timeout(value: str | float) -> float:
    seconds = parse_duration(str(value))
    if not seconds:
        raise InputError(f'--timeout "{value}" is not a duration. Write 90, 90s, 10m or 1h30m.')
    return seconds


def parse_deadline(value: str | datetime, now: datetime) -> datetime:
    """A duration from now, a time of day, or a date and time; local unless it names a zone."""
    deadline = value.astimezone() if isinstance(value, datetime) else _moment(value.strip(), now)
    if deadline <= now:
        raise InputError(
            f"--deadline {deadline:%Y-%m-%d %H:%M:%S %Z} has passed. Give a later one."
        )
    return deadline


def _moment(text: str, now: datetime) -> datetime:
    try:
        if re.fullmatch(_NUMBER, text):  # 1830 or 18.30 may mean a time of day.
            raise ValueError(text)
        if (seconds := parse_duration(text)) is not None:
            return now + timedelta(seconds=seconds)
        if re.match(r"\d\d?:", text):
            clock = time.fromisoformat(text if text[2] == ":" else f"0{text}")
            days = (now.astimezone(clock.tzinfo).date() + timedelta(days) for days in (0, 1))
            moments = (datetime.combine(day, clock).astimezone() for day in days)
            return next(moment for moment in moments if moment > now)
        return datetime.fromisoformat(text).astimezone()
    except (ValueError, OverflowError, IndexError):
        raise InputError(
            f'--deadline "{text}" is not understood. Write 18:30, 2030-01-31T18:30+01:00 or 2h.'
        ) from None


def parse_span(since: str | None, until: str | None, now: datetime) -> Span:
    span = Span(
        0 if since is None else _past("--since", since, now),
        None if until is None else _past("--until", until, now),
    )
    if span.since >= min(now.timestamp(), span.until or now.timestamp()):
        raise InputError(f'--since "{since}" must be in the past, and before --until.')
    return span


def _past(option: str, text: str, now: datetime) -> float:
    """A duration ago, the latest such time of day, or a date; local unless it names a zone."""
    try:
        if (seconds := parse_duration(text)) is not None:
            return now.timestamp() - seconds
        if ":" in text[:3]:
            clock = text if text[2] == ":" else f"0{text}"
            days = (now.astimezone().date() + timedelta(shift) for shift in (1, 0, -1, -2))
            moments = (datetime.fromisoformat(f"{day}T{clock}").timestamp() for day in days)
            return next(moment for moment in moments if moment <= now.timestamp())
        return datetime.fromisoformat(text).timestamp()
    except (ValueError, OverflowError, IndexError):
        raise InputError(
            f'{option} "{text}" is not understood. Write 2h (ago), 14:30 or 2030-01-31T14:30Z.'
        ) from None


def parse_duration(text: str) -> float | None:
    """Seconds, or None if the text is no duration."""
    text = text.strip().lower()
    if re.fullmatch(_NUMBER, text):
        return float(text)
    if not re.fullmatch(f"(?:{_PART})+", text):
        return None
    return sum(float(number) * _SECONDS["".join(unit)] for number, *unit in re.findall(_PART, text))
