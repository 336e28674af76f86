"""The commands that are timed, and how far one has come."""

import sys
from contextlib import suppress
from pathlib import Path

from mltasks.engine.folder import SweepFolder
from mltasks.engine.journal import Journal
from mltasks.record import Attempt
from rayrig_common.errors import InputError

RAYRIG, RAY = (Path(sys.executable).with_name(name) for name in ("rayrig", "ray"))


def latest_attempts(folder: SweepFolder) -> list[Attempt]:
    """None, until the sweep has made its run folder."""
    with suppress(InputError), Journal(folder) as journal:
        return list(journal.latest().values())
    return []
