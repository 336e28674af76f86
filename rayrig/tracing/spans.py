"""Spans of the past, as people type them."""

from datetime import datetime, timedelta

from monitoring.clock import Span
from rayrig.errors import InputError
from rayrig.times import parse_duration as parse_duration


def parse_span(since: str | None, until: str | None, now: datetime) -> Span:
    span = Span(
        0 if since is None else _past("--since", since, now),
        None if until is None else _past("--until", until, now),
    )
    if span.since >= min(now.timestamp(), span.until or now.timestamp()):
        raise InputError(f'--since "{since}" must be in the past, and before --until.')
    return span


def _past(option: str, text: str, now: datetime) -> float:
    """So long ago, the last time that the clock read so, or a date; local unless it has a zone."""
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
