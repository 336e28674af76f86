"""How long the scheduler waits with nothing running, on a clock that the test turns."""

from types import SimpleNamespace

import pytest

from benchmarks.engine.simulation import job_of
from mltasks.engine import scheduler
from mltasks.engine.entries import Notice
from mltasks.engine.folder import SweepFolder
from mltasks.engine.journal import Journal
from mltasks.plan import Trial


@pytest.mark.parametrize(
    ("is_sending", "seconds", "notices"),
    [
        (lambda now: False, 600, 0),
        (lambda now: now < 3600, 4200, 11),
        (lambda now: now % 10 == 0, 667, 0),  # A node that fails each time that it is tried.
    ],
)
def test_time_spent_sending_files_is_not_time_without_a_node(
    tmp_path, monkeypatch, is_sending, seconds, notices
):
    clock = SimpleNamespace(now=0, time=lambda: clock.now, monotonic=lambda: clock.now)

    class NoNodeJoins:
        machines = ()
        is_readying_nodes = property(lambda _: is_sending(clock.now))

        def __init__(self, *_):
            pass

        def wait(self, _):
            clock.now += 1
            return []

        def survey(self):
            return []

        close = survey

    monkeypatch.setattr(scheduler, "time", clock)
    monkeypatch.setattr(scheduler, "Pool", NoNodeJoins)
    monkeypatch.setattr(scheduler.Scheduler, "_refusal", lambda _: None)
    with Journal(folder := SweepFolder(tmp_path), create=True) as journal:
        journal.write(job_of([Trial("a", 1, {})]))
        monkeypatch.setattr(journal, "write", lambda *entries: written.extend(entries))
        written = []
        scheduler.Scheduler(folder, journal).run()
    assert "No node" in written[-1].problem
    assert sum(isinstance(entry, Notice) for entry in written) == notices
    assert clock.now == pytest.approx(seconds, abs=2)
