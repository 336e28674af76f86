"""Reads one attempt's log as plain lines: its tail while it runs, and then on in the whole log."""

from collections import deque
from collections.abc import Iterator

from mltasks.engine import live
from mltasks.engine.folder import SweepFolder
from mltasks.engine.worker.runner.output_lines import LineSplitter
from mltasks.record import Attempt
from rayrig_common.messages import without_controls

_BLOCK_BYTES = 1 << 16
_MARK_BYTES = 256
_NEAR_BYTES = 4 << 20  # More than a tail holds.


class LogReader:
    def __init__(self, folder: SweepFolder, attempt: Attempt) -> None:
        self._folder, self.attempt = folder, attempt
        self._position, self._splitter = 0, LineSplitter()
        self._mark = b""  # The last bytes that were read.

    def update(self, attempt: Attempt) -> None:
        """Take in the attempt's new state."""
        was_live, self.attempt = live.is_live(self.attempt), attempt
        if was_live and not live.is_live(attempt) and self._mark:
            self._find_mark()

    def last_lines(self, count: int) -> list[str]:
        """Skip all but so many of the lines that there are."""
        length, size = live.log_length(self._folder, self.attempt), _BLOCK_BYTES
        while True:
            self._seek(max(0, length - size))
            lines = deque((line for batch in self.lines() for line in batch), count + 1)
            if len(lines) > count:  # The first may have been cut.
                return list(lines)[1:]
            if size >= length:
                return list(lines)
            size *= 4

    def lines(self) -> Iterator[list[str]]:
        """The new ones, in batches. Once the attempt has ended, so has its last line."""
        while True:
            start, data = live.read_log(self._folder, self.attempt, self._position, _BLOCK_BYTES)
            if not data:
                break
            if skipped := start - self._position:
                self._seek(start)
                yield _plain([live.skip_line(skipped)])
            self._position, self._mark = start + len(data), (self._mark + data)[-_MARK_BYTES:]
            yield _plain(self._splitter.add(data))
        if self.attempt.ending and (last := self.unended()):
            self._splitter = LineSplitter()
            yield [last]

    def unended(self) -> str:
        """The line after those, as it stands now."""
        rest = self._splitter.followed_by(live.unended_line(self._folder, self.attempt))
        return _plain([rest])[0] if rest else ""

    def _seek(self, position: int) -> None:
        self._position, self._mark, self._splitter = position, b"", LineSplitter()

    def _find_mark(self) -> None:
        """The positions differ if a secret was in what the tail left out, or the tail was kept."""
        near = min(self._position, live.log_length(self._folder, self.attempt))
        start = max(0, near - _NEAR_BYTES)
        _, data = live.read_log(self._folder, self.attempt, start, 2 * _NEAR_BYTES)
        if data[: self._position - start].endswith(self._mark):
            self._position = near
        elif (found := data.rfind(self._mark)) >= 0:
            self._position = start + found + len(self._mark)
        else:
            self._seek(start)


def _plain(lines: list[bytes]) -> list[str]:
    text = b"".join(line if line.endswith(b"\n") else line + b"\n" for line in lines)
    return without_controls(text.decode(errors="replace")).split("\n")[:-1]
