"""Give a trial the files of its attempt that has ended, in the sweep's folder on the head."""

import shutil
from contextlib import suppress

from mltasks.engine import live
from mltasks.engine.folder import SweepFolder, attempt_name
from mltasks.record import Attempt


def hand_on_checkpoint(folder: SweepFolder, attempt: Attempt, successor: str | None) -> None:
    """Let the next trial of a series go on from here, unless it has got further by itself."""
    if successor and attempt.ending == "done" and not folder.checkpoint(successor).exists():
        with suppress(FileNotFoundError):
            folder.checkpoint(attempt.trial).rename(folder.checkpoint(successor))


def store_files(folder: SweepFolder, attempt: Attempt) -> bool:
    """Gives whether any were moved. Those must be on disk before the journal tells of them."""
    incoming, home = folder.incoming / attempt_name(attempt), folder.trial(attempt.trial)
    if attempt.ending == "lost":
        shutil.rmtree(incoming, ignore_errors=True)
        return False
    if home.exists():
        shutil.rmtree(home)
    home.parent.mkdir(parents=True, exist_ok=True)
    has_files = incoming.exists() or folder.live(attempt).exists()
    if incoming.exists():
        (incoming / "log.txt").touch()
        incoming.rename(home)
        live.drop(folder, attempt)
    elif has_files:  # Its node is gone.
        live.keep(folder, attempt, home)
    else:
        home.mkdir()
        (home / "log.txt").touch()
    folder.checkpoint(attempt.trial).unlink(missing_ok=True)
    return has_files
