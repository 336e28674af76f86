"""Mirrors a backend's journal, trial files and checkpoints into the run folder, over any stream."""

import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

import msgspec

from mltasks.engine import live
from mltasks.engine.disk import Disk
from mltasks.engine.entries import KIND_OF, JobState, Reply, Row, from_row
from mltasks.engine.folder import SweepFolder
from mltasks.engine.heard import HeardWriter
from mltasks.engine.journal import Journal
from mltasks.engine.live_changes import LiveChanges
from mltasks.engine.requests import place_grids
from mltasks.engine.supervisor import is_supervised
from mltasks.engine.transfer import CHUNK_BYTES, Chunk, batches, file_chunks, folder_chunks, store
from mltasks.record import Attempt
from rayrig_common.files import sync

CHECKPOINTS = "checkpoints"  # After the row's number, this asks a `fetch` for them.

_ROWS_AT_ONCE = 500
_BYTES_AT_ONCE = 1 << 20
_POLL_SECONDS = 0.2
_EAGER_POLL_SECONDS, _EAGER_SECONDS = 0.03, 5  # At first, when someone waits for the first result.
_UNSEEN_SECONDS = 10  # Then the launcher asks the backend again whether the job runs.
_LENGTH_BYTES = 8
_SPOOLED_BYTES = 64 << 20  # After so many, a `follow` that writes to a file ends.
_LOST = '"ending":"lost"'
_LIVE_SHARE = 0.02  # Of the time, for looking at live files, unless that makes them later than
_LIVE_SECONDS = 1  # this.


class JobEndsError(Exception):
    """The next row would end the job, and was not asked for."""


class _Begin(msgspec.Struct, tag=True):
    """The pieces that follow replace this trial's files."""

    trial: str


class _File(msgspec.Struct, tag=True):
    piece: Chunk


class _Checkpoint(msgspec.Struct, tag=True):
    piece: Chunk


class _Rows(msgspec.Struct, tag=True):
    """Sent after the files that they speak of, and sent empty as a heartbeat."""

    rows: list[Row]
    last: bool
    is_disk_full: bool = False  # The sender's. Only a heartbeat tells,
    clock: float | None = None  # as it does this,
    is_current: bool = True  # and whether all that there is has been sent.
    live: list[Chunk] = []  # Not a frame of its own, which an older rayrig would refuse.


_Frame = _Begin | _File | _Checkpoint | _Rows


def send(
    folder: SweepFolder, after: int, stream: IO[bytes], *, follow: bool, summary: str = ""
) -> None:
    """Write the rows after a given one: those there are now, or all while the supervisor lives.

    One that is not seen is waited for a little: it may be starting, or run on another Slurm node.
    `summary` is that of the receiver's live files.

    On a running Ray the stream is a file, which would grow for as long as the job runs, with or
    without a reader. There, following ends early. A reader that is left asks again, for a new file.
    """

    def is_long() -> bool:
        return follow and stream.seekable() and stream.tell() > _SPOOLED_BYTES

    _write(_frames(folder, after, follow, LiveChanges(folder, summary), is_long), stream)


def send_checkpoints(folder: SweepFolder, stream: IO[bytes]) -> None:
    """They go by themselves before a job's last row. This is for a job that died without one."""
    _write(_checkpoints(folder), stream)


def receive(
    stream: IO[bytes],
    folder: SweepFolder,
    journal: Journal,
    on_rows: Callable[[], None],
    on_disk: Callable[[bool], None] = lambda _: None,
    *,
    on_current: Callable[[], None] = lambda: None,
    until_end: bool = False,
) -> bool:
    """Store what `send` wrote. False if the stream broke off; what had come whole is kept.

    `on_disk` is told again and again whether the sender's disk is full, and `on_current` that
    nothing is missing. With `until_end`, the row that ends the job raises JobEndsError instead.
    """
    touched: set[Path] = set()
    heard = HeardWriter(folder)
    for frame in _until_end(_read(stream)) if until_end else _read(stream):
        if not isinstance(frame, _Rows):
            _store_file(frame, folder, touched)
            heard.note(None)
            continue
        if not frame.rows:
            on_disk(frame.is_disk_full)
        while touched:
            sync(touched.pop())
        journal.write_rows(frame.rows)
        if any(row.kind == KIND_OF[Reply] for row in frame.rows):
            place_grids(journal)
        _store_live_files(frame, folder)
        heard.note(frame.clock)
        on_rows()
        if frame.is_current and not frame.rows:
            on_current()
        if frame.last:
            live.tidy(folder)
            return True
    return False


def _store_file(
    frame: _Begin | _File | _Checkpoint, folder: SweepFolder, touched: set[Path]
) -> None:
    """Adds to `touched` the folders that must be synced before the next rows."""
    match frame:
        case _Begin(trial) if trial.isalnum():
            shutil.rmtree(folder.trial(trial), ignore_errors=True)
            folder.checkpoint(trial).unlink(missing_ok=True)
        case _Checkpoint(piece):
            store(folder.checkpoints, piece)
            touched.add(folder.checkpoints)
        case _File(piece):
            store(folder.root / "trials", piece)
            if piece.data:
                touched.add((folder.root / "trials" / piece.path).parent)


