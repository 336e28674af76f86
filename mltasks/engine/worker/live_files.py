"""Sends the head a running attempt's curve, TensorBoard files and log tail, as they grow."""

import math
import re
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from mltasks.engine import live
from mltasks.engine.folder import attempt_name
from mltasks.engine.transfer import MARK_BYTES, Chunk, GrowingFile, batches
from mltasks.engine.worker.listing import walk
from mltasks.engine.worker.masking import Mask
from mltasks.engine.worker.node_folder import NodeFolder
from mltasks.engine.worker.runner.output_lines import DRAFT_END
from mltasks.record import Attempt

_FIRST_SECONDS = 0.9  # A trial that has ended by then sends nothing.
_PAUSE_SECONDS = 0.4
_WAIT_SECONDS = 1
_SEARCH_SECONDS = 2  # Between two searches for TensorBoard's files,
_SEARCH_SHARE = 0.002  # which may take so much of the time, in a folder of many files.
_MOST_BYTES = 1 << 20  # Of one file at once. Of a log that grows faster, some is left out,
_AFTER_SKIP_BYTES = 64 << 10  # and so much of its end is sent.
_PART_BYTES = 1 << 20
_LINE_BYTES = 64 << 10  # A longer line is sent before it has ended.
_EVENT_BYTES = 32 << 20  # The rest of a TensorBoard file comes when the trial has ended.
_MOST_EVENT_FILES = 50
_DRAFTS = re.compile(rb"(?m)^([^\r\n]*)%b(?:[^\r\n]*%b)?\Z" % (DRAFT_END, DRAFT_END))


class LiveFiles:
    """The work is done in a thread, so a head that is slow or away holds up nothing else."""

    def __init__(
        self, node_folder: NodeFolder, attempt: Attempt, mask: Mask, *, is_command: bool
    ) -> None:
        self._node_folder, self._attempt = node_folder, attempt
        self._mask, self.is_command = mask, is_command
        self._began = time.time()
        self._due = time.monotonic() + _FIRST_SECONDS
        self._search_at = 0.0
        self._thread: threading.Thread | None = None
        self._log: _LogTail | None = None
        self._others: dict[str, _Curve | _Events] = {}

    def send_if_due(self, workdir: Path) -> None:
        if time.monotonic() >= self._due:
            self._due = math.inf
            self._thread = threading.Thread(target=self._send, args=[workdir], daemon=True)
            self._thread.start()

    def wait(self) -> None:
        """Until all has been sent, or it might arrive after the attempt's own files.

        Not for a head that is away: the node must first get to keep the attempt's result.
        """
        if self._thread:
            self._thread.join(_WAIT_SECONDS)

    def send_the_rest(self, workdir: Path) -> None:
        """For an attempt that is lost, and whose last words say why."""
        if not (self._thread and self._thread.is_alive()):
            self._send(workdir)

    def _send(self, workdir: Path) -> None:
        try:
            chunks = batches(self._chunks(workdir))
            is_stored = all(self._node_folder.ask_inbox("append", batch) for batch in chunks)
        except Exception:  # Whatever keeps these from the head, the trial goes on.
            is_stored = False
        if not is_stored and self._log:
            self._log.begin_part()
            self._others, self._search_at = {}, 0
        self._due = time.monotonic() + _PAUSE_SECONDS

    def _chunks(self, workdir: Path) -> Iterator[Chunk]:
        name, output = attempt_name(self._attempt), self._node_folder.output(self._attempt)
        if self._log is None:
            log = self._node_folder.log(self._attempt)
            self._log = _LogTail(log, name, self._mask, has_drafts=self.is_command)
        if not self._others:
            curve = _Curve(output / live.CURVE, f"{name}/{live.CURVE}", self._mask)
            self._others[live.CURVE] = curve
        if (now := time.monotonic()) >= self._search_at:
            for inner, file in self._event_files(output, workdir):
                if inner not in self._others and len(self._others) <= _MOST_EVENT_FILES:
                    self._others[inner] = _Events(file, f"{name}/{inner}", self._mask)
            self._search_at = now + max(_SEARCH_SECONDS, (time.monotonic() - now) / _SEARCH_SHARE)
        yield from self._log.chunks()
        for other in self._others.values():
            yield from other.chunks()

    def _event_files(self, *folders: Path) -> Iterator[tuple[str, Path]]:
        """Not those that were shipped with the project."""
        for folder in folders:
            with suppress(OSError):  # The trial may delete a folder meanwhile.
                for name, entry in walk(folder):
                    is_named_so = "tfevents" in entry.name and name.isprintable()
                    if is_named_so and entry.is_file() and entry.stat().st_mtime > self._began - 1:
                        yield name, Path(entry)


