"""The durable record of a sweep, in SQLite. A write is on disk before it returns."""

import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any, Self, TypeVar, cast

from mltasks.engine.entries import KIND_OF, JobState, JournalEntry, Row, from_row, to_row
from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job
from mltasks.goal import Goal
from mltasks.record import Attempt, Launch, Record
from mltasks.results.ranking import combinations_of
from rayrig_common.errors import InputError

FORMAT_VERSION = 1

_SHARED_READ_TRIES = 5
_UNCONFIRMED = "its scheduler is gone, or cannot be reached"

# A replaced row gets a new `seq`, so "all rows after N" is all that a mirror needs to ask.
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS entries (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL,
    key TEXT NOT NULL,
    body TEXT NOT NULL,
    UNIQUE (kind, key)
);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""

E = TypeVar("E", bound=JournalEntry)


class Journal:
    """An open journal. Any number of processes may read it while one writes.

    In a shared folder it is read-only: a Slurm job replaces the whole file, and nothing is locked.
    """

    def __init__(self, folder: SweepFolder, *, create: bool = False) -> None:
        self.folder, self._is_shared = folder, folder.is_shared
        self._path = path = folder.journal
        if not create and not path.is_file():
            raise InputError(
                f"{folder.root} is not a run folder: it has no {path.name}. "
                "Name the folder that `rayrig sweep` wrote. If that is lost, `rayrig attach` "
                "with -i rebuilds it from the cluster."
            )
        try:
            self._db = self._connect()
            if not self._is_shared:
                self._prepare()
        except sqlite3.OperationalError as error:
            raise InputError(
                f"{path} cannot be opened: {error}. Check that its folder is writable and that "
                "the disk has room."
            ) from None
        except sqlite3.DatabaseError as error:
            raise InputError(
                f"{path} is damaged: {error}. Restore it from a copy, or use another folder."
            ) from None

    def _connect(self) -> sqlite3.Connection:
        if self._is_shared:
            return sqlite3.connect(f"{self._path.absolute().as_uri()}?immutable=1", uri=True)
        return sqlite3.connect(self._path, timeout=60)

    def _prepare(self) -> None:
        (version,) = self._db.execute("PRAGMA user_version").fetchone()
        if version > FORMAT_VERSION:
            raise InputError(
                f"{self._path} has format {version}, and this rayrig reads up to "
                f"{FORMAT_VERSION}. Upgrade rayrig."
            )
        if version == 0:
            self._db.execute("PRAGMA journal_mode = WAL")
            self._db.executescript(_SCHEMA)
        self._db.execute("PRAGMA synchronous = FULL")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._db.close()

    def write(self, *entries: JournalEntry) -> None:
        """Store all of the entries or none."""
        self.write_rows(map(to_row, entries))

    def write_rows(self, rows: Iterable[Row]) -> None:
        self._store([self._at_home(row) for row in rows])

    def relocate(self, home: str, inventory: str | None) -> None:
        """Say where the run folder and its node list are here. The row keeps its number."""
        self._db.execute("BEGIN IMMEDIATE")  # A launcher may be storing a newer one.
        ((seq,),) = self._read("SELECT seq FROM entries WHERE kind = ?", KIND_OF[Job])
        self._store([to_row(replace(self.job(), home=home, inventory=inventory))._replace(seq=seq)])

    def rows_after(self, seq: int, limit: int = -1) -> list[Row]:
        query = "SELECT * FROM entries WHERE seq > ? ORDER BY seq LIMIT ?"
        return [Row(*row) for row in self._read(query, seq, limit)]

    def last_seq(self) -> int:
        return int(self._read("SELECT coalesce(max(seq), 0) FROM entries")[0][0])

    def all(self, kind: type[E]) -> Iterator[E]:
        """The entries of one kind, oldest first."""
        query = "SELECT * FROM entries WHERE kind = ? ORDER BY seq"
        for row in self._read(query, KIND_OF[kind]):
            yield cast(E, from_row(Row(*row)))

    def job(self) -> Job:
        for job in self.all(Job):
            return job
        raise InputError(f"{self._path} holds no sweep yet. Start one with `rayrig sweep`.")

    def job_state(self) -> JobState:
        return next(self.all(JobState), JobState())

    def latest(self) -> dict[str, Attempt]:
        """The attempt that stands for each trial that has had one."""
        return {attempt.trial: attempt for attempt in self.all(Attempt)}

    def abandon_running(self, reason: str, now: float) -> list[Attempt]:
        """Close the attempts that a scheduler which is gone left open, and return them."""
        lost = [_abandoned(each, reason, now) for each in self.all(Attempt) if each.ending is None]
        self.write(*lost)
        return lost

    def end(self, last: JobState, reason: str) -> None:
        """End the job, since its scheduler will not. `reason` is for the trials that ran."""
        self.abandon_running(reason, time.time())
        self.write(last)

    def mark_unconfirmed(self) -> None:
        """Store the running attempts as lost, while their scheduler is gone or out of reach.

        Each keeps its row's number: a backend's rows are fetched by number, and a new one here
        would hide one of those.
        """
        now = time.time()
        self._rewrite(
            (seq, _abandoned(each, _UNCONFIRMED, now))
            for seq, each in self._attempts_holding('"ending":null')
            if each.ending is None
        )

    def unmark_unconfirmed(self) -> None:
        """For a job that is followed again. Its scheduler says what has become of them."""
        requested = self.job().requested
        self._rewrite(
            (seq, replace(each, finished=None, ending=None, error=None, is_abandoned=False))
            for seq, each in self._attempts_holding(_UNCONFIRMED)
            if is_unconfirmed(each) and each.started >= requested
        )

    def copy_to(self, path: Path) -> None:
        with closing(sqlite3.connect(path)) as copy:
            self._db.backup(copy)

    def _store(self, rows: list[Row]) -> None:
        with self._db:
            self._db.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?, ?, ?)", rows)

    def _at_home(self, row: Row) -> Row:
        """A backend's job has the paths of the machine that started it, which may be another."""
        if row.seq is None or row.kind != KIND_OF[Job]:
            return row
        here, job = next(self.all(Job), None), cast(Job, from_row(row))
        if here is None or here.id != job.id:
            return row
        return to_row(replace(job, home=here.home, inventory=here.inventory))._replace(seq=row.seq)

    def _attempts_holding(self, text: str) -> list[tuple[int, Attempt]]:
        """With their rows' numbers. Decoding every row would be slow."""
        query = "SELECT * FROM entries WHERE kind = ? AND instr(body, ?)"
        rows = self._read(query, KIND_OF[Attempt], text)
        return [(row[0], cast(Attempt, from_row(Row(*row)))) for row in rows]

    def _rewrite(self, attempts: Iterable[tuple[int, Attempt]]) -> None:
        self.write_rows(to_row(attempt)._replace(seq=seq) for seq, attempt in attempts)

    def _read(self, query: str, *parameters: object) -> list[Any]:
        if not self._is_shared:
            return self._db.execute(query, parameters).fetchall()
        tries = 0
        while True:
            try:
                with closing(self._connect()) as latest:
                    return latest.execute(query, parameters).fetchall()
            except sqlite3.DatabaseError:  # On NFS, a file that is replaced goes stale mid-read.
                if (tries := tries + 1) == _SHARED_READ_TRIES:
                    raise


