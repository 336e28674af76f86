"""A run folder in S3. Commands work in a copy on this machine, and keep the bucket up to date."""

import hashlib
import logging
import secrets
import shutil
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import msgspec
from filelock import FileLock
from platformdirs import user_data_path
from tenacity import RetryCallState, Retrying, retry_if_exception_type, stop_after_delay, wait_fixed

from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job
from mltasks.engine.journal import Journal
from mltasks.s3.address import Address, address_of, is_file_name
from mltasks.s3.bucket import Bucket, OutageError
from rayrig.periodic import every
from rayrig.sweeps.follow import give_up
from rayrig_common.errors import InputError, RayrigError
from rayrig_common.files import DRAFT_PREFIX, atomic_write
from rayrig_common.scratch import scratch_folder

_log = logging.getLogger(__name__)

JOURNAL = SweepFolder(Path()).journal.name
_OWNER = ".owner"  # Names the copy that last took the run on. No other may write to it.
_STATE = SweepFolder(Path()).private / "bucket.json"
_AT_ONCE = 8
_PUSH_SECONDS = 5
_TRACE_SECONDS = 300  # A trace is sent whole each time that it has grown,
_GROWING = ("traces/", "live/")  # and so are the files of running trials.
_OUTAGE_SECONDS = 600


@dataclass
class _State:
    """What the bucket has of this copy."""

    address: str
    owner: str
    seq: int = 0  # Of the journal.
    files: dict[str, tuple[int, int]] = field(default_factory=dict)  # Size and time, by name.


class Mirror:
    def __init__(self, address: Address) -> None:
        self.address, self._bucket = address, Bucket(address.bucket)
        copies = user_data_path("rayrig").resolve() / "runs"
        digest = hashlib.sha256(f"{self._bucket.endpoint} {address}".encode()).hexdigest()[:8]
        self.folder = SweepFolder(copies / f"{address.path.rpartition('/')[2][:40]}-{digest}")

    @classmethod
    def of(cls, path: Path) -> Self | None:
        """For an S3 address, or for the copy of one."""
        state = _read_state(path)
        address = address_of(state.address if state else path)
        mirror = address and cls(address)
        return mirror if mirror and (not state or mirror.folder.root == path.resolve()) else None

    def holds_run(self) -> bool:
        return self.folder.journal.exists() or self.is_stored()

    def is_stored(self) -> bool:
        return bool(self._bucket.listing(self.address / JOURNAL))

    def is_own(self) -> bool:
        """Whether this copy is the one that last took the run on."""
        state = _read_state(self.folder.root)
        return state is not None and self._owner() == state.owner

    def copy_ended_run(self, folder: SweepFolder, is_wanted: Callable[[str], bool]) -> None:
        """For reading, with no claim. Of a run that goes on, the bucket's files are minutes old."""
        self._download([JOURNAL], folder)
        with Journal(folder) as journal:
            if journal.job_state().ending is None:
                raise InputError(
                    f"The sweep in {self.address} has not ended, and another machine uploads it. "
                    f"Run this there, or take the run over with `rayrig attach {self.address}`."
                )
        names = (name for name in self._stored_names() if name not in (_OWNER, JOURNAL))
        self._download(list(filter(is_wanted, names)), folder)

    def claim(self) -> Path | None:
        """Make this copy the run's own. Gives where an outdated one was put, if it had more."""
        with self._lock():
            if self.is_own():
                return None
            state, aside = _read_state(self.folder.root), None
            stored = self._stored_names()
            if stored and _OWNER not in stored and JOURNAL not in stored:
                raise InputError(
                    f"{self.address} holds other files, such as {stored[0]}, and is not a run "
                    "folder. Choose another --out."
                )
            if state and self._has_more(state.seq if JOURNAL in stored else 0):
                root = self.folder.root
                aside = root.rename(root.with_name(f"{root.name}-{state.owner}"))
            shutil.rmtree(self.folder.root, ignore_errors=True)
            self._take_over([name for name in stored if name != _OWNER])
            return aside

    def push(self, *, traces: bool = True) -> None:
        """The journal is copied first and sent last, so it names no result that is not there."""
        with self._lock(), scratch_folder() as scratch:
            state = _read_state(self.folder.root)
            if state is None or not self.folder.journal.exists():
                return
            with Journal(self.folder) as journal:
                seq = journal.last_seq()
                journal.copy_to(snapshot := scratch / JOURNAL)
            if self._owner() != state.owner:
                raise InputError(
                    f"{self.address} was deleted, or another machine has taken the run on. "
                    f"This machine's results are in {self.folder.root}."
                )
            files = self._files()
            changed = [name for name in files if files[name] != state.files.get(name)]
            try:
                self._upload([n for n in changed if traces or not n.startswith(_GROWING)], state)
                if seq != state.seq:
                    self._bucket.upload(snapshot, self.address / JOURNAL)
                    state.seq = seq
                for name in state.files.keys() - files.keys():
                    self._bucket.delete(self.address / name)
                    del state.files[name]
            finally:
                self._save(state)

    def _download(self, names: list[str], folder: SweepFolder) -> None:
        def download(name: str) -> None:
            self._bucket.download(self.address / name, folder.root / name)

        with ThreadPoolExecutor(_AT_ONCE) as pool:
            list(pool.map(download, names))
        folder.private.mkdir(parents=True, exist_ok=True)

    def _take_over(self, names: list[str]) -> None:
        state = _State(str(self.address), secrets.token_hex(8))
        self._bucket.write(self.address / _OWNER, state.owner.encode())
        self._download(names, self.folder)
        if JOURNAL in names:
            with Journal(self.folder) as journal:
                state.seq, job = journal.last_seq(), next(journal.all(Job), None)
                if job and job.inventory is None and journal.job_state().ending is None:
                    give_up(journal)  # It ran on the other machine itself.
        state.files = self._files()
        self._save(state)

    def _upload(self, names: list[str], state: _State) -> None:
        def upload(name: str) -> None:
            file = self.folder.root / name
            with suppress(FileNotFoundError):  # It was being replaced.
                stamp = _stamp(file)
                self._bucket.upload(file, self.address / name)
                state.files[name] = stamp

        with ThreadPoolExecutor(_AT_ONCE) as pool:
            list(pool.map(upload, names))

    def _files(self) -> dict[str, tuple[int, int]]:
        """All but the journal, and the working files, whose names begin with a dot."""
        root = self.folder.root
        tops = (top for top in root.iterdir() if not top.name.startswith((".", JOURNAL)))
        stamps = {}
        for file in (file for top in tops for file in (top, *top.rglob("*")) if file.is_file()):
            with suppress(FileNotFoundError):
                name = file.relative_to(root).as_posix()
                if is_file_name(name) and not file.name.startswith(DRAFT_PREFIX):
                    stamps[name] = _stamp(file)
        return stamps

    def _stored_names(self) -> list[str]:
        paths = self._bucket.listing(self.address)
        return [path.removeprefix(f"{self.address.path}/") for path in paths]

    def _owner(self) -> str:
        return (self._bucket.read(self.address / _OWNER) or b"").decode(errors="replace")

    def _has_more(self, seq: int) -> bool:
        if not self.folder.journal.exists():
            return False
        with Journal(self.folder) as journal:
            return journal.last_seq() > seq

    def _save(self, state: _State) -> None:
        with atomic_write(self.folder.root / _STATE) as draft:
            draft.write_bytes(msgspec.json.encode(state))

    def _lock(self) -> FileLock:
        return FileLock(f"{self.folder.root}.lock")


