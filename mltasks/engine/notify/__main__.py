"""The notifier's process: `python -m mltasks.engine.notify FOLDER`."""

import os
import sys
from pathlib import Path

from mltasks.engine import ENGINE_PACKAGES
from mltasks.engine.folder import SweepFolder
from mltasks.engine.notify import SHIPPED_FOLDER
from mltasks.engine.notify.notifier import notify

if __name__ == "__main__":
    os.nice(10)  # Loading Apprise takes seconds, which the trials may need.
    sys.path.insert(0, str(ENGINE_PACKAGES[0].parent / SHIPPED_FOLDER))
    notify(SweepFolder(Path(sys.argv[1])))
    os._exit(0)  # Not even a service that never answers keeps it.
