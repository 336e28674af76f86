"""A run folder in S3. The work is done in a copy on this machine, which the bucket follows."""

import hashlib
import secrets
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import msgspec
from filelock import FileLock
from platformdirs import user_data_path

from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job
from mltasks.engine.journal import Journal
from mltasks.scratch import scratch_folder
from mltasks.storage.address import Address, address_of, is_file_name
from mltasks.storage.bucket import Bucket
from rayrig.sweeps.following import give_up
from rayrig_common.errors import InputError

JOURNAL = SweepFolder(Path()).journal.name
_OWNER = ".owner"  # Names the copy that last took the run on. No other may write to it.
_STATE = SweepFolder(Path()).private / "bucket.json"
_AT_ONCE = 8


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
        place = hashlib.sha256(f"{self._bucket.endpoint} {address}".encode()).hexdigest()[:8]
        self.folder = SweepFolder(copies / f"{address.path.rpartition('/')[2][:40]}-{place}")

    @classmethod
    def of(cls, path: Path) -> Self | None:
        """For an S3 address, or for the copy of one."""
        state = _read_state(path)
        address = address_of(state.address if state else path)
        mirror = address and cls(address)
        return mirror if mirror and (not state or mirror.folder.root == path.resolve()) else None

    def holds_run(self) -> bool:
        return self.folder.journal.exists() or bool(self._bucket.listing(self.address / JOURNAL))

    def take_on(self) -> Path | None:
        """Make this copy the run's own. Gives where an outdated one was put, if it had more."""
        with self._lock():
            state, aside = _read_state(self.folder.root), None
            if state and self._owner() == state.owner:
                return None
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
            self._download([name for name in stored if name != _OWNER])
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
                self._upload([n for n in changed if traces or not n.startswith("traces/")], state)
                if seq != state.seq:
                    self._bucket.upload(snapshot, self.address / JOURNAL)
                    state.seq = seq
                for name in state.files.keys() - files.keys():
                    self._bucket.delete(self.address / name)
                    del state.files[name]
            finally:
                self._save(state)

    def _download(self, names: list[str]) -> None:
        def download(name: str) -> None:
            self._bucket.download(self.address / name, self.folder.root / name)

        state = _State(str(self.address), secrets.token_hex(8))
        self._bucket.write(self.address / _OWNER, state.owner.encode())
        with ThreadPoolExecutor(_AT_ONCE) as pool:
            list(pool.map(download, names))
        self.folder.private.mkdir(parents=True, exist_ok=True)
        if JOURNAL in names:
            with Journal(self.folder) as journal:
                state.seq, job = journal.last_seq(), next(journal.all(Job), None)
                if job and job.inventory is None and journal.pulse().ending is None:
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
                if is_file_name(name := file.relative_to(root).as_posix()):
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
        partial = self.folder.root / _STATE.with_suffix(".partial")
        partial.write_bytes(msgspec.json.encode(state))
        partial.replace(self.folder.root / _STATE)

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
