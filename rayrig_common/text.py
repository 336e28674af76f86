"""The one place where the bytes of a user's file become text."""

import math
import re
from pathlib import Path
from typing import NamedTuple

from rayrig_common.errors import InputError
from rayrig_common.messages import nearest

UTF_8 = "UTF-8"
LARGEST = 16 << 20

# The likeliest first. Latin-1 fits any bytes, so there is always a reading.
_ENCODINGS = {
    "ascii": UTF_8,
    "utf_8": UTF_8,
    "utf_16": "UTF-16",
    "utf_16_le": "UTF-16",
    "utf_16_be": "UTF-16",
    "utf_32": "UTF-32",
    "cp1252": "Windows-1252",
    "latin_1": "Latin-1",
}
# What pasting from a web page or a word processor puts in place of plain characters.
_PLAIN = str.maketrans(
    dict.fromkeys("\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}", " ")
    | dict.fromkeys("\N{ZERO WIDTH SPACE}\N{ZERO WIDTH NO-BREAK SPACE}\x1a", "")
)


class Decoded(NamedTuple):
    text: str  # Without a byte order mark.
    encoding: str  # As editors name it, such as "Windows-1252".


def decode(raw: bytes) -> Decoded:
    """Any bytes give some text: it is for the caller to refuse a binary file."""
    from charset_normalizer import from_bytes

    names = list(_ENCODINGS)
    found = from_bytes(raw, cp_isolation=names, threshold=math.inf, preemptive_behaviour=False)
    # Not `best()`: it ranks for prose, and misreads short tables that have a few accents.
    reading = max(
        (each for match in found for each in (match, *match.submatch)),
        key=lambda each: (each.bom, _ascii_share(str(each)), -names.index(each.encoding)),
    )
    return Decoded(str(reading), _ENCODINGS[reading.encoding])


def read_text(path: Path, kind: str) -> str:
    """A small file that people type, with plain spaces and line ends. `kind` is as "a flow"."""
    try:
        with path.open("rb") as file:
            raw = file.read(LARGEST + 1)
    except FileNotFoundError:
        raise missing_file(path) from None
    except OSError as error:
        raise InputError(f"{path}: cannot read it: {error.strerror}.") from None
    return text_of(raw, path, kind)


def text_of(raw: bytes, path: Path, kind: str) -> str:
    """As `read_text`, for a file that has been read."""
    if raw.startswith(b"PK\x03\x04"):
        raise InputError(f"{path} is an archive or a workbook. Give a text file: unzip an export.")
    if len(raw) > LARGEST or "\0" in (text := decode(raw).text):
        raise InputError(f"{path} is not {kind}: it is binary, or far too large.")
    refuse_fence(path, text)
    return re.sub(r"\r+\n?", "\n", text.translate(_PLAIN))


def refuse_fence(path: Path, text: str) -> None:
    """A parser would take the fence for data, or blame a line that is right."""
    if text[-100:].rstrip().endswith("\n```"):
        raise InputError(f"{path}: the text is in a Markdown fence. Remove the lines with ```.")


def missing_file(path: Path) -> InputError:
    return InputError(f"{path}: no such file.{missing_file_hint(path) or ' Check the path.'}")


def missing_file_hint(path: Path) -> str:
    """A sentence that suggests a neighbour with a similar name, after a space. Or nothing."""
    match = nearest(path.name, (each.name for each in path.parent.glob("*")), likeness=0.7)
    return f' Did you mean "{match}"?' if match else ""


def _ascii_share(text: str) -> float:
    """Null characters count against it: they are what UTF-16 looks like in other encodings."""
    return (len(text.encode("ascii", "ignore")) - 2 * text.count("\0")) / max(len(text), 1)
