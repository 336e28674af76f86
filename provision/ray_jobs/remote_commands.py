"""Short commands on a Ray's head, each of them a job, with their input and output."""

import io
import secrets
import shlex
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import IO

from provision.errors import NodeError
from provision.ray_jobs.api import JobsApi, Submission
from provision.ssh.failures import last_lines

PART_BYTES = 64 << 20
UPLOADED = ".upload"

_POLL_SECONDS = 0.2
_OUTPUT = "rayrig-output"  # In a job's log, this line ends what Ray itself has written.
# A job's output goes to a file in Ray's log folder, the only one that the API serves.
_FIND_LOGS = 'logs=$(dirname "$(readlink /proc/$$/fd/1)")\n'

Environment = Mapping[str, object]  # Ray's `runtime_env`.


def entrypoint(script: str, *arguments: str) -> str:
    """A command that runs a shell script with `$logs` set."""
    return shlex.join(["exec", "sh", "-ec", _FIND_LOGS + script, "sh", *arguments])


def run(api: JobsApi, script: str, *arguments: str, environment: Environment | None = None) -> str:
    """Run a script to its end, and return what it printed. Raises NodeError if it fails."""
    command = entrypoint(f"printf '\\n%s\\n' {_OUTPUT}\n{script}", *arguments)
    with _submitted(api, "rayrig-command", command, environment) as name:
        while not (job := _state(api, name)).has_ended:
            time.sleep(_POLL_SECONDS)
        if job.status != "SUCCEEDED":
            raise _failure(api, job)
        # Ray's line is buffered, so it may come after the script's first.
        log = api.output(name).replace(f"Running entrypoint for job {name}: {command}\n", "")
        return log.partition(f"\n{_OUTPUT}\n")[2]


def unpack(api: JobsApi, archive: IO[bytes], folder: str, then: str = "") -> None:
    """Unpack a tar file in a folder on the head, and `then` run a script there."""
    upload(api, archive, folder, f"tar -xmf {UPLOADED}; rm {UPLOADED}\n{then}")


def upload(api: JobsApi, file: IO[bytes], folder: str, then: str = "") -> None:
    """Copy a file of any size to the head, in parts that Ray accepts; `then` run a script.

    The folder is made if it is missing. The file is its `UPLOADED`, and the script runs in it.
    """
    part = file.read(PART_BYTES)
    script = 'mkdir -p "${1%/*}"; [ -O "$1" ] || mkdir -m 700 "$1"\n'
    while part:
        package, part = api.upload("part", part), file.read(PART_BYTES)
        # Ray would keep the part, and it may hold secrets.
        script += f'cat part >>"$1/{UPLOADED}"; rm part\n'
        script += "" if part else f'cd "$1"\n{then}'
        run(api, script, folder, environment={"working_dir": package})
        script = ""


@contextmanager
def streaming(
    api: JobsApi, name: str, script: str, arguments: Sequence[str], environment: Environment
) -> Iterator[IO[bytes]]:
    """What a script writes, as it does so. It replaces an earlier stream of the same name.

    The stream has no end of its own, so the reader must know where to stop.
    """
    folder, file = f"{name}.stream", f"{name}.stream/{secrets.token_hex(6)}"
    redirect = f'rm -rf "$logs/{folder}"; mkdir -m 700 "$logs/{folder}"; exec >"$logs/{file}"\n'
    for earlier in api.running():
        if earlier.startswith(f"{name}-"):
            api.stop(earlier)
    with _submitted(api, name, entrypoint(redirect + script, *arguments), environment) as writer:
        while True:
            job = _state(api, writer)
            if job.status in ("FAILED", "STOPPED"):
                raise _failure(api, job)
            if job.driver_node_id and api.has_log(job.driver_node_id, file):
                break
            time.sleep(_POLL_SECONDS)
        with api.log_stream(job.driver_node_id, file) as chunks:
            yield io.BufferedReader(_Chunks(chunks))


@contextmanager
def _submitted(
    api: JobsApi, kind: str, command: str, environment: Environment | None
) -> Iterator[str]:
    """Gives the job's name. It stays on Ray's list: deleted at once, it would return as FAILED."""
    name = f"{kind}-{secrets.token_hex(6)}"
    api.submit(name, command, environment or {})
    try:
        yield name
    except BaseException:
        with suppress(NodeError):
            api.stop(name)
        raise


def _state(api: JobsApi, name: str) -> Submission:
    if (job := api.find(name)) is None:
        raise NodeError(f"The Ray at {api.address.url} has lost a job. Was its head restarted?")
    return job


def _failure(api: JobsApi, job: Submission) -> NodeError:
    return NodeError(f"A job on {api.address.url} failed:\n{last_lines(job.message or '', 8)}")


class _Chunks(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._rest = chunks, memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        self._rest = self._rest or memoryview(next(self._chunks, b""))
        count = min(len(buffer), len(self._rest))
        buffer[:count], self._rest = self._rest[:count], self._rest[count:]
        return count
