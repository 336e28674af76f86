"""A sweep's folder on a backend: what is sent to make it, its `control` script, and its listing."""

import hashlib
import io
import json
import shlex
import tarfile
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path
from typing import IO

import msgspec

from mltasks.engine import engine_files
from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job
from mltasks.engine.journal import Journal
from mltasks.engine.links import launchers_links
from mltasks.engine.notify import SHIPPED_FOLDER, SHIPPED_PACKAGES
from mltasks.engine.shipment import (
    END_OF_TAR,
    DamagedError,
    checked_pieces,
    shipment_in,
    tar_header,
    tar_member,
    tar_padding,
)
from mltasks.engine.steps.resume import inherited
from rayrig_common import file_cache
from rayrig_common.errors import RayrigError
from rayrig_common.scratch import scratch_folder

_THERE = SweepFolder(Path())
CLAIM = f"file_cache claim {_THERE.parts}"  # In the folder. It needs `cache_function`.
SEND_INPUTS = f"exec tar -cf - {_THERE.parts.parent}"  # In the folder, for `receive_inputs`.

# With no action, as a head's hook calls it after a reboot, it starts the job.
_CONTROL = """#!/bin/sh
cd {home} || exit
action=${{1:-start}}
[ $# -eq 0 ] || shift
export PYTHONPATH="$PWD/code{inherited}"
exec {python} -P -m mltasks.engine "$action" "$PWD" "$@"
"""
# Given the start of the folders' paths, the script and a Python, which an empty head may lack.
_LIST = """start=$1 script=$2
shift 2
for code in "$start"*/code; do
    [ ! -e "$code" ] || exec "$@" -I -c "$script" "$start"*/
done"""


@dataclass(frozen=True)
class RemoteSweep:
    """As `list_sweeps` describes it."""

    path: str
    id: str = ""
    home: str = ""  # Its run folder, where it was started.
    is_running: bool = False
    has_ended: bool = False
    results: frozenset[tuple[str, float]] = frozenset()  # Each one's trial, and when it finished.
    error: str | None = None  # Why its journal cannot be read.
    owner: str = ""
    owner_id: str = ""


def control_script(home: str, python: Sequence[str], *, keep_python_path: bool = False) -> str:
    """`control ACTION [ARGUMENT...]` runs an action of the engine that was sent with the job."""
    more = "${PYTHONPATH:+:$PYTHONPATH}" if keep_python_path else ""
    return _CONTROL.format(home=shlex.quote(home), python=shlex.join(python), inherited=more)


def cache_function(python: Sequence[str], cache: str, job: Job) -> str:
    """Defines `file_cache ACTION [FOLDER]` in the head's shell, given the cache's folder there."""
    program = [*python, "-I", "-S", "-c", Path(file_cache.__file__).read_text()]
    return f'file_cache() {{ {shlex.join([*program, cache, str(job.cache_megabytes)])} "$@"; }}\n'


