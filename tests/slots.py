"""A node's real slots, each in a process of its own, with a folder in the head's place."""

import itertools
import multiprocessing
import os
import textwrap
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path
from queue import Queue

from mltasks.engine.folder import SweepFolder, attempt_name
from mltasks.engine.inbox import Inbox
from mltasks.engine.job import Rules
from mltasks.engine.policy.capacity import Allocation, Assignment, Resources
from mltasks.engine.worker.node_folder import NodeFolder
from mltasks.engine.worker.slot import Slot
from mltasks.engine.worker.slot_config import SlotConfig
from mltasks.plan import Needs, Plan, Source, Trainer, Trial
from mltasks.record import Attempt
from rayrig.sweeps.packing import pack_parts
from rayrig_common.file_cache import FileCache

FUNCTION = Trainer("function", ("train.py", "train"))

_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload(["mltasks.engine.worker.slot"])
_slot = None


def shipped(project, head, cache=None):
    """Put the parts of all that is in a folder into the head's."""
    found = filter(Path.is_file, sorted(project.rglob("*")))
    files = {str(file.relative_to(project)): str(file) for file in found}
    plan = Plan(Source("grid.csv", None, 1), FUNCTION, [], files)
    head.parts.mkdir(parents=True, exist_ok=True)
    return pack_parts(plan, head.parts, cache or FileCache(head.root.with_name("launcher")))


class Node:
    """Ships files, which are text or bytes by name, and runs trials of them."""

    def __init__(
        self, folder, files, *, slots=1, trainer=FUNCTION, python=None, paths=(), env=(), **rules
    ):
        self._head, self._prefix = SweepFolder(folder / "head"), folder / "node"
        project = folder / "project"
        for name, content in files.items():
            (project / name).parent.mkdir(parents=True, exist_ok=True)
            text = isinstance(content, str)
            (project / name).write_bytes(textwrap.dedent(content).encode() if text else content)
            os.utime(project / name, (10**9, 10**9))  # As if it was downloaded as an archive.
        self.node_folder = NodeFolder("job", "node", Inbox(self._head.root, None), (), slots)
        config = SlotConfig(
            self.node_folder,
            trainer,
            Rules(**rules),
            None,
            "packages",
            {},
            python,
            paths,
            variables=dict(env),
        )
        variables = os.environ | {"RAYRIG_PREFIX": str(self._prefix)}
        self._processes = [
            ProcessPoolExecutor(1, _PROCESSES, _start, (variables, config)) for _ in range(slots)
        ]
        self.call(self.node_folder.set_up, shipped(project, self._head))
        self._numbers = itertools.count()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self._processes:
            process.shutdown()

    def call(self, function, *arguments):
        return self._processes[0].submit(function, *arguments).result()

    def run(self, *rows, needs=None):
        """The attempts in the rows' order. Each row takes the next slot that is free."""
        free = Queue()
        for process in self._processes:
            free.put(process)

        def run_one(trial):
            attempt = Attempt(trial.id, 1, "node", 0, 1, started=0)
            process = free.get()
            try:
                work = Assignment(trial, attempt, Allocation(0, 1, trial.needs), Resources(1))
                return process.submit(_run, work).result()
            finally:
                free.put(process)

        trials = [
            Trial(f"t{next(self._numbers)}", 2, params, needs=needs or Needs()) for params in rows
        ]
        with ThreadPoolExecutor(len(self._processes)) as threads:
            return list(threads.map(run_one, trials))

    @property
    def head(self):
        return self._head

    def files_of(self, attempt):
        """What has reached the head, by name."""
        folder = self._head.incoming / attempt_name(attempt)
        files = filter(Path.is_file, folder.rglob("*"))
        return {str(file.relative_to(folder)): file.read_bytes() for file in files}


def _start(variables, config):
    global _slot
    os.environ.clear()  # The fork server has those of the first test that used it.
    os.environ.update(variables)
    _slot = Slot(config)


def _run(assignment):
    return _slot.run(assignment)
