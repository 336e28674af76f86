"""A cell as text, and names compared as people compare them."""

import difflib
import re
import unicodedata
from collections.abc import Collection, Iterable
from datetime import date, time

from mltasks.tables.sheet import Cell, Unsaved

_INVISIBLE = re.compile(r"\x1b\[[0-9;]*m|[\x00\u00ad\u200b\u200e\u200f\u2060\ufeff]")
_NOT_A_LETTER = re.compile(r"[\W_]+")
# The last forms are LibreOffice's own codes and the commonest translations.
_ERROR = re.compile(
    r"#(N/A|DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!|SPILL!|CALC!|ERROR!|####+"
    r"|NV|N/B|N/D|WERT!|BEZUG!|ZAHL!|VALEUR!|NOM\?|WAARDE!|¡\w+(/0)?!|¿\w+\?)|Err:\d{3}"
)


def text_of(cell: Cell) -> str:
    """What the cell shows, without outer spaces and invisible marks. 64.0 shows as 64."""
    if isinstance(cell, str):
        if not (cell.isascii() and cell.isprintable()):
            cell = unicodedata.normalize("NFC", _INVISIBLE.sub("", cell)).replace("\r\n", "\n")
        return cell.strip()
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    if isinstance(cell, date | time):
        return cell.isoformat()
    return cell.value if isinstance(cell, Unsaved) else str(cell)


def key_of(name: str) -> str:
    """A name without its case, width, accents, spacing and punctuation."""
    return _NOT_A_LETTER.sub("", unicodedata.normalize("NFKD", name).casefold())


def is_error(text: str) -> bool:
    return _ERROR.fullmatch(text) is not None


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


def quoted(text: str) -> str:
    """Users' text inside a message: on one line, and not too long."""
    shown = "".join(letter if letter.isprintable() else " " for letter in text[:60])
    return f'"{shown}{"..." if len(text) > 60 else ""}"'
