"""Attempts that the journal has as running, while their scheduler is gone or out of reach.

They are stored as lost, so that no output shows them running. Each keeps its row's number: the
head's rows are fetched by number, and a new one here would hide one of those.
"""

import time
from collections.abc import Iterator
from dataclasses import replace

from mltasks.engine.entries import KIND_OF, Row, from_row, to_row
from mltasks.engine.journal import Journal
from mltasks.record import Attempt

_REASON = "its scheduler is gone, or cannot be reached"


def mark_unconfirmed(journal: Journal) -> None:
    now = time.time()
    journal.write_rows(
        _row(seq, replace(each, finished=max(now, each.started), ending="lost", error=_REASON))
        for seq, each in list(_attempts(journal, '"ending":null'))
        if each.ending is None
    )


def unmark_unconfirmed(journal: Journal) -> None:
    """For a job that is followed again. Its scheduler says what has become of them."""
    requested = journal.job().requested
    journal.write_rows(
        _row(seq, replace(each, finished=None, ending=None, error=None))
        for seq, each in list(_attempts(journal, _REASON))
        if each.error == _REASON and each.started >= requested
    )


def _attempts(journal: Journal, text: str) -> Iterator[tuple[int | None, Attempt]]:
    """With their rows' numbers. Only rows that hold the text are decoded, which is slow."""
    for row in journal.rows_after(0):
        if row.kind == KIND_OF[Attempt] and text in row.body:
            attempt = from_row(row)
            assert isinstance(attempt, Attempt)
            yield row.seq, attempt


def _row(seq: int | None, attempt: Attempt) -> Row:
    return to_row(attempt)._replace(seq=seq)
