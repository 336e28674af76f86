"""A sweep outlives its launcher, so a study that was cut off may have left one running."""

import logging
from pathlib import Path

from mltasks.engine.journal import Journal
from mltasks.engine.keeper import wait_until_gone
from rayrig.errors import RayrigError, public_errors
from rayrig.scaling.study import runs_in
from rayrig.sweeps import following

_log = logging.getLogger(__name__)


def end_leftovers(study: Path) -> None:
    """One that has finished by itself is fetched, and counts."""
    for folder in runs_in(study):
        try:
            with public_errors():
                with Journal(folder) as journal:
                    running = journal.pulse().ending is None
                if running:
                    following.stop(folder.root)
        except RayrigError as error:
            _log.warning("The run in %s is given up: %s", folder.root.name, error)
        if folder.scheduler_lock.exists():
            wait_until_gone(folder)
