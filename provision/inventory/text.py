"""A file's text, however an editor or a browser saved it."""

import codecs
import re
from pathlib import Path

from rayrig_common.errors import InputError

LARGEST = 16 << 20
# What pasting from a web page or a word processor puts in place of plain characters.
_PLAIN = str.maketrans(
    dict.fromkeys("\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}", " ")
    | dict.fromkeys("\N{ZERO WIDTH SPACE}\N{ZERO WIDTH NO-BREAK SPACE}\x1a", "")
)
# A terminal's colours, and Markdown's fences.
_WRAPPING = re.compile(r"\x1b\[[\d;]*m|^```\w* *$", re.MULTILINE)


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(LARGEST + 1)
    except FileNotFoundError:
        raise InputError(f"{path}: no such file. Check the path.") from None
    except OSError as error:
        raise InputError(f"{path}: cannot read it: {error.strerror}.") from None
    if data.startswith(b"PK\x03\x04"):
        raise InputError(f"{path} is an archive or a workbook. Give a text file: unzip an export.")
    text = _decode(data)
    if "\0" in text or len(data) > LARGEST:
        raise InputError(f"{path} is not a node list: it is binary, or far too large.")
    return _WRAPPING.sub("", re.sub(r"\r+\n?", "\n", text.translate(_PLAIN)))


def _decode(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", errors="replace")
    for encoding, high_bytes in (("utf-16-le", data[1:8:2]), ("utf-16-be", data[0:8:2])):
        if high_bytes == bytes(4):
            return data.decode(encoding, errors="replace")
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode("cp1252", errors="replace")
