"""The far side of every backend: `python -m mltasks.engine ACTION FOLDER [ARGUMENT...]`.

A function marked `@action` here can be called on any backend, by `Backend.control` or `.stream`.
"""

import gc
import json
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import msgspec

from mltasks.engine import connection, feed, requests, slurm_job, supervisor
from mltasks.engine.folder import SweepFolder
from mltasks.engine.journal import Journal
from mltasks.engine.notify import process as notifier
from mltasks.engine.notify.fetched import fetching
from mltasks.engine.sweep_queue import SweepQueue
from mltasks.results.labels import Descriptions

_ACTIONS: dict[str, Callable[..., None]] = {}


def action(function: Callable[..., None]) -> Callable[..., None]:
    _ACTIONS[function.__name__] = function
    return function


@action
def schedule(folder: SweepFolder, where: str = "cluster") -> None:
    supervisor.inherited_lock()
    ray = connection.embedded_ray(folder) if where == "embedded" else connection.cluster_ray()
    with ExitStack() as stack:
        try:
            stack.enter_context(ray)
        except ConnectionError as error:
            sys.stderr.write(f"Ray does not answer: {error}\n")
            sys.exit(1 if where == "embedded" else supervisor.NO_CLUSTER)
        from mltasks.engine.ray_pool import RayPool
        from mltasks.engine.scheduler import Scheduler

        pool = RayPool(folder, is_embedded=where == "embedded")
        Scheduler(folder, stack.enter_context(Journal(folder)), pool).run()


@action
def supervise(folder: SweepFolder) -> None:
    """The process that `run` and `run_until` make."""
    supervisor.supervise(folder)
    notifier.wait_for_answer(folder)


@action
def start(folder: SweepFolder) -> None:
    """Have the job running in the background, unless it has ended."""
    if supervisor.has_ended(folder):
        with Journal(folder) as journal:
            notifier.start(journal.job(), folder)  # After a reboot, a reminder may still be due.
    elif supervisor.fork_detached(folder):
        supervisor.supervise(folder)


@action
def run(folder: SweepFolder) -> None:
    """Run the job in the foreground, so that it ends with the Ray job that holds it."""
    sys.exit(supervisor.start_child(folder).wait())


@action
def run_until(folder: SweepFolder, leave_at: str) -> None:
    """As `run`, in a Slurm job that must have saved its work and left by this Unix time."""
    sys.exit(slurm_job.run(folder, float(leave_at)))


@action
def follow(folder: SweepFolder, after: str, summary: str = "") -> None:
    """Send the journal's rows after this one, with their files, as they come."""
    with fetching(folder, int(after), is_once=False):
        feed.send(folder, int(after), sys.stdout.buffer, follow=True, summary=summary)


@action
def fetch(folder: SweepFolder, after: str, *extra: str) -> None:
    """Send those that there are now. The word for the checkpoints, and a summary, may follow."""
    if feed.CHECKPOINTS in extra:
        feed.send_checkpoints(folder, sys.stdout.buffer)
    summary = next((word for word in extra if word != feed.CHECKPOINTS), "")
    with fetching(folder, int(after), is_once=True):
        feed.send(folder, int(after), sys.stdout.buffer, follow=False, summary=summary)


@action
def stop(folder: SweepFolder) -> None:
    folder.stop_request.touch()


@action
def enqueue(folder: SweepFolder, where: str = "last") -> None:
    """Give the job its place now, or the first. Prints as JSON the sweeps that are ahead of it."""
    ahead = None
    if (queue := SweepQueue.of(folder)) and not supervisor.has_ended(folder):
        with Journal(folder) as journal:
            queue.join(job := journal.job(), folder, first=where == "first")
        if supervisor.has_ended(folder):  # Just now, so it may have left before it joined.
            queue.leave(job.id)
        ahead = queue.ahead_of(job.id)
    sys.stdout.write(json.dumps(list(map(str, ahead or ()))) + "\n")


@action
def parts(folder: SweepFolder) -> None:
    """The digests of the parts that the folder has, which a request need not bring."""
    sys.stdout.write(" ".join(file.name for file in folder.parts.glob("*")))


@action
def request(folder: SweepFolder, name: str) -> None:
    """Take a request and its files from standard input. Prints its outcome as JSON."""
    with Journal(folder) as journal:
        requests.unpack(sys.stdin.buffer, journal)
        outcome = requests.wait_for_outcome(journal, name)
    sys.stdout.buffer.write(msgspec.json.encode(outcome) + b"\n")


@action
def status(folder: SweepFolder) -> None:
    """One line of JSON, if the job is running. On a shared disk, if it has not ended."""
    if supervisor.is_supervised(folder) or (folder.is_shared and not supervisor.has_ended(folder)):
        with Journal(folder) as journal:
            job, latest, job_state = journal.job(), journal.latest(), journal.job_state()
        ahead = queue.ahead_of(job.id) if (queue := SweepQueue.of(folder)) else None
        done = len({trial.id for trial in job.plan.trials}) - len(job.missing(latest))
        gridless = {step.name for step in job.plan.steps if step.grid is None}
        names = {
            trial.id: {"step": trial.step, "row": None if trial.step in gridless else trial.row}
            for trial in reversed(job.plan.trials)
        }
        attempts = [attempt for attempt in latest.values() if attempt.trial in names]
        labels = Descriptions.of(job.plan)
        summary = {
            "id": job.id,
            "folder": job.home,
            "owner": job.owner,
            "owner_id": job.owner_id,
            "position": None if ahead is None else len(ahead) + 1,
            "is_waiting": job_state.waits_for is not None,
            "is_stuck": bool(queue) and ahead is None and job_state.ending is None,
            "done": done,
            "total": done + job.wanted(latest),
            "failed": sum(each.ending == "failed" and job.is_result(each) for each in attempts),
            "running": [
                {
                    **names[each.trial],
                    "label": labels.of_trial(each.trial),
                    "node": each.node,
                    "seconds": time.time() - each.started,
                }
                for each in attempts
                if each.ending is None
            ],
        }
        sys.stdout.write(json.dumps(summary) + "\n")


if __name__ == "__main__":
    name, path, *arguments = sys.argv[1:]
    _ACTIONS[name](SweepFolder(Path(path).absolute()), *arguments)
    gc.freeze()  # Or the exit collects every module's objects, while the launcher waits.
