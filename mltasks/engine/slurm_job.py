"""A sweep in the jobs of a batch system: `python -m mltasks.engine.slurm_job ACTION FOLDER`.

FOLDER is on a shared disk, where SQLite and locks cannot be trusted. So each shift has the journal
on its own node's disk, and publishes every row as a line of a plain file. The next shift starts
from those lines, and the login node sends them home.
"""

import json
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import IO

from mltasks.engine import feed, supervisor
from mltasks.engine.entries import Notice, Pulse, Row, from_row
from mltasks.engine.folder import SweepFolder
from mltasks.engine.journal import Journal
from mltasks.record import Attempt

_POLL_SECONDS = 0.2
_FOLLOW_SECONDS = 10  # Then the launcher looks at the queue again.
_ROWS_AT_ONCE = 500

_HANDED_OVER = "The job's time is nearly up. The sweep goes on in the next job."
_TOO_SHORT = "The job's time ran out before a trial could start. Ask for more time."


def work(shared: SweepFolder, leave_at: str) -> None:
    """Exits with EX_TEMPFAIL if another shift is needed."""
    with tempfile.TemporaryDirectory(dir=os.environ.get("RAYRIG_PREFIX")) as scratch:
        folder = _local_view(shared, Path(scratch))
        with Journal(folder) as journal, _row_file(shared).open("a+b") as file:
            file.seek(0)
            journal.write_rows(_read(file))
            file.truncate()
            began, published = time.time(), journal.last_seq()
            journal.abandon_running("its job ended", began)
            process = supervisor.attend(folder)
            while process.poll() is None and time.time() < float(leave_at):
                published = _publish(journal, published, file)
                time.sleep(_POLL_SECONDS)
            folder.stop_request.touch()
            process.wait()
            if goes_on := journal.pulse().ending == "stopped":
                goes_on = _hand_over(journal, began)
            _publish(journal, published, file)
    sys.exit(os.EX_TEMPFAIL if goes_on else process.returncode)


def follow(shared: SweepFolder, after: str) -> None:
    feed.relay(shared, _news(shared, int(after), _FOLLOW_SECONDS), sys.stdout.buffer)


def fetch(shared: SweepFolder, after: str, extra: str = "") -> None:
    if extra == feed.CHECKPOINTS:
        feed.send_checkpoints(shared, sys.stdout.buffer)
    feed.relay(shared, _news(shared, int(after), 0), sys.stdout.buffer)


def _local_view(shared: SweepFolder, root: Path) -> SweepFolder:
    """A folder whose journal and locks are its own, and whose lasting files are the shared ones."""
    folder = SweepFolder(root)
    folder.private.mkdir()
    shutil.copyfile(shared.journal, folder.journal)
    shutil.rmtree(shared.incoming, ignore_errors=True)
    parents = (shared.trial("any"), shared.archive("any"), shared.checkpoint("any"))
    for lasting in (shared.incoming, *(path.parent for path in parents)):
        lasting.mkdir(parents=True, exist_ok=True)
        (root / lasting.relative_to(shared.root)).symlink_to(lasting)
    folder.scheduler_log.symlink_to(shared.scheduler_log)
    folder.links.symlink_to(shared.links)
    return folder


def _hand_over(journal: Journal, began: float) -> bool:
    """Take back the end that the stop wrote, unless every further shift would be as fruitless."""
    if not any(attempt.started >= began for attempt in journal.all(Attempt)):
        journal.write(Pulse(ending="broken", problem=_TOO_SHORT))
        return False
    journal.write(Notice(time.time(), _HANDED_OVER), Pulse())
    return True


def _row_file(shared: SweepFolder) -> Path:
    return shared.root / "rows.jsonl"


def _publish(journal: Journal, after: int, file: IO[bytes]) -> int:
    for row in journal.rows_after(after):
        file.write(json.dumps(row).encode() + b"\n")
        after = row.seq or after
    file.flush()
    os.fsync(file.fileno())
    return after


def _read(file: IO[bytes]) -> Iterator[Row]:
    """The whole lines from here on. The file is left at the start of one that is not."""
    while line := file.readline():
        if not line.endswith(b"\n") or b"\0" in line:  # NFS shows what is under way as zeros.
            file.seek(-len(line), os.SEEK_CUR)
            return
        yield Row(*json.loads(line))


def _news(shared: SweepFolder, after: int, seconds: float) -> Iterator[list[Row]]:
    """Batches of rows, until the job has ended or so long has passed."""
    deadline, position = time.monotonic() + seconds, 0
    while True:
        with _row_file(shared).open("rb") as file:  # On NFS, only opening shows what is new.
            file.seek(position)
            rows = list(islice((r for r in _read(file) if (r.seq or 0) > after), _ROWS_AT_ONCE))
            position = file.tell()
        yield rows
        if len(rows) < _ROWS_AT_ONCE:
            if any(map(_is_end, rows)) or time.monotonic() >= deadline:
                return
            time.sleep(_POLL_SECONDS)


def _is_end(row: Row) -> bool:
    return isinstance(entry := from_row(row), Pulse) and entry.ending is not None


if __name__ == "__main__":
    action, path, *arguments = sys.argv[1:]
    chosen = next(function for function in (work, follow, fetch) if function.__name__ == action)
    chosen(SweepFolder(Path(path).resolve()), *arguments)
