"""A program's output as lines, in which a progress bar is kept as its last state."""

from __future__ import annotations

import os
import stat
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

DRAFT_END = b"\r\n"  # Of a line that will be replaced. No other that `Log` writes has a \r.

_LONGEST_LINE = 1 << 20
_REDRAW_SECONDS = 0.5
_LINE_UP_AND_DOWN = b"\x1b[A\n"  # Between two states of a nested tqdm bar.


class LineSplitter:
    """Splits one stream, which comes in chunks."""

    def __init__(self) -> None:
        self._rest = b""

    def add(self, chunk: bytes) -> list[bytes]:
        """The lines that the chunk ends, each with its line end. A huge one comes in parts."""
        *ended, rest = (self._rest + chunk).replace(_LINE_UP_AND_DOWN, b"\r").split(b"\n")
        lines = [_last_state(line) + b"\n" for line in ended]
        before, mark, rest = rest.rpartition(b"\r")
        self._rest = _last_state(before) + mark + rest
        if len(self._rest) > _LONGEST_LINE:
            lines.append(self.unended)
            self._rest = b""
        return lines

    @property
    def unended(self) -> bytes:
        return self.followed_by(b"")

    def followed_by(self, more: bytes) -> bytes:
        """The unended line as it would be with more of it."""
        return _last_state(self._rest + more)


def _last_state(line: bytes) -> bytes:
    if b"\r" not in line:
        return line
    states = (state.strip(b"\b") for state in reversed(line.split(b"\r")))
    return next((state for state in states if state.strip()), b"")


class Log:
    """Takes a program's standard output (1) and error (2) to ours, and hands on each line.

    A file gets whole lines. Those not yet ended stand last in it, and are replaced as they change,
    so that a trial that is killed leaves them too. A terminal gets the output as it comes.
    """

    def __init__(self, on_line: Callable[[bytes], None]) -> None:
        self._on_line = on_line
        self._streams = {1: LineSplitter(), 2: LineSplitter()}
        self._is_file = stat.S_ISREG(os.fstat(1).st_mode)
        self._draft, self._draft_end, self._drawn = b"", 0, 0.0

    def add(self, stream: int, chunk: bytes) -> None:
        lines = self._streams[stream].add(chunk)
        if not self._is_file:
            _write(stream, chunk)
        elif lines:
            self._replace_draft(b"".join(lines))
        for line in lines:
            self._on_line(line)

    def show_unended(self) -> None:
        if self._is_file and time.monotonic() > self._drawn + _REDRAW_SECONDS:
            draft = b"".join(line + DRAFT_END for line in self._unended())
            if draft != self._draft:
                self._replace_draft(draft)
                self._draft, self._draft_end = draft, os.fstat(1).st_size
            self._drawn = time.monotonic()

    def close(self) -> list[bytes]:
        """Gives the lines that the program never ended."""
        lines = self._unended()
        if self._is_file:
            self._replace_draft(b"".join(line + b"\n" for line in lines))
        elif lines:
            _write(1, b"\n")
        return lines

    def _unended(self) -> list[bytes]:
        return [line for stream in (2, 1) if (line := self._streams[stream].unended)]

    def _replace_draft(self, text: bytes) -> None:
        if self._draft and os.fstat(1).st_size == self._draft_end:  # Or another has written since.
            os.ftruncate(1, self._draft_end - len(self._draft))
            os.lseek(1, 0, os.SEEK_END)
        self._draft = b""
        _write(1, text)


def keep_drafts(log: Path) -> None:
    """Make ordinary lines of those that a killed program's `Log` had yet to replace."""
    with suppress(OSError), log.open("r+b") as file:
        longest = 2 * (_LONGEST_LINE + len(DRAFT_END))
        start = file.seek(max(0, file.seek(0, os.SEEK_END) - longest))
        if (tail := file.read()).endswith(DRAFT_END):
            file.seek(start)
            file.write(tail.replace(DRAFT_END, b"\n"))
            file.truncate()


def _write(descriptor: int, data: bytes) -> None:
    while data:
        data = data[os.write(descriptor, data) :]
