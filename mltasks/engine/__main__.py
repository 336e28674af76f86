"""What the launcher runs on the head: `python -m mltasks.engine ACTION FOLDER`."""

import json
import sys
import time
from contextlib import ExitStack
from pathlib import Path

from mltasks.engine import connection, feed, supervisor
from mltasks.engine.folder import SweepFolder
from mltasks.engine.journal import Journal


def schedule(folder: SweepFolder, where: str = "cluster") -> None:
    supervisor.inherited_lock()
    ray = connection.embedded_ray(folder) if where == "embedded" else connection.cluster_ray()
    with ExitStack() as stack:
        try:
            stack.enter_context(ray)
        except ConnectionError as error:
            sys.stderr.write(f"Ray does not answer: {error}\n")
            sys.exit(1 if where == "embedded" else supervisor.NO_CLUSTER)
        from mltasks.engine.scheduler import Scheduler

        Scheduler(folder, stack.enter_context(Journal(folder))).run()


def start(folder: SweepFolder) -> None:
    """Have the job running, unless it has ended."""
    with Journal(folder) as journal:
        if journal.pulse().ending is None:
            command = [sys.executable, "-P", "-m", "mltasks.engine", "supervise", str(folder.root)]
            supervisor.spawn(folder, command)


def follow(folder: SweepFolder, after: str) -> None:
    start(folder)
    feed.send(folder, int(after), sys.stdout.buffer, follow=True)


def fetch(folder: SweepFolder, after: str, extra: str = "") -> None:
    if extra == feed.CHECKPOINTS:
        feed.send_checkpoints(folder, sys.stdout.buffer)
    feed.send(folder, int(after), sys.stdout.buffer, follow=False)


def stop(folder: SweepFolder) -> None:
    folder.stop_request.touch()


def status(folder: SweepFolder) -> None:
    """One line of JSON, if the job is running."""
    if supervisor.is_supervised(folder):
        with Journal(folder) as journal:
            job, latest = journal.job(), journal.latest()
        done = len({trial.id for trial in job.plan.trials}) - len(job.missing(latest))
        gridless = {step.name for step in job.plan.steps if step.grid is None}
        names = {
            trial.id: {"step": trial.step, "row": None if trial.step in gridless else trial.row}
            for trial in reversed(job.plan.trials)
        }
        attempts = [attempt for attempt in latest.values() if attempt.trial in names]
        summary = {
            "folder": job.home,
            "done": done,
            "total": done + job.wanted(latest),
            "failed": sum(each.ending == "failed" and job.is_result(each) for each in attempts),
            "running": [
                {**names[each.trial], "node": each.node, "seconds": time.time() - each.started}
                for each in attempts
                if each.ending is None
            ],
        }
        sys.stdout.write(json.dumps(summary) + "\n")


if __name__ == "__main__":
    action, path, *arguments = sys.argv[1:]
    actions = (schedule, start, supervisor.supervise, follow, fetch, stop, status)
    chosen = next(function for function in actions if function.__name__ == action)
    chosen(SweepFolder(Path(path)), *arguments)
