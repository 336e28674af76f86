"""The transport of the backends that have a shell on the machine that holds their sweeps."""

import shutil
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import PurePosixPath
from typing import IO

from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job
from mltasks.engine.journal import Journal
from provision.converge.health import LOOK_SECONDS
from provision.downloads import download_variables
from provision.errors import NodeError
from provision.shell import Shell
from provision.ssh.remote import Remote
from rayrig.backends.base import Backend, JobGoneError
from rayrig.backends.remote_folder import (
    CLAIM,
    SEND_INPUTS,
    Package,
    RemoteSweep,
    cache_function,
    listing_command,
    missing_in,
    parse_listing,
    receive_inputs,
)
from rayrig_common.errors import RayrigError
from rayrig_common.file_cache import CACHE_IN_PREFIX

_GONE = 66
_ENTER = f'[ -e "$1/control" ] && cd "$1" || exit {_GONE}; shift\n'
# A folder that is left half made would keep its parts from ever leaving the cache.
_BEGIN = """trap 'rm -rf "$1.part"' EXIT; trap 'exit 1' HUP PIPE TERM
mkdir -p "${1%/*}"; mkdir -m 700 "$1.part"
"""
_RUN_PYTHON = """set -e
folder=$(mktemp -d); trap 'rm -rf "$folder"' EXIT; cd "$folder"; tar -xmf -; "$@" -I main.py"""


class ShellBackend(Backend):
    """Each sweep has a folder there, `<prefix>/sweeps/<job id>`."""

    def __init__(self, name: str, shell: Shell) -> None:
        super().__init__(name)
        self._shell = shell

    @property
    @abstractmethod
    def prefix(self) -> PurePosixPath:
        """rayrig's folder on that machine."""

    @property
    @abstractmethod
    def python(self) -> list[str]:
        """The command of the engine's Python there."""

    def control(
        self,
        job_id: str,
        folder: SweepFolder,
        action: str,
        *arguments: str,
        stdin: IO[bytes] | None = None,
    ) -> str:
        command = self._in_folder(job_id, 'exec ./control "$@"', action, *arguments)
        return output_of(self._shell, self.name, command, stdin)

    @contextmanager
    def stream(
        self, job_id: str, folder: SweepFolder, action: str, *arguments: str
    ) -> Iterator[IO[bytes]]:
        command = self._in_folder(job_id, 'exec ./control "$@"', action, *arguments)
        with streaming(self._shell, self.name, command) as stream:
            yield stream

    def run_python(self, archive: IO[bytes]) -> str:
        return run_python(self._shell, self.name, self.python, archive)

    @property
    def environments(self) -> str:
        return f"{self.prefix}/environments"

    def download_variables(self, sources: Sequence[str]) -> AbstractContextManager[dict[str, str]]:
        if isinstance(self._shell, Remote):
            return download_variables(self._shell, sources)
        return super().download_variables(sources)

    def log_location(self, job: Job, folder: SweepFolder) -> str:
        return f"{self._home(job.id)}/.rayrig/scheduler.log on {self.name}"

    def remote_sweeps(self) -> list[RemoteSweep]:
        script, *arguments = listing_command(f"{self.prefix}/sweeps/", self.python)
        listing = self._shell.run(["sh", "-c", script, "sh", *arguments], timeout=LOOK_SECONDS)
        return parse_listing(listing.decode(errors="replace"))

    def fetch_inputs(self, job_id: str, folder: SweepFolder) -> None:
        with streaming(self._shell, self.name, self._in_folder(job_id, SEND_INPUTS)) as stream:
            receive_inputs(stream, folder)

    def _home(self, job_id: str) -> PurePosixPath:
        return self.prefix / "sweeps" / job_id

    def _send(
        self, job: Job, journal: Journal, scripts: Mapping[str, str], start: str, *arguments: str
    ) -> None:
        """Make the job's folder as `$1.part`, and run a script that renames it to `$1`."""
        package = Package(job, journal, scripts)
        receive = f'(cd "$1.part"; {CLAIM}; tar -xmf -; {package.keep})\n'
        script = self._cache_function(job) + _BEGIN + receive + start
        command = ["sh", "-ec", script, "sh", str(self._home(job.id)), *arguments]
        with self._shell.popen(command) as process:
            assert process.stdin is not None
            assert process.stdout is not None
            with suppress(BrokenPipeError):  # Its own message says more.
                process.stdin.write(package.question)
                process.stdin.flush()
                answer = (line.decode(errors="replace") for line in process.stdout)
                if (missing := missing_in(answer)) is not None:
                    package.write(process.stdin, missing)
            _, errors = process.communicate()
        if process.returncode:
            raise RayrigError(f"{self.name} could not take the sweep: {_last_line(errors)}")

    def _remove(self, job: Job, *others: str) -> None:
        """Delete the job's folder. From then on, its files count towards the cache's limit."""
        script = self._cache_function(job) + 'rm -rf "$@"; file_cache trim'
        self._shell.run(["sh", "-ec", script, "sh", *others, str(self._home(job.id))])

    def _cache_function(self, job: Job) -> str:
        return cache_function(self.python, f"{self.prefix}/{CACHE_IN_PREFIX}", job)

    def _run_in(self, job_id: str, script: str, *arguments: str) -> str:
        return output_of(self._shell, self.name, self._in_folder(job_id, script, *arguments))

    def _in_folder(self, job_id: str, script: str, *arguments: str) -> list[str]:
        return ["sh", "-c", _ENTER + script, "sh", str(self._home(job_id)), *arguments]


def run_python(shell: Shell, machine: str, python: Sequence[str], archive: IO[bytes]) -> str:
    return output_of(shell, machine, ["sh", "-c", _RUN_PYTHON, "sh", *python], archive)


def output_of(
    shell: Shell, machine: str, command: Sequence[str], stdin: IO[bytes] | None = None
) -> str:
    with shell.popen(command) as process:
        if stdin and process.stdin:
            with suppress(BrokenPipeError):  # Its own message says more.
                shutil.copyfileobj(stdin, process.stdin)
        output, errors = process.communicate()
    if process.returncode:
        raise _failure(machine, process.returncode, errors)
    return output.decode(errors="replace")


@contextmanager
def streaming(shell: Shell, machine: str, command: Sequence[str]) -> Iterator[IO[bytes]]:
    """An EOFError in the block is replaced by the command's own complaint."""
    with shell.popen(command) as process:
        assert process.stdout is not None
        try:
            yield process.stdout
        except EOFError:
            _, errors = process.communicate()
            raise _failure(machine, process.returncode, errors) from None
        except BaseException:
            process.kill()
            raise
        process.communicate()


def _failure(machine: str, status: int, errors: bytes) -> Exception:
    if status == _GONE:
        return JobGoneError(machine)
    return NodeError(f"Lost touch with {machine}: {_last_line(errors)}.")


def _last_line(output: bytes) -> str:
    lines = output.decode(errors="replace").strip().splitlines()
    return lines[-1].rstrip(".") if lines else "the connection closed"
