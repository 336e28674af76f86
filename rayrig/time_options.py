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
    deadline = value.astimezone() if isinstance(value, datetime) else _time(value, now, ahead=True)
    if deadline is None:
        raise InputError(
            f'--deadline "{value}" is not understood. Write 18:30, 2030-01-31T18:30+01:00, 2h, '
            "expiry or none."
        )
    if deadline <= now:
        raise InputError(
            f"--deadline {deadline:%Y-%m-%d %H:%M:%S %Z} has passed. Give a later one."
        )
    return deadline


def parse_span(since: str | None, until: str | None, now: datetime) -> Span:
    span = Span(
        0 if since is None else _past("--since", since, now),
        None if until is None else _past("--until", until, now),
    )
    if span.since >= min(now.timestamp(), span.until or now.timestamp()):
        raise InputError(f'--since "{since}" must be in the past, and before --until.')
    return span


def _past(option: str, text: str, now: datetime) -> float:
    if (found := _time(text, now, ahead=False)) is None:
        raise InputError(
            f'{option} "{text}" is not understood. Write 2h (ago), 14:30 or 2030-01-31T14:30Z.'
        )
    return found.timestamp()


def _time(text: str, now: datetime, *, ahead: bool) -> datetime | None:
    """A duration or a time of day, counted ahead of now or back; or a date. Local by default."""
    text, sign = text.strip(), 1 if ahead else -1
    if ahead and re.fullmatch(_NUMBER, text):  # 1830 or 18.30 may mean a time of day.
        return None
    try:
        if (seconds := parse_duration(text)) is not None:
            return now + sign * timedelta(seconds=seconds)
        if not re.match(r"\d\d?:", text):
            return datetime.fromisoformat(text).astimezone()
        clock = time.fromisoformat(text if text[2] == ":" else f"0{text}")
        days = (now.astimezone(clock.tzinfo).date() + timedelta(shift) for shift in (0, sign))
        times = (datetime.combine(day, clock).astimezone() for day in days)
        return next(each for each in times if (each > now) == ahead)
    except (ValueError, OverflowError, IndexError):
        return None


def parse_duration(text: str) -> float | None:
    """Seconds, or None if the text is no duration."""
    text = text.strip().lower()
    if re.fullmatch(_NUMBER, text):
        return float(text)
    if not re.fullmatch(f"(?:{_PART})+", text):
        return None
    return sum(float(number) * _SECONDS["".join(unit)] for number, *unit in re.findall(_PART, text))
