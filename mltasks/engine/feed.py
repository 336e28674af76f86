"""Mirrors the head's journal and trial files into the run folder, over any byte stream."""

import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from typing import IO

import msgspec

from mltasks.engine.entries import Row, from_row
from mltasks.engine.folder import SweepFolder
from mltasks.engine.journal import Journal
from mltasks.engine.keeper import is_kept
from mltasks.engine.transfer import Piece, folder_pieces, store, sync_folder
from mltasks.record import Attempt

_ROWS_AT_ONCE = 500
_BYTES_AT_ONCE = 1 << 20
_POLL_SECONDS = 0.2
_LENGTH_BYTES = 8


class _Begin(msgspec.Struct, tag=True):
    """The pieces that follow replace this trial's files."""

    trial: str


class _File(msgspec.Struct, tag=True):
    piece: Piece


class _Rows(msgspec.Struct, tag=True):
    """Sent after the files that they speak of, and sent empty as a heartbeat."""

    rows: list[Row]
    last: bool


_Frame = _Begin | _File | _Rows


def send(folder: SweepFolder, after: int, stream: IO[bytes], *, follow: bool) -> None:
    """Write the rows after a given one: those there are now, or all until the keeper has gone."""
    _write(_frames(folder, after, follow), stream)


def relay(folder: SweepFolder, batches: Iterable[list[Row]], stream: IO[bytes]) -> None:
    """As `send`, for rows that are read from something other than the folder's journal."""
    for rows in batches:
        _write(_rows_with_files(folder, rows) if rows else [_Rows([], last=False)], stream)
    _write([_Rows([], last=True)], stream)


def receive(
    stream: IO[bytes], folder: SweepFolder, journal: Journal, on_rows: Callable[[], None]
) -> bool:
    """Store what `send` wrote. False if the stream broke off; what had come whole is kept."""
    decoder = msgspec.msgpack.Decoder(_Frame)
    touched = set()
    while len(header := stream.read(_LENGTH_BYTES)) == _LENGTH_BYTES:
        length = int.from_bytes(header)
        if len(data := stream.read(length)) < length:
            break
        match decoder.decode(data):
            case _Begin(trial) if trial.isalnum():
                shutil.rmtree(folder.trial(trial), ignore_errors=True)
            case _File(piece):
                store(folder.root / "trials", piece)
                if piece.data:
                    touched.add((folder.root / "trials" / piece.path).parent)
            case _Rows(rows, last):
                while touched:
                    sync_folder(touched.pop())
                journal.write_rows(rows)
                on_rows()
                if last:
                    return True
    return False


def _write(frames: Iterable[_Frame], stream: IO[bytes]) -> None:
    for frame in frames:
        data = msgspec.msgpack.encode(frame)
        stream.write(len(data).to_bytes(_LENGTH_BYTES) + data)
        if isinstance(frame, _Rows):
            stream.flush()


def _frames(folder: SweepFolder, after: int, follow: bool) -> Iterator[_Frame]:
    with Journal(folder) as journal:
        while True:
            more_to_come = follow and is_kept(folder)  # Asked first, so that no row is missed.
            rows = journal.rows_after(after, _ROWS_AT_ONCE)
            yield from _rows_with_files(folder, rows)
            caught_up = len(rows) < _ROWS_AT_ONCE
            yield _Rows([], last=caught_up and not more_to_come)
            if caught_up and not more_to_come:
                return
            after = (rows[-1].seq or after) if rows else after
            if caught_up:
                time.sleep(_POLL_SECONDS)


def _rows_with_files(folder: SweepFolder, rows: list[Row]) -> Iterator[_Frame]:
    """Rows follow their files closely, so that a stream which breaks off has not been in vain."""
    unsent: list[Row] = []
    size = 0
    for row in rows:
        entry = from_row(row)
        if isinstance(entry, Attempt) and entry.ending not in (None, "lost"):
            yield _Begin(entry.trial)
            for piece in folder_pieces(folder.trial(entry.trial), entry.trial):
                size += len(piece.data)
                yield _File(piece)
        unsent.append(row)
        if size >= _BYTES_AT_ONCE or row is rows[-1]:
            yield _Rows(unsent, last=False)
            unsent, size = [], 0
