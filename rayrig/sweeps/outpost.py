"""A job's folder on another machine, worked through the `control` script in it."""

import tarfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath

from mltasks.engine import feed
from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job
from mltasks.engine.journal import Journal
from provision.errors import NodeError
from provision.shell import Shell
from rayrig.sweeps.full_disk import DiskWarning
from rayrig.sweeps.parcel import pack
from rayrig.sweeps.place import JobGoneError
from rayrig_common.errors import RayrigError

_GONE = 66
_CONTROL = f'[ -e "$1/control" ] || exit {_GONE}; folder=$1; shift; exec "$folder/control" "$@"'


@dataclass(frozen=True)
class Outpost:
    machine: str  # As messages call it.
    shell: Shell
    home: PurePosixPath
    folder: SweepFolder  # The run folder, here.
    disk: DiskWarning  # Of that machine.

    def send(
        self, job: Job, journal: Journal, scripts: Mapping[str, str], unpack: Sequence[str]
    ) -> None:
        """Feed the job's parcel to the command that unpacks and starts it."""
        with self.shell.popen(unpack) as process:
            assert process.stdin is not None
            with suppress(BrokenPipeError):  # Its own message says more.
                pack(self.folder, job, journal, scripts, process.stdin)
            _, errors = process.communicate()
        if process.returncode:
            raise RayrigError(f"{self.machine} could not take the sweep: {_last_line(errors)}")

    def control(self, *arguments: str) -> str:
        with self.shell.popen(self._command(arguments)) as process:
            output, errors = process.communicate()
        self._check(process.returncode, errors)
        return output.decode(errors="replace")

    def mirror(
        self, action: str, journal: Journal, on_rows: Callable[[], None], *extra: str
    ) -> None:
        """Store the feed that an action writes, from the journal's last row on."""
        with self.shell.popen(self._command([action, str(journal.last_seq()), *extra])) as process:
            assert process.stdout is not None
            try:
                whole = feed.receive(
                    process.stdout, self.folder, journal, on_rows, self.disk.update
                )
            except BaseException:
                process.kill()
                raise
            _, errors = process.communicate()
        if not whole:
            self._check(process.returncode or 1, errors)

    def fetch_inputs(self) -> None:
        """For a run folder that is made anew."""
        inputs = self.folder.archive("any").parent
        with self.shell.popen(["tar", "-cf", "-", "-C", str(self.home), inputs.name]) as process:
            with suppress(tarfile.ReadError), tarfile.open(None, "r|", process.stdout) as archive:
                archive.extraction_filter = getattr(tarfile, "data_filter", None)  # New in 3.11.4.
                archive.extractall(self.folder.root)
            _, errors = process.communicate()
        self._check(process.returncode, errors)

    def _command(self, arguments: Sequence[str]) -> list[str]:
        return ["sh", "-c", _CONTROL, "sh", str(self.home), *arguments]

    def _check(self, status: int, errors: bytes) -> None:
        if status == _GONE:
            raise JobGoneError(self.machine, self.folder)
        if status:
            raise NodeError(f"Lost touch with {self.machine}: {_last_line(errors)}.")


def _last_line(output: bytes) -> str:
    lines = output.decode(errors="replace").strip().splitlines()
    return lines[-1].rstrip(".") if lines else "the connection closed"
