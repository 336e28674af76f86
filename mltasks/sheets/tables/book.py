"""Opening a file of any format. Its content decides, since exports often have the wrong suffix."""

import gzip
import zlib
from functools import partial
from pathlib import Path
from typing import IO, cast

from mltasks.sheets.tables.delimited import Opener, read_delimited
from mltasks.sheets.tables.limits import Limits
from mltasks.sheets.tables.sheet import Book
from mltasks.sheets.tables.workbook import read_workbook
from rayrig_common.errors import InputError
from rayrig_common.messages import nearest

_GZIP = b"\x1f\x8b"
_PARQUET = b"PAR1"
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_MARKUP = (b"<?xml", b"<html", b"<!doctype", b"<table")


def open_book(path: Path, limits: Limits) -> Book:
    try:
        limits.check_size(path, path.stat().st_size)
        if not path.is_file():
            raise InputError(f"{path}: this is a folder or a pipe. Name a file.")
        return _open(path, limits)
    except FileNotFoundError:
        raise InputError(f"{path}: no such file.{missing_file_hint(path)}") from None
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(f"{path}: the gzip file is damaged or cut short. Copy it again.") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from None


def missing_file_hint(path: Path) -> str:
    neighbours = (neighbour.name for neighbour in path.parent.glob("*"))
    match = nearest(path.name, neighbours, likeness=0.7)
    return f' Did you mean "{match}"?' if match else ""


def _open(path: Path, limits: Limits) -> Book:
    opener: Opener = partial(_plain, path)
    start = _start(opener)
    if start.startswith(_GZIP):
        opener = partial(_gunzip, path)
        start = _start(opener)
    if not start:
        raise InputError(f"{path}: the file is empty. Save or export it again.")
    if start.startswith(_WORKBOOKS):
        return read_workbook(path, _content(path, opener, limits), limits)
    if start.startswith(_PARQUET):
        from mltasks.sheets.tables.parquet import read_parquet  # Most grids can do without pyarrow.

        return Book.of(read_parquet(path, _content(path, opener, limits), limits))
    if start.lstrip().lower().startswith(_MARKUP):
        raise InputError(f"{path}: this is HTML or XML, not a table. Save it as xlsx or csv.")
    return Book.of(read_delimited(path, opener, limits))


def _plain(path: Path) -> IO[bytes]:
    return path.open("rb")


def _gunzip(path: Path) -> IO[bytes]:
    return cast(IO[bytes], gzip.open(path))


def _start(opener: Opener) -> bytes:
    with opener() as file:
        return file.read(16)


def _content(path: Path, opener: Opener, limits: Limits) -> bytes:
    with opener() as file:
        while file.read(2**20):
            limits.check_size(path, file.tell())
        file.seek(0)
        return file.read()