def _abandoned(attempt: Attempt, reason: str, now: float) -> Attempt:
    finished = max(now, attempt.started)
    return replace(attempt, finished=finished, ending="lost", error=reason, is_abandoned=True)


def is_unconfirmed(attempt: Attempt) -> bool:
    """Whether it is stored as lost only for want of word from its scheduler."""
    return attempt.error == _UNCONFIRMED


def read_record(folder: Path) -> Record:
    """All that the journal in a run folder knows about its current plan."""
    with Journal(SweepFolder(folder)) as journal:
        return record_in(journal)


def record_in(journal: Journal) -> Record:
    job = journal.job()
    plan = job.plan
    planned = {trial.id for trial in plan.trials}
    attempts = [attempt for attempt in journal.all(Attempt) if attempt.trial in planned]
    launches = list(journal.all(Launch))
    if job.rules.search is not None:
        tried = {attempt.trial for attempt in attempts}
        # Without its untried repeats, a combination that the search cut short would seem complete.
        for repeats in combinations_of(plan.trials, plan.labels):
            if any(trial.id in tried for trial in repeats):
                tried.update(trial.id for trial in repeats)
        plan = replace(plan, trials=[trial for trial in plan.trials if trial.id in tried])
    guesses = (Goal.guess(attempt.metrics) for attempt in attempts if attempt.ending == "done")
    goal = job.rules.goal or next(filter(None, guesses), None)
    return Record(plan, goal, attempts, launches, second_goal=job.rules.second_goal)