def _read_state(folder: Path) -> _State | None:
    try:
        return msgspec.json.decode((folder / _STATE).read_bytes(), type=_State)
    except (OSError, msgspec.DecodeError):
        return None


def _stamp(file: Path) -> tuple[int, int]:
    status = file.stat()
    return status.st_size, status.st_mtime_ns


def is_run_folder(path: Path) -> bool:
    mirror = Mirror.of(path)
    return mirror.holds_run() if mirror else SweepFolder(path).journal.is_file()


@contextmanager
def journal_of(path: Path) -> Iterator[Path]:
    """A folder with a run's journal. This only reads, so it takes no run away from its machine."""
    if (address := address_of(path)) is None:
        yield path
        return
    with scratch_folder() as scratch:
        Bucket(address.bucket).download(address / JOURNAL, scratch / JOURNAL)
        yield scratch


@contextmanager
def run_folder(path: Path) -> Iterator[Path]:
    """The folder on this machine in which to work on a run that exists."""
    mirror = Mirror.of(path)
    if mirror and not mirror.holds_run():
        raise InputError(f"{mirror.address} is not a run folder. Name the --out of a sweep.")
    with mirrored(mirror):
        yield mirror.folder.root if mirror else path


@contextmanager
def viewed_folder(path: Path, is_wanted: Callable[[str], bool] = lambda _: True) -> Iterator[Path]:
    """As `run_folder`, for a command that only looks, and so takes no run from another machine.

    Of such a run it has a temporary copy, with the journal and the files whose names are wanted.
    """
    mirror = Mirror.of(path)
    if mirror is None or mirror.is_own() or not mirror.is_stored():
        with run_folder(path) as here:
            yield here
        return
    with scratch_folder() as scratch:
        mirror.copy_ended_run(copy := SweepFolder(scratch / mirror.folder.root.name), is_wanted)
        yield copy.root


@contextmanager
def mirrored(mirror: Mirror | None) -> Iterator[None]:
    """An outage stops no trial. What the bucket has missed is sent when it is back."""
    if mirror is None:
        yield
        return
    if aside := mirror.claim():
        _log.warning("%s has changed since. What it lacks is kept in %s.", mirror.address, aside)
    try:
        with every(_PUSH_SECONDS, _pusher(mirror)):
            yield
    finally:
        _push_the_rest(mirror)


def _pusher(mirror: Mirror) -> Callable[[], None]:
    traced_at, is_failing = time.monotonic(), False

    def push() -> None:
        nonlocal traced_at, is_failing
        traces = time.monotonic() > traced_at + _TRACE_SECONDS
        try:
            mirror.push(traces=traces)
        except InputError as error:
            if not is_failing:
                _log.warning("%s\nThe sweep goes on, and keeps its results here.", error)
            is_failing = True
        else:
            traced_at, is_failing = time.monotonic() if traces else traced_at, False

    return push


def _push_the_rest(mirror: Mirror) -> None:
    later = f"Nothing is lost: `rayrig report {mirror.address}` sends the rest."

    def warn(state: RetryCallState) -> None:
        if state.attempt_number == 1:
            _log.warning("Waiting for %s to answer; Ctrl-C gives up. %s", mirror.address, later)

    retrying = Retrying(
        retry=retry_if_exception_type(OutageError),
        wait=wait_fixed(_PUSH_SECONDS),
        stop=stop_after_delay(_OUTAGE_SECONDS),
        before_sleep=warn,
        reraise=True,
    )
    try:
        retrying(mirror.push)
    except OutageError as error:
        raise RayrigError(f"{error}\n{later}") from None
    except InputError as error:
        raise RayrigError(str(error)) from None
    if mirror.folder.journal.exists():
        _log.info("%s is up to date.", mirror.address)
