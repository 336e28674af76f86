"""A sweep as a job of someone else's Ray: `python -m mltasks.engine.hosted ACTION FOLDER`.

The supervisor stays in the foreground, so that it ends with the job that Ray lists.
"""

import sys
import time
from pathlib import Path

from mltasks.engine import feed, supervisor
from mltasks.engine.__main__ import fetch
from mltasks.engine.folder import SweepFolder
from mltasks.engine.journal import Journal

_START_SECONDS = 20


def host(folder: SweepFolder) -> None:
    sys.exit(supervisor.attend(folder).wait())


def follow(folder: SweepFolder, after: str) -> None:
    """The job that hosts the supervisor may be a little behind this one."""
    deadline = time.monotonic() + _START_SECONDS
    with Journal(folder) as journal:
        while not (
            supervisor.is_supervised(folder)
            or journal.pulse().ending
            or time.monotonic() > deadline
        ):
            time.sleep(0.1)
    feed.send(folder, int(after), sys.stdout.buffer, follow=True)


if __name__ == "__main__":
    action, path, *arguments = sys.argv[1:]
    chosen = next(function for function in (host, follow, fetch) if function.__name__ == action)
    chosen(SweepFolder(Path(path)), *arguments)
