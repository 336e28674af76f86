"""End a scheduler that has stopped answering, since its slots would hold their cores for ever."""

import subprocess
import threading
from collections.abc import Sequence

from mltasks.engine.folder import SweepFolder
from mltasks.engine.sweep_queue import SweepQueue

_LOOK_SECONDS = 5
# From when the queue passes it over. It may only be busy, as with the large outputs of a step.
_GRACE_SECONDS, _GRACE_WHEN_STOPPED = 240, 60


def call_scheduler(command: Sequence[str], stdin: int, folder: SweepFolder, job_id: str) -> int:
    """Gives its exit status, or 0 if it was ended for being stuck, which is no crash."""
    over, killed = threading.Event(), threading.Event()

    def watch(queue: SweepQueue) -> None:
        seconds, had_company = 0.0, False
        while not over.wait(_LOOK_SECONDS):
            live = {place.job for place in queue.claims()}
            seconds = 0 if job_id in live else seconds + _LOOK_SECONDS
            is_to_stop = folder.stop_request.exists() and seconds > _GRACE_WHEN_STOPPED
            # After a full disk has silenced all, the pulses return a moment apart.
            is_in_the_way = had_company and live and seconds > _GRACE_SECONDS
            had_company = bool(live)
            if is_to_stop or is_in_the_way:
                killed.set()
                process.kill()

    with subprocess.Popen(command, stdin=stdin) as process:
        if queue := SweepQueue.of(folder):
            threading.Thread(target=watch, args=[queue], daemon=True).start()
        status = process.wait()
    over.set()
    return 0 if killed.is_set() else status
