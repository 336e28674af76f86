"""This machine as the cluster. The scheduler works straight in the run folder."""

import sys
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from mltasks.engine import supervisor
from mltasks.engine.connection import EMBEDDED_NODE
from mltasks.engine.entries import Notice
from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job
from mltasks.engine.journal import Journal
from rayrig.sweeps.afar import Revivals
from rayrig.sweeps.environment import python_with_tensorflow
from rayrig.sweeps.lock import is_followed
from rayrig.sweeps.outputs import write_outputs
from rayrig.tracing import local_monitors

_POLL_SECONDS = 0.1


class Embedded:
    def __init__(self, folder: SweepFolder) -> None:
        self._folder = folder

    def adapt(self, job: Job) -> Job:
        builtin = job.plan.trainer.kind == "builtin"
        return replace(job, python=python_with_tensorflow()) if builtin else job

    def start(self, job: Job, journal: Journal) -> None:
        supervisor.spawn(
            self._folder, [sys.executable, "-P", "-m", __name__, str(self._folder.root)]
        )

    def follow(self, job: Job, journal: Journal, on_news: Callable[[], None]) -> None:
        revivals = Revivals()
        while (alive := supervisor.is_supervised(self._folder)) or journal.pulse().ending is None:
            if not alive:
                revivals.note(journal, log=str(self._folder.scheduler_log))
                self.start(job, journal)
            on_news()
            time.sleep(_POLL_SECONDS)
        on_news()

    def fetch(self, job: Job, journal: Journal) -> None:
        pass

    def is_running(self, job: Job) -> bool:
        return supervisor.is_supervised(self._folder)

    def stop(self, job: Job) -> None:
        self._folder.stop_request.touch()

    def collect_traces(self, job: Job, until: float | None) -> None:
        pass

    def release(self, job: Job) -> None:
        pass


def _keep(folder: SweepFolder) -> None:
    """The detached process: the scheduler, with this machine's monitors around it."""
    supervisor.inherited_lock()
    with Journal(folder) as journal:
        with local_monitors(folder.root, EMBEDDED_NODE) as notices:
            journal.write(*(Notice(time.time(), message) for message in notices))
            told = len(notices)
            supervisor.supervise(folder, "embedded")
        journal.write(*(Notice(time.time(), message) for message in notices[told:]))
    if not is_followed(folder):
        write_outputs(folder)


if __name__ == "__main__":
    _keep(SweepFolder(Path(sys.argv[1])))