class _LogTail:
    def __init__(self, log: Path, attempt: str, mask: Mask, *, has_drafts: bool) -> None:
        self._file, self._attempt = GrowingFile(log), attempt
        self._mask, self._has_drafts = mask, has_drafts
        self._position = self._part = 0  # In the masked log: its end, and its last part's start.
        self._unended = b""

    def begin_part(self) -> None:
        self._part, self._unended = self._position, b""

    def chunks(self) -> Iterator[Chunk]:
        data = self._read()
        if self._has_drafts and data.endswith(DRAFT_END) and (drafts := _DRAFTS.search(data)):
            data = data[: drafts.end(1)]  # The runner will replace them.
        end = data.rfind(b"\n") + 1
        if len(data) - end > _LINE_BYTES:
            end = max(end, data.rfind(b"\r") + 1) or len(data)
        if end := self._mask.safe_cut(data, end):
            if self._position - self._part > _PART_BYTES:
                self._part = self._position
            text, name = self._mask.data(data[:end]), live.part_name(self._part)
            offset, self._position = self._position - self._part, self._position + len(text)
            self._file.advance(data[:end])
            yield Chunk(f"{self._attempt}/{name}", offset, text, last=True)
        rest = data[end:]
        unended = self._mask.data(rest[: self._mask.safe_cut(rest, len(rest))])[-MARK_BYTES:]
        if unended != self._unended:
            self._unended = unended
            yield Chunk(f"{self._attempt}/{live.UNENDED}", 0, unended, last=True)

    def _read(self) -> bytes:
        file, margin = self._file, 2 * self._mask.longest  # A skip may end within a secret.
        if file.unread() <= _MOST_BYTES + margin:
            return file.read(_MOST_BYTES + margin)
        before = file.offset
        file.skip(file.unread() - _AFTER_SKIP_BYTES - margin)
        data = file.read(_AFTER_SKIP_BYTES + margin)
        start = self._mask.safe_cut(data, data.find(b"\n", margin) + 1 or margin)
        file.advance(data[:start])
        self._part = self._position = self._position + max(0, file.offset - before)
        return data[start:]


class _Curve:
    def __init__(self, curve: Path, name: str, mask: Mask) -> None:
        self._file, self._name, self._mask = GrowingFile(curve), name, mask
        self._sent = 0

    def chunks(self) -> Iterator[Chunk]:
        data = self._file.read(_MOST_BYTES)
        if rows := data[: self._mask.safe_cut(data, data.rfind(b"\n") + 1)]:
            offset = self._sent if self._file.offset else 0  # A new column rewrites the file.
            text = self._mask.data(rows)
            self._file.advance(rows)
            self._sent = offset + len(text)
            yield Chunk(self._name, offset, text, last=True)


class _Events:
    """Masking would break such a file, so it is sent only as far as its first secret."""

    def __init__(self, events: Path, name: str, mask: Mask) -> None:
        self._file, self._name, self._mask = GrowingFile(events), name, mask
        self._has_secret = False

    def chunks(self) -> Iterator[Chunk]:
        if self._has_secret or self._file.offset >= _EVENT_BYTES:
            return
        data = self._file.read(_MOST_BYTES)
        data = data[: self._mask.safe_cut(data, len(data))]
        self._has_secret = self._mask.data(data) != data
        if data and not self._has_secret:
            offset = self._file.offset
            self._file.advance(data)
            yield Chunk(self._name, offset, data, last=True)
