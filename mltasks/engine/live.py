"""The files of an attempt that has not delivered its own: curve, TensorBoard's and the log's tail.

They grow in `SweepFolder.live`, first on the head and then in the run folder. The tail lies in
parts, each named by its position in the whole log, so that no file is ever cut at its start.
"""

import csv
import os
import shutil
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from mltasks.engine.folder import SweepFolder
from mltasks.engine.transfer import Chunk, append
from mltasks.record import Attempt

CURVE = "curve.csv"
UNENDED = "log-unended.txt"  # The line after the tail, such as a progress bar.

_PARTS = f"log-{'[0-9]' * 13}.txt"
_KEPT_PARTS = 2
_ROW_BYTES = 1 << 16


def part_name(position: int) -> str:
    return f"log-{position:013}.txt"


def skip_line(count: int) -> bytes:
    """Stands for the bytes of a log that are not in its tail."""
    return f"rayrig: {count:,} bytes of output are left out here.\n".encode()


def store(folder: SweepFolder, chunk: Chunk) -> bool:
    """False if the file lacks what comes before the chunk."""
    file = folder.live_files / chunk.path
    if not file.match(_PARTS):
        return append(folder.live_files, chunk)
    # After a power cut, the head may have less of a part than the run folder has.
    is_stored = append(folder.live_files, replace(chunk, last=False))
    if not chunk.offset:
        for _, part in _parts(file.parent)[:-_KEPT_PARTS]:
            part.unlink(missing_ok=True)
    return is_stored


def keep(folder: SweepFolder, attempt: Attempt, target: Path) -> None:
    """Make a trial's folder of them, for an attempt that has ended and will send no others."""
    live = folder.live(attempt)
    (live / "log.txt").write_bytes(_tail(live))
    for file in (live / UNENDED, *live.glob(_PARTS)):
        file.unlink(missing_ok=True)
    live.rename(target)


def drop(folder: SweepFolder, attempt: Attempt) -> None:
    shutil.rmtree(folder.live(attempt), ignore_errors=True)


def tidy(folder: SweepFolder) -> None:
    """Leave no empty folder, once nothing writes there."""
    with suppress(OSError):
        folder.live_files.rmdir()


def is_live(attempt: Attempt) -> bool:
    """Whether it has only live files: it runs, or was lost."""
    return attempt.ending in (None, "lost")


def files_of(folder: SweepFolder, attempt: Attempt) -> Path:
    return folder.live(attempt) if is_live(attempt) else folder.trial(attempt.trial)


def read_log(folder: SweepFolder, attempt: Attempt, position: int, size: int) -> tuple[int, bytes]:
    """The next bytes that there are from a position on, and where they begin."""
    files = files_of(folder, attempt)
    for start, part in _parts(files) if is_live(attempt) else [(0, files / "log.txt")]:
        if data := _read(part, max(0, position - start), size):
            return max(start, position), data
    return position, b""


def log_length(folder: SweepFolder, attempt: Attempt) -> int:
    """The position at which `read_log` ends."""
    files = files_of(folder, attempt)
    for start, part in _parts(files)[-1:] if is_live(attempt) else [(0, files / "log.txt")]:
        with suppress(FileNotFoundError):
            return start + part.stat().st_size
    return 0


def unended_line(folder: SweepFolder, attempt: Attempt) -> bytes:
    return _read(folder.live(attempt) / UNENDED) if is_live(attempt) else b""


def log_tail(folder: SweepFolder, attempt: Attempt, size: int) -> bytes:
    """The last bytes of any attempt's log, as far as it has come."""
    if is_live(attempt):
        return _tail(folder.live(attempt))[-size:]
    return read_log(folder, attempt, max(0, log_length(folder, attempt) - size), size)[1]


def last_point(folder: SweepFolder, attempt: Attempt) -> dict[str, float]:
    """The numbers in the last row of its curve."""
    try:
        with (files_of(folder, attempt) / CURVE).open("rb") as file:
            header = file.readline(_ROW_BYTES)
            file.seek(max(len(header), os.fstat(file.fileno()).st_size - _ROW_BYTES))
            last = file.read().rpartition(b"\n")[0].rpartition(b"\n")[2]
        names, cells = csv.reader(line.decode("utf-8-sig", "replace") for line in (header, last))
    except (OSError, ValueError, csv.Error):
        return {}
    point = {}
    for name, cell in zip(names, cells, strict=False):
        with suppress(ValueError):
            point[name] = float(cell)
    return point


def _parts(live: Path) -> list[tuple[int, Path]]:
    """With their positions, in order."""
    with suppress(FileNotFoundError):
        return sorted((int(part.stem.removeprefix("log-")), part) for part in live.glob(_PARTS))
    return []


def _tail(live: Path) -> bytes:
    pieces, position = [], 0
    for start, part in _parts(live):
        data = _read(part)
        pieces += [skip_line(start - position), data] if start > position else [data]
        position = start + len(data)
    return b"".join([*pieces, _read(live / UNENDED)])


def _read(file: Path, offset: int = 0, size: int = -1) -> bytes:
    with suppress(FileNotFoundError), file.open("rb") as opened:
        opened.seek(offset)
        return opened.read(size)
    return b""
