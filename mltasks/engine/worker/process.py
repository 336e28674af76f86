"""A runner, seen from outside: starting it, measuring it and ending all that it began."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

import psutil

from mltasks.engine.policy.capacity import Seat
from mltasks.engine.worker import runner
from mltasks.engine.worker.listing import Stamp, walk
from mltasks.engine.worker.runner.channel import Channel
from mltasks.plan import Trainer
from mltasks.scratch import scratch_folder

# A socket's path holds about 100 bytes, and libraries make sockets some way down in TMPDIR.
_LONGEST_TEMP = 30
# Should the slot be killed, this shell's input closes. Arguments: the runner's group and TMPDIR.
# It waits in a subshell, since Ray kills the children of a worker that it ends.
_GUARD = '(read _; kill -9 -"$1"; rm -rf "$2" "$2".*); exit'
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


def seat_variables(seat: Seat) -> dict[str, str]:
    """What keeps libraries within a seat. They read these once, when imported."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    devices = [visible.split(",")[gpu] if visible else str(gpu) for gpu in seat.gpus]
    return {
        **dict.fromkeys(_THREAD_VARIABLES, str(max(1, int(seat.cpus)))),
        "CUDA_VISIBLE_DEVICES": ",".join(devices),
        # A change of these replaces the runner, so a row is not charged for a larger one's memory.
        "RAYRIG_MEMORY_BYTES": str(seat.needs.memory or ""),
        "TF_FORCE_GPU_ALLOW_GROWTH": "true",
    }


def _descendants(parent: psutil.Process) -> list[psutil.Process]:
    """psutil reads every process of the machine for this, so first ask Linux if there are any."""
    with contextlib.suppress(OSError):
        threads = Path(f"/proc/{parent.pid}/task").iterdir()
        if not any((thread / "children").read_bytes() for thread in threads):
            return []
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
    ) -> None:
        """With `fresh`, each trial gets a process of its own from the runner."""
        self._cleanup = contextlib.ExitStack()
        is_short = len(tempfile.gettempdir()) <= _LONGEST_TEMP
        self._temp = self._cleanup.enter_context(scratch_folder(None if is_short else Path("/tmp")))
        self._purpose = (trainer, variables)
        self.trials = 0
        self._imported: dict[str, Stamp | None] = {}
        self._own_temp, self._is_spoilt = "", False
        python = python or sys.executable
        environment = {
            **os.environ,
            **variables,
            "HOME": os.environ.get("RAYRIG_HOME", str(Path.home())),
            "PATH": os.pathsep.join([*os.get_exec_path(), str(Path(python).parent)]),
            "PWD": str(workdir),
            "PYTHONUNBUFFERED": "1",
            "TMPDIR": str(self._temp),
        }
        ours, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [
                    python,
                    "-P",
                    Path(runner.__file__).with_name("__main__.py"),
                    str(theirs.fileno()),
                ],
                cwd=workdir,
                env=environment,
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                process_group=0,
            )
        self._guard = subprocess.Popen(
            ["/bin/sh", "-c", _GUARD, "sh", str(self._process.pid), self._temp],
            stdin=subprocess.PIPE,
            process_group=0,
        )
        self.channel = Channel(ours)
        self.channel.send(kind=trainer.kind, target=trainer.target, fresh=fresh)

    def serves(self, trainer: Trainer, variables: Mapping[str, str]) -> bool:
        """Whether it is alive, as it was after its import, and was started for the same."""
        is_sound = not self._is_spoilt and self._process.poll() is None
        return is_sound and self._purpose == (trainer, variables)

    def keep_import(self) -> None:
        """Note the temporary files that the import has made, which every trial is to find."""
        self._imported = self._temporary_files()

    @contextlib.contextmanager
    def temporary_folder(self) -> Iterator[str]:
        """One for the next trial alone. Through a path from the import, it may write beside it."""
        (folder := self._temp / str(self.trials)).mkdir(parents=True, exist_ok=True)
        self._own_temp = folder.name
        try:
            yield str(folder)
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            found = self._temporary_files()
            for name in sorted(found.keys() - self._imported.keys()):
                shutil.rmtree(self._temp / name, ignore_errors=True)
                (self._temp / name).unlink(missing_ok=True)
            self._is_spoilt = not self._imported.items() <= found.items()

    def _temporary_files(self) -> dict[str, Stamp | None]:
        """A folder has no stamp."""
        if not self._temp.exists():
            return {}
        return {
            name: None if entry.is_dir(follow_symlinks=False) else Stamp.of(entry)
            for name, entry in walk(self._temp)
            if name != self._own_temp
        }

    def exit_status(self, wait: float = 0) -> int | None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            return self._process.wait(wait)
        return None

    def measure(self) -> tuple[int, float]:
        """The bytes that the runner and its live descendants hold, and the latter's CPU time."""
        shared, private, cpu = 0, 0, 0.0
        with contextlib.suppress(psutil.Error):
            parent = psutil.Process(self._process.pid)
            shared = parent.memory_info().rss
            for child in _descendants(parent):
                with contextlib.suppress(psutil.Error):
                    # Pages that a forked child shares with its parent must count once.
                    memory = child.memory_full_info()
                    shared, private = max(shared, memory.rss - memory.uss), private + memory.uss
                    cpu += sum(child.cpu_times()[:4])
        return shared + private, cpu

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
        self._cleanup.close()
