"""Start a runner's process, measure it, and end it with all its children."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import psutil

from mltasks.engine import ENGINE_PACKAGES, notify
from mltasks.engine.policy.capacity import Allocation
from mltasks.engine.ray_private import has_driver
from mltasks.engine.worker import runner
from mltasks.engine.worker.runner.channel import Channel
from mltasks.engine.worker.tempdir import TempDir
from mltasks.plan import Trainer

# Should the slot be killed, this shell's input closes. Arguments: what to kill, and TMPDIR.
# It waits in a subshell, since Ray kills the children of a worker that it ends.
_GUARD = '(read _; kill -9 "$1" 2>/dev/null; rm -rf "$2" "$2".*); exit'
# A forked trial faults in every page that it uses. With these, glibc asks for huge pages, and keeps
# freed memory from the start, up to the thresholds that it would reach in a long-lived process.
# Huge pages also speed up the built-in trainer's steps.
MALLOC_TUNABLES = ":".join(
    f"glibc.malloc.{each}"
    for each in ("hugetlb=1", f"mmap_threshold={32 << 20}", f"trim_threshold={64 << 20}")
)
_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "LOKY_MAX_CPU_COUNT",
    "TF_NUM_INTRAOP_THREADS",
    "TF_NUM_INTEROP_THREADS",
)


def limit_variables(allocation: Allocation, gpus: Sequence[str]) -> dict[str, str]:
    """What keeps libraries within an allocation. They read these once, when imported."""
    sees_all = allocation.needs.alone and allocation.needs.gpus  # It holds none of them itself.
    return {
        **dict.fromkeys(_THREAD_VARIABLES, str(max(1, int(allocation.cpus)))),
        **({} if sees_all else {"CUDA_VISIBLE_DEVICES": ",".join(gpus)}),
        "RAYRIG_MEMORY_BYTES": str(allocation.needs.memory or ""),
        "TF_FORCE_GPU_ALLOW_GROWTH": "true",
    }


class Counters(NamedTuple):
    """A process's CPU time and bytes since its start, with those of its ended children."""

    cpu: float = 0
    read: int = 0
    written: int = 0


def counters_of(process: psutil.Process) -> Counters:
    cpu = sum(process.cpu_times()[:4])
    if not psutil.LINUX:
        return Counters(cpu)
    io = process.io_counters()
    return Counters(cpu, io.read_chars, io.write_chars)


def _descendants(parent: psutil.Process) -> list[psutil.Process]:
    """psutil reads every process of the machine for this, so ask Linux where it tells."""
    with contextlib.suppress(OSError, psutil.Error):
        threads = Path(f"/proc/{parent.pid}/task").iterdir()
        pids = [pid for thread in threads for pid in (thread / "children").read_bytes().split()]
        children = [psutil.Process(int(pid)) for pid in pids]
        return [each for child in children for each in (child, *_descendants(child))]
    return parent.children(recursive=True)


class RunnerProcess:
    def __init__(
        self,
        python: str | None,
        trainer: Trainer,
        workdir: Path,
        variables: Mapping[str, str],
        *,
        fresh: bool,
        import_paths: Sequence[str] = (),
        foreground: bool = False,
    ) -> None:
        """With `fresh`, each trial gets a process of its own from the runner.

        In the `foreground`, it reads this process's terminal, for which it must share its group.
        """
        self.temp = TempDir()
        self._purpose = (trainer, variables)
        self.trials = 0
        self.reported = Counters()  # As it last told them: after its import, or after a trial.
        python = python or sys.executable
        path = os.get_exec_path({**os.environ, **variables})
        environment = {
            **({"GLIBC_TUNABLES": MALLOC_TUNABLES} if fresh or trainer.kind == "builtin" else {}),
            **{name: value for name, value in os.environ.items() if name != notify.VARIABLE},
            "HOME": os.environ.get("RAYRIG_HOME", str(Path.home())),
            "PYTHONUNBUFFERED": "1",
            **variables,
            "PATH": os.pathsep.join([*path, str(Path(python).parent)]),
            "PWD": str(workdir),
            "RAYRIG_GIVEN": " ".join([*variables, "TMPDIR"]),  # For an environment's launcher.
            "TMPDIR": str(self.temp.path),
        }
        ours, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [
                    python,
                    Path(runner.__file__).with_name("__main__.py"),
                    str(theirs.fileno()),
                ],
                cwd=workdir,
                env=environment,
                stdin=None if foreground else subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                process_group=None if foreground else 0,
            )
        target = self._process.pid if foreground else -self._process.pid
        self._guard = subprocess.Popen(
            ["/bin/sh", "-c", _GUARD, "sh", str(target), self.temp.path],
            stdin=subprocess.PIPE,
            process_group=0,
        )
        self.channel = Channel(ours)
        paths = [*map(str, ENGINE_PACKAGES)] if trainer.kind == "builtin" else import_paths
        self.channel.send(kind=trainer.kind, target=trainer.target, fresh=fresh, paths=paths)

    def serves(self, trainer: Trainer, variables: Mapping[str, str]) -> bool:
        """Whether it is alive, as it was after its import, and was started for the same."""
        is_usable = not self.temp.is_changed and self._process.poll() is None
        return is_usable and self._purpose == (trainer, variables)

    def exit_status(self, wait: float = 0) -> int | None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            return self._process.wait(wait)
        return None

    def has_joined_ray(self) -> bool:
        with contextlib.suppress(psutil.Error):
            parent = psutil.Process(self._process.pid)
            return has_driver([parent, *_descendants(parent)])
        return False

    def measure(self) -> tuple[int, float]:
        """The bytes that the runner and its live descendants hold, and the latter's CPU time."""
        memory, cpu = 0, 0.0
        with contextlib.suppress(psutil.Error):
            parent = psutil.Process(self._process.pid)
            resident = {parent: parent.memory_info().rss}
            for child in _descendants(parent):
                with contextlib.suppress(psutil.Error):
                    resident[child] = child.memory_info().rss
                    cpu += sum(child.cpu_times()[:4])
            memory = resident.pop(max(resident, key=resident.__getitem__))
            for child in resident.keys() - {parent}:
                with contextlib.suppress(psutil.Error):
                    # Pages that forked processes share must count once. This is slow to read.
                    memory += child.memory_full_info().uss
        return memory, cpu

    def unreported(self) -> Counters | None:
        """What it and its descendants have used since it last told. None if it has died."""
        if self._process.poll() is not None:
            return None
        try:
            parent = psutil.Process(self._process.pid)
            parts, children = [counters_of(parent)], _descendants(parent)
        except psutil.Error:
            return None
        for child in children:
            with contextlib.suppress(psutil.Error):
                parts.append(counters_of(child))
        columns = zip(self.reported, *parts, strict=True)
        return Counters(*(max(0, sum(now) - then) for then, *now in columns))

    def end(self) -> None:
        # The slot adopts orphans, so its descendants include those that left the group.
        descendants = psutil.Process().children(recursive=True)
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        for process in descendants:
            with contextlib.suppress(psutil.Error):
                process.kill()
        self._process.wait()
        self._guard.communicate()
        psutil.wait_procs(descendants, timeout=5)
        self.channel.close()
        self.temp.remove()
