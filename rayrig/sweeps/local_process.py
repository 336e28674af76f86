"""The detached process of a sweep on this machine: the supervisor, with the monitors around it."""

import gc
import os
import sys
import time
from pathlib import Path

from mltasks.engine import notify, supervisor
from mltasks.engine.connection import EMBEDDED_NODE
from mltasks.engine.entries import Notice
from mltasks.engine.folder import SweepFolder
from mltasks.engine.journal import Journal
from rayrig.sweeps.outputs import write_outputs
from rayrig.sweeps.run_folder import is_followed
from rayrig.tracing import local_monitors


def main(folder: SweepFolder) -> None:
    supervisor.inherited_lock()
    os.environ.pop(notify.VARIABLE, None)  # Ray's workers would inherit it.
    with Journal(folder) as journal:
        with local_monitors(folder.root, EMBEDDED_NODE) as notices:
            journal.write(*(Notice(time.time(), message) for message in notices))
            told = len(notices)
            supervisor.supervise(folder, "embedded")
        journal.write(*(Notice(time.time(), message) for message in notices[told:]))
    if not is_followed(folder):
        write_outputs(folder)


if __name__ == "__main__":
    main(SweepFolder(Path(sys.argv[1])))
    gc.freeze()  # Or the exit collects every module's objects, while the launcher waits.