class Package:
    """A job's folder, to be sent to a head whose cache may have some of its parts.

    The head runs `CLAIM` on `question`, unpacks what `write` makes of the answer, and runs `keep`.
    The engine's code is a part too, and so is Apprise for a job that notifies.
    """

    def __init__(self, job: Job, journal: Journal, scripts: Mapping[str, str]) -> None:
        self._job, self._journal, self._scripts = job, journal, scripts
        code = [engine_files().items(), *([_apprise_files()] if job.notify else [])]
        self._code = {hashlib.sha256(part).hexdigest(): part for part in map(_code_part, code)}
        self._sizes = shipment_in(journal.folder, job.bundle).sizes

    @property
    def sizes(self) -> dict[str, int]:
        """Of all parts, by digest."""
        return self._sizes | {digest: len(part) for digest, part in self._code.items()}

    @property
    def question(self) -> bytes:
        return " ".join(f"{digest}:{size}" for digest, size in self.sizes.items()).encode() + b"\n"

    @property
    def keep(self) -> str:
        """The script that follows the unpacking, in the folder. It needs `cache_function`."""
        parts = (_THERE.parts / digest for digest in self._code)
        return f"file_cache keep {_THERE.parts}" + "".join(f"; tar -xmf {p}; rm {p}" for p in parts)

    def write(self, stream: IO[bytes], missing: Collection[str]) -> None:
        """A tar file of the missing parts, the journal, links, checkpoints and scripts."""
        job, folder = self._job, self._journal.folder
        for digest in (each for each in self._sizes if each in missing):
            self._write_part(digest, stream)
        for digest in (each for each in self._code if each in missing):
            stream.write(tar_member(str(_THERE.parts / digest), self._code[digest]))
        latest = self._journal.latest()
        with (
            scratch_folder(folder.private) as scratch,
            tarfile.open(fileobj=stream, mode="w|", dereference=True) as archive,
        ):
            archive.add(scratch, str(_THERE.private), recursive=False)
            self._journal.copy_to(copy := scratch / "journal")
            archive.add(copy, str(_THERE.journal))
            grid = folder.grid(job.plan.source.path)
            checkpoints = (folder.checkpoint(trial.id) for trial in job.missing(latest))
            for file in filter(Path.is_file, (folder.shipment(job.bundle), grid, *checkpoints)):
                archive.add(file, str(file.relative_to(folder.root)))
            if links := launchers_links(job):
                archive.add(links, str(_THERE.links))
            if job.environment:
                lock = job.environment.lock
                archive.add(folder.lock(lock), str(_THERE.lock(lock)))
            for trial in inherited(job, latest):
                archive.add(folder.trial(trial), str(_THERE.trial(trial)))
            for name, text in self._scripts.items():
                member, content = tarfile.TarInfo(name), text.encode()
                member.size, member.mode = len(content), 0o755
                archive.addfile(member, io.BytesIO(content))

    def _write_part(self, digest: str, stream: IO[bytes]) -> None:
        """A damaged one ends the tar file halfway, so the head keeps nothing of it."""
        file, size = self._journal.folder.parts / digest, self._sizes[digest]
        try:
            stream.write(tar_header(str(_THERE.parts / digest), size))
            if file.stat().st_size != size:
                raise DamagedError(file)
            stream.writelines(checked_pieces(file, digest))
        except (DamagedError, FileNotFoundError):
            raise RayrigError(
                f"{file} is damaged. Start the sweep from its grid with the same --out, which "
                "copies that file anew."
            ) from None
        stream.write(tar_padding(size))


def _code_part(files: Iterable[tuple[str, bytes]]) -> bytes:
    return b"".join([*(tar_member(f"code/{name}", text) for name, text in files), END_OF_TAR])


def _apprise_files() -> Iterator[tuple[str, bytes]]:
    """It is pure Python, so this machine's copy runs on any head, which then installs nothing."""
    for name in SHIPPED_PACKAGES:
        package = Path(str(distribution(name).locate_file(name)))
        for file in sorted(package.rglob("*.py")):
            yield str(SHIPPED_FOLDER / file.relative_to(package.parent)), file.read_bytes()


def receive_inputs(stream: IO[bytes], folder: SweepFolder) -> None:
    """Raises EOFError if the stream breaks off."""
    try:
        with tarfile.open(None, "r|", stream) as archive:
            archive.extraction_filter = getattr(tarfile, "data_filter", None)  # 3.11.4+
            archive.extractall(folder.root)
    except tarfile.ReadError:
        raise EOFError from None


def missing_in(answer: Iterable[str]) -> set[str] | None:
    """The parts that the head asks for, given the lines that it prints. None if it failed."""
    return next((set(line.split()[1:]) for line in answer if line.startswith("missing:")), None)


def listing_command(start: str, python: Sequence[str]) -> list[str]:
    """A shell script and its arguments, which list the folders whose paths start so."""
    return [_LIST, start, Path(__file__).with_name("list_sweeps.py").read_text(), *python]


def parse_listing(output: str) -> list[RemoteSweep]:
    lines = (line for line in output.splitlines() if line.startswith('{"path"'))  # Not warnings.
    return [msgspec.convert(json.loads(line), RemoteSweep) for line in lines]
