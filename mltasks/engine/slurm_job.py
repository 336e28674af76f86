"""A sweep within one Slurm job: run until the time is nearly up, then leave it to the next job.

The sweep's folder is on a shared disk, where SQLite's locks cannot be trusted. So the job works on
a copy of the journal on its own node, and replaces the shared one whole when it has changed. The
next job starts from that file, and the login node sends its rows to the run folder.
"""

import os
import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from mltasks.engine import supervisor
from mltasks.engine.entries import KIND_OF, JobState, Notice
from mltasks.engine.folder import SweepFolder
from mltasks.engine.journal import Journal
from mltasks.engine.notify import process as notifier
from mltasks.record import Attempt
from rayrig_common.files import atomic_write

_POLL_SECONDS = 0.2
_BYTES_PER_SECOND = 2 << 20  # The most that copies of the journal may load the shared disk with.
_STATE_SECONDS = 30  # Between two copies whose only news is the time left.

_HANDED_OVER = "The job's time is nearly up. The sweep goes on in the next job."
_TOO_SHORT = "The job's time ran out before a trial could start. Ask for more time."


def run(shared: SweepFolder, leave_at: float) -> int:
    """Gives the exit status, which is EX_TEMPFAIL if another job is needed."""
    with tempfile.TemporaryDirectory(dir=os.environ.get("RAYRIG_PREFIX")) as scratch:
        folder = local_view(shared, Path(scratch))
        with Journal(folder) as journal:
            began, publisher = time.time(), Publisher(journal, shared)
            journal.abandon_running("its job ended", began)
            process = supervisor.start_child(folder)
            while process.poll() is None and time.time() < leave_at:
                with suppress(OSError):  # A full disk may have room again later.
                    publisher.publish_if_due(time.monotonic())
                time.sleep(_POLL_SECONDS)
            folder.stop_request.touch()
            process.wait()
            goes_on = journal.job_state().ending == "stopped" and _hand_over(journal, shared, began)
            publisher.publish()
            if journal.job_state().ending:
                shared.links.unlink(missing_ok=True)
    return os.EX_TEMPFAIL if goes_on else process.returncode


def local_view(shared: SweepFolder, root: Path) -> SweepFolder:
    """A folder whose journal and locks are its own, and whose lasting files are the shared ones."""
    folder = SweepFolder(root)
    folder.private.mkdir()
    shutil.copyfile(shared.journal, folder.journal)
    shutil.rmtree(shared.incoming, ignore_errors=True)
    parents = (shared.trial("any"), shared.archive("any"), shared.checkpoint("any"))
    folders = (shared.incoming, shared.live_files, shared.requests)
    for lasting in (*folders, *(path.parent for path in parents)):
        lasting.mkdir(parents=True, exist_ok=True)
        (root / lasting.relative_to(shared.root)).symlink_to(lasting)
    folder.scheduler_log.symlink_to(shared.scheduler_log)
    folder.links.symlink_to(shared.links)
    return folder


class Publisher:
    """Copies a job's journal to the shared disk, less often the larger it is."""

    def __init__(self, journal: Journal, shared: SweepFolder) -> None:
        self._journal, self._shared = journal, shared
        self._seq = journal.last_seq()
        self._news_due = self._state_due = 0.0

    def publish_if_due(self, now: float) -> None:
        if now < self._news_due:
            return
        kinds = {row.kind for row in self._journal.rows_after(self._seq)}
        if kinds - {KIND_OF[JobState]} or (kinds and now >= self._state_due):
            self.publish()
            self._news_due = now + self._shared.journal.stat().st_size / _BYTES_PER_SECOND
            self._state_due = now + _STATE_SECONDS

    def publish(self) -> None:
        seq, copy = self._journal.last_seq(), self._journal.folder.private / "copy.sqlite"
        self._journal.copy_to(copy)
        with atomic_write(self._shared.journal, durable=True) as draft:
            shutil.copyfile(copy, draft)
        self._seq = seq


def _hand_over(journal: Journal, shared: SweepFolder, began: float) -> bool:
    """Take back the end that the stop wrote, unless the next job would get no trial done either."""
    if not any(attempt.started >= began for attempt in journal.all(Attempt)):
        journal.write(JobState(ending="broken", problem=_TOO_SHORT))
        _notify_of_end(journal, shared)
        return False
    journal.write(Notice(time.time(), _HANDED_OVER), JobState())
    return True


def _notify_of_end(journal: Journal, shared: SweepFolder) -> None:
    """The supervisor has left, and has dropped its link to the URLs."""
    folder = journal.folder
    with suppress(FileExistsError):
        folder.links.symlink_to(shared.links)
    notifier.finish(journal.job(), folder)
    notifier.wait_for_answer(folder)
