"""What the head knows of how much a launcher has fetched. In doubt, it is not fetched."""

import fcntl
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from mltasks.engine.entries import KIND_OF, from_row
from mltasks.engine.folder import SweepFolder
from mltasks.engine.journal import Journal
from mltasks.record import Attempt


@contextmanager
def fetching(folder: SweepFolder, after: int, *, is_once: bool) -> Iterator[None]:
    """Around the sending of the rows after this one.

    What a long stream has written proves nothing, since the laptop may have been closed.
    """
    if folder.is_shared or not folder.links.exists():  # Then nobody asks.
        yield
        return
    with Journal(folder) as journal:
        last = journal.last_seq()
    with ExitStack() as stack:
        with suppress(OSError):  # A full disk must not keep results from being fetched.
            fcntl.flock(stack.enter_context(_mark(folder).open("a")), fcntl.LOCK_SH)
            _mark(folder).write_text(str(after))
        yield
        if is_once:
            with suppress(OSError):
                _mark(folder).write_text(str(last))


def is_being_fetched(folder: SweepFolder) -> bool:
    with suppress(FileNotFoundError), _mark(folder).open("r+") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def has_unfetched(journal: Journal, since: float) -> bool:
    """Whether a result that came after this time has yet to be fetched."""
    seq = 0
    with suppress(FileNotFoundError, ValueError):
        seq = int(_mark(journal.folder).read_text())
    rows = (row for row in journal.rows_after(seq) if row.kind == KIND_OF[Attempt])
    return any(
        isinstance(each, Attempt) and each.ending != "lost" and (each.finished or 0) >= since
        for each in map(from_row, rows)
    )


def _mark(folder: SweepFolder) -> Path:
    return folder.private / "fetched"
