"""Decides from the journal which notifications are due. Each event gets one."""

from collections.abc import Iterator

from mltasks.engine.entries import KIND_OF, JobState, Notice, Notification, from_row
from mltasks.engine.job import Job
from mltasks.engine.journal import Journal, record_in
from mltasks.engine.notify import fetched, messages

_GATHER_SECONDS = 3  # For further nodes that the same fault has taken.
_REMINDER_SECONDS = 3600  # Before the reservation ends, or halfway there if that is later.
_QUIET_SHARE = 1 / 20  # Of that time. A launcher that has stopped reading may yet release the job.
_KINDS = {KIND_OF[kind] for kind in (Job, JobState, Notice, Notification)}


class Due:
    def __init__(self, journal: Journal, job: Job, now: float) -> None:
        self._journal, self.job = journal, job
        self._seq, self._job_state = 0, JobState()
        self._notices: list[Notice] = []
        self._told: set[str] = set()
        self._fetching_at = now
        self.is_replaced = False  # By another job in the same folder.

    @property
    def has_ended(self) -> bool:
        return self._job_state.ending is not None

    def awaits_expiry(self, now: float) -> bool:
        return now < (self.job.rules.expires or 0) and _expiry(self.job) not in self._told

    def take(self, now: float) -> list[Notification]:
        """Those that have become due since the last call."""
        self._read()
        due = [] if self.is_replaced else list(self._due(now))
        self._told.update(event for notification in due for event in notification.events)
        return due

    def _read(self) -> None:
        for row in self._journal.rows_after(self._seq):
            self._seq = row.seq or self._seq
            match from_row(row) if row.kind in _KINDS else None:
                case Job() as job if job.id == self.job.id:
                    self.job = job
                case Job():
                    self.is_replaced = True
                case JobState() as job_state:
                    self._job_state = job_state
                case Notice() as notice if notice.event and notice.time >= self.job.requested:
                    self._notices.append(notice)
                case Notification() as sent if sent.job == self.job.id:
                    self._told.update(sent.events)

    def _due(self, now: float) -> Iterator[Notification]:
        self._notices = [notice for notice in self._notices if notice.event not in self._told]
        if self._notices and (self.has_ended or now >= self._notices[0].time + _GATHER_SECONDS):
            yield messages.of_notices(self.job, self._notices)
        # Whoever has stopped a sweep knows of it.
        if self._job_state.ending not in (None, "stopped") and Notification.END not in self._told:
            yield messages.of_end(self.job, self._job_state, record_in(self._journal), now)
        if self.awaits_expiry(now):
            yield from self._reminder(now)

    def _reminder(self, now: float) -> Iterator[Notification]:
        job, expires = self.job, self.job.rules.expires or 0
        lead = min(_REMINDER_SECONDS, (expires - job.requested) / 2)
        if not self._journal.folder.journal.exists():  # It has been fetched, and released.
            return
        if fetched.is_being_fetched(self._journal.folder):
            self._fetching_at = now
        is_time = now >= expires - lead and now > self._fetching_at + lead * _QUIET_SHARE
        if is_time and fetched.has_unfetched(self._journal, job.requested):
            yield messages.of_expiry(job, _expiry(job), expires - now, has_ended=self.has_ended)


def _expiry(job: Job) -> str:
    """As an event. A renewed reservation has a new one."""
    return f"expiry {job.rules.expiry}"