def _store_live_files(frame: _Rows, folder: SweepFolder) -> None:
    """And drop those of the attempts whose own files have come."""
    for chunk in frame.live:
        live.store(folder, chunk)
    if frame.rows and folder.live_files.exists():
        for entry in (from_row(row) for row in frame.rows if row.kind == KIND_OF[Attempt]):
            if isinstance(entry, Attempt) and not live.is_live(entry):
                live.drop(folder, entry)


def _until_end(frames: Iterator[_Frame]) -> Iterator[_Frame]:
    for frame in frames:
        rows = frame.rows if isinstance(frame, _Rows) else ()
        states = (from_row(row) for row in rows if row.kind == KIND_OF[JobState])
        if any(isinstance(state, JobState) and state.ending for state in states):
            # The last frame comes once the scheduler has tidied up.
            next((each for each in frames if isinstance(each, _Rows) and each.last), None)
            raise JobEndsError
        yield frame


def _read(stream: IO[bytes]) -> Iterator[_Frame]:
    decoder = msgspec.msgpack.Decoder(_Frame)
    while len(header := stream.read(_LENGTH_BYTES)) == _LENGTH_BYTES:
        length = int.from_bytes(header)
        if len(data := stream.read(length)) < length:
            return
        yield decoder.decode(data)


def _write(frames: Iterable[_Frame], stream: IO[bytes]) -> None:
    for frame in frames:
        data = msgspec.msgpack.encode(frame)
        stream.write(len(data).to_bytes(_LENGTH_BYTES) + data)
        if isinstance(frame, _Rows):
            stream.flush()


def _frames(
    folder: SweepFolder, after: int, follow: bool, changes: LiveChanges, is_long: Callable[[], bool]
) -> Iterator[_Frame]:
    began = time.monotonic()
    disk, wait_until = Disk(folder.private), began + _UNSEEN_SECONDS * follow
    look_at = began
    with Journal(folder) as journal:
        while True:
            # Asked before the rows are read, so that none is missed.
            if more_to_come := follow and is_supervised(folder):
                wait_until = 0
            elif time.monotonic() < wait_until:
                more_to_come = journal.job_state().ending is None
            rows = journal.rows_after(after, _ROWS_AT_ONCE)
            caught_up = len(rows) < _ROWS_AT_ONCE
            last = caught_up and not more_to_come
            if last or any(_LOST in row.body for row in rows):  # Its last words come first.
                for batch in batches(changes.all()):
                    yield _Rows([], False, disk.is_full(), is_current=False, live=batch)
            yield from _rows_with_files(folder, rows)
            last = last or (is_long() and journal.job_state().ending is None)
            chunks: list[Chunk] = []
            if caught_up and not last and (now := time.monotonic()) >= look_at:
                chunks = next(batches(changes), [])  # One batch, so that rows do not wait for long.
                look_at = now + min(_LIVE_SECONDS, (time.monotonic() - now) / _LIVE_SHARE)
            if chunks and wait_until:  # Its trials are seen, though the supervisor is not.
                wait_until = time.monotonic() + _UNSEEN_SECONDS
            is_current = caught_up and _is_all(chunks)
            yield _Rows([], last, disk.is_full(), time.time(), is_current, chunks)
            if last:
                return
            after = (rows[-1].seq or after) if rows else after
            if caught_up:
                is_early = time.monotonic() < began + _EAGER_SECONDS
                time.sleep(_EAGER_POLL_SECONDS if is_early else _POLL_SECONDS)


def _is_all(batch: list[Chunk]) -> bool:
    return sum(len(each.data) for each in batch) < CHUNK_BYTES and all(each.last for each in batch)


def _rows_with_files(folder: SweepFolder, rows: list[Row]) -> Iterator[_Frame]:
    """Rows follow their files closely, so that a stream which breaks off has not been in vain."""
    unsent: list[Row] = []
    size = 0
    for row in rows:
        entry = from_row(row)
        if isinstance(entry, Attempt) and not live.is_live(entry):
            yield _Begin(entry.trial)
            for piece in folder_chunks(folder.trial(entry.trial), entry.trial):
                size += len(piece.data)
                yield _File(piece)
        elif isinstance(entry, JobState) and entry.ending:
            yield from _checkpoints(folder)
        unsent.append(row)
        if size >= _BYTES_AT_ONCE or row is rows[-1]:
            yield _Rows(unsent, last=False)
            unsent, size = [], 0


def _checkpoints(folder: SweepFolder) -> Iterator[_Frame]:
    for file in folder.checkpoints.glob("[!.]*"):  # Those with a dot are still being written.
        with suppress(FileNotFoundError):
            yield from map(_Checkpoint, file_chunks(file, file.name))
