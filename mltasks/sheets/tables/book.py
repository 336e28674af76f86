"""Opening a file of any format. Its content decides, since exports often have the wrong suffix."""

import gzip
import io
import zlib
from pathlib import Path

from mltasks.sheets.tables import exact
from mltasks.sheets.tables.delimited import read_delimited
from mltasks.sheets.tables.limits import Limits
from mltasks.sheets.tables.sheet import Book
from mltasks.sheets.tables.workbook import read_workbook
from rayrig_common.errors import InputError
from rayrig_common.text import missing_file

_GZIP = b"\x1f\x8b"
_PARQUET = b"PAR1"
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_MARKUP = (b"<?xml", b"<html", b"<!doctype", b"<table")


def open_book(path: Path, limits: Limits, separator: str | None = None) -> Book:
    """`separator` is for text, whose separator is otherwise found from its first lines."""
    try:
        limits.check_size(path, path.stat().st_size)
        if not path.is_file():
            raise InputError(f"{path}: this is a folder or a pipe. Name a file.")
        content = path.read_bytes()
        if content.startswith(_GZIP):
            content = _unpacked(path, content, limits)
    except FileNotFoundError:
        raise missing_file(path) from None
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(f"{path}: the gzip file is damaged or cut short. Copy it again.") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from None
    return _read(path, content, limits, separator)


def _read(path: Path, content: bytes, limits: Limits, separator: str | None) -> Book:
    if not content:
        raise InputError(f"{path}: the file is empty. Save or export it again.")
    if content.startswith(_WORKBOOKS):
        return read_workbook(path, content, limits)
    if content.startswith(exact.START):
        return Book.of(exact.read_exact(path, content))
    if content.startswith(_PARQUET):
        from mltasks.sheets.tables.parquet import read_parquet  # Most grids need no pyarrow.

        return Book.of(read_parquet(path, content, limits))
    if content[:16].lstrip().lower().startswith(_MARKUP):
        raise InputError(f"{path}: this is HTML or XML, not a table. Save it as xlsx or csv.")
    return Book.of(read_delimited(path, content, limits, separator))


def _unpacked(path: Path, packed: bytes, limits: Limits) -> bytes:
    with gzip.open(io.BytesIO(packed)) as file:
        while file.read(2**20):
            limits.check_size(path, file.tell())
    return gzip.decompress(packed)
