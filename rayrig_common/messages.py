"""Parts of messages to the user, and comparing names without case, accents or punctuation."""

import difflib
import re
import unicodedata
from collections.abc import Collection, Iterable

_NOT_A_LETTER = re.compile(r"[\W_]+")
_CONTROL = re.compile(r"(?:\x1b\[|\x9b)[0-9;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def key_of(name: str) -> str:
    """A name without its case, width, accents, spacing and punctuation."""
    return _NOT_A_LETTER.sub("", unicodedata.normalize("NFKD", name).casefold())


def nearest(name: str, choices: Iterable[str], likeness: float = 0.6) -> str | None:
    """The choice that `name` is most likely a misspelling of, if any is alike enough."""
    by_key = {key_of(choice): choice for choice in choices}
    key = key_of(name)
    matches = difflib.get_close_matches(key, by_key, n=1, cutoff=likeness)
    # Two swapped letters make a short word look unlike itself.
    matches += [other for other in by_key if sorted(other) == sorted(key) and other[:1] == key[:1]]
    return by_key[matches[0]] if matches else None


def suggestion(name: str, choices: Iterable[str]) -> str:
    """The end of a message about an unknown name."""
    choices = list(choices)
    if match := nearest(name, choices):
        return f'Did you mean "{match}"?'
    return f"Choose from: {listing(choices, most=30)}."


def listing(items: Iterable[object], most: int = 8) -> str:
    words = [str(item) for item in items]
    more = f" and {len(words) - most:,} more" if len(words) > most else ""
    return ", ".join(words[:most]) + more


def numbered(noun: str, items: Collection[object]) -> str:
    """Such as "row 3" or "columns B, C"."""
    return f"{noun}{'' if len(items) == 1 else 's'} {listing(items)}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def rounded(number: float, digits: int = 4) -> str:
    """To so many significant digits, as in 0.25 or 1.7e94."""
    return with_short_exponent(f"{number:.{digits}g}")


def with_short_exponent(number: str) -> str:
    """1e-5 and 1.7e94, for Python's 1e-05 and 1.7e+94."""
    digits, _, exponent = number.partition("e")
    return f"{digits}e{int(exponent)}" if exponent else number


def roughly(seconds: float) -> str:
    """A duration, to two digits at most."""
    if seconds >= 5400:
        return f"{seconds / 3600:.1f} h" if seconds < 36_000 else f"{seconds / 3600:,.0f} h"
    return f"{seconds / 60:.0f} min" if seconds >= 90 else f"{seconds:.0f} s"


def quoted(text: str) -> str:
    """Users' text inside a message: on one line, and not too long."""
    shown = "".join(letter if letter.isprintable() else " " for letter in text[:60])
    return f'"{shown}{"..." if len(text) > 60 else ""}"'


def without_controls(text: str) -> str:
    """With no colours, cursor moves or other commands to a terminal. Tabs and line ends stay."""
    return _CONTROL.sub("", text)
