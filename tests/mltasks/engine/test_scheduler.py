"""The scheduler's loop, on a pool that needs no cluster and a clock that the pool turns."""

import errno
from dataclasses import replace

import pytest

from benchmarks.engine.simulation import job_of, machines_of
from mltasks.engine import scheduler, sweep_queue, turn
from mltasks.engine.entries import Notice
from mltasks.engine.folder import SweepFolder
from mltasks.engine.journal import Journal
from mltasks.engine.policy.capacity import JOINED_RAY
from mltasks.engine.policy.sharing import Claim
from mltasks.engine.pool import Joined, Left, Postponed, Recovered, Released, Started
from mltasks.plan import Needs, Trial
from mltasks.record import Attempt, Launch


class FakePool:
    """Each wait takes a second, in which the running attempts end as `ending` says."""

    is_setting_up_nodes = False

    def __init__(self, nodes=1, slots=1):
        self.now = 0
        self.machines = machines_of(nodes, slots)
        self.events = [Joined(machine) for machine in self.machines]
        self.busy_until = {}  # By node: when other work leaves it.
        self.asked, self.running, self.started = [], {}, []

    def time(self):
        return self.now

    monotonic = time

    @property
    def is_waiting_for_resources(self):
        return bool(self.asked and not self.running)

    def ending(self, assignment):
        return {"ending": "done"}

    def open(self, job, latest, remaining):
        pass

    def poll_nodes(self):
        return []

    def start(self, assignment):
        if self.now < self.busy_until.get(assignment.attempt.node, 0):
            self.asked.append(assignment)
            self.events.append(Postponed(assignment))
            return False
        self.running[assignment.trial.id] = assignment
        self.started.append(assignment)
        return True

    def cancel(self, trial, reason):
        attempt = self.running.pop(trial).attempt
        return replace(attempt, finished=self.now, ending="lost", error=reason)

    def wait(self, timeout):
        self.now += 1
        while self.events:
            yield self.events.pop(0)
        for assignment in list(self.asked):
            if self.now >= self.busy_until[assignment.attempt.node]:
                self.asked.remove(assignment)
                yield Released(assignment)
        for assignment in list(self.running.values()):
            if ending := self.ending(assignment):
                del self.running[assignment.trial.id]
                yield replace(assignment.attempt, finished=self.now, **ending)

    def close(self):
        pass


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs trials on a pool, and gives the journal."""
    with Journal(folder := SweepFolder(tmp_path), create=True) as journal:

        def run(pool, trials=1, needs=Needs(), **rules):  # noqa: B008
            job = job_of([Trial(f"t{n}", n, {}, needs=needs) for n in range(trials)])
            journal.write(replace(job, rules=replace(job.rules, **rules)))
            monkeypatch.setattr(scheduler, "time", pool)
            scheduler.Scheduler(folder, journal, pool).run()
            return journal

        yield run


def endings(journal):
    return [(each.trial, each.number, each.node, each.ending) for each in journal.all(Attempt)]


def notices(journal):
    return [notice.message for notice in journal.all(Notice)]


def test_every_trial_runs_once_and_gets_a_folder(run, tmp_path):
    journal = run(pool := FakePool(nodes=2, slots=2), trials=10)

    assert sorted(each.trial.id for each in pool.started) == [f"t{n}" for n in range(10)]
    assert [attempt.ending for attempt in journal.all(Attempt)] == ["done"] * 10
    assert len(list(tmp_path.glob("trials/*/log.txt"))) == 10
    assert journal.job_state().ending == "complete"


class FailingPool(FakePool):
    def __init__(self, fails, **size):
        super().__init__(**size)
        self.ending = lambda each: (
            {"ending": "failed", "error": "NameError"} if fails(each) else {"ending": "done"}
        )


def test_max_fails_ends_the_job_and_leaves_the_rest_to_do(run):
    pool = FailingPool(lambda each: each.trial.row % 2)
    journal = run(pool, trials=10, max_fails=2, order="waves")

    assert [ending for *_, ending in endings(journal)] == ["done", "failed"] * 2
    assert journal.job_state().ending == "max_fails"
    assert journal.job().wanted(journal.latest()) == 6


@pytest.mark.parametrize("good_rows", [0, 6])
def test_a_fault_of_the_trainer_blames_no_node(run, good_rows):
    pool = FailingPool(lambda each: each.trial.row >= good_rows, nodes=3, slots=2)
    assert notices(run(pool, trials=30)) == []


def test_a_node_is_blamed_once_when_its_trials_run_well_elsewhere(run):
    pool = FailingPool(lambda each: each.attempt.node == "node1", nodes=2, slots=2)
    (notice,) = notices(run(pool, trials=30))
    assert notice.startswith("node1 failed several trials in a row")


def test_a_trial_that_fits_no_node_is_refused_before_any_starts(run):
    journal = run(pool := FakePool(), needs=Needs(gpus=1))
    assert (journal.job_state().ending, pool.started) == ("refused", [])


def test_a_stop_ends_the_running_trials_as_lost(run, tmp_path):
    pool = FakePool()
    SweepFolder(tmp_path).private.mkdir()
    pool.ending = lambda _: SweepFolder(tmp_path).stop_request.touch()

    journal = run(pool, trials=2)

    assert (journal.job_state().ending, endings(journal)) == (
        "stopped",
        [("t0", 1, "node0", "lost")],
    )


def test_the_trial_of_a_lost_node_goes_to_another(run):
    def lose_node0(assignment):
        if assignment.attempt.node == "node1":
            return {"ending": "done"}
        pool.events.append(Left("node0", "node0 has left."))
        return {"ending": "lost"}

    pool = FakePool(nodes=2)
    pool.ending = lose_node0

    assert endings(run(pool)) == [("t0", 1, "node0", "lost"), ("t0", 2, "node1", "done")]


def test_a_result_that_a_node_kept_ends_the_attempt_that_replaces_it(run):
    kept = Attempt("t0", 7, "node0", 0, 1, 0, 1, "done")
    pool = FakePool()
    pool.ending = lambda _: pool.events.append(Recovered(kept))

    assert endings(run(pool)) == [("t0", 1, "node0", "lost"), ("t0", 7, "node0", "done")]


def test_a_trial_leaves_a_node_that_other_work_holds_and_loses_no_attempt(run):
    pool = FakePool(nodes=2)
    pool.busy_until["node0"] = 10**6

    journal = run(pool, trials=2, retries=0)

    assert sorted(endings(journal)) == [("t0", 1, "node1", "done"), ("t1", 1, "node1", "done")]
    assert notices(journal) == []


def test_a_sweep_waits_however_long_other_work_holds_the_cluster_and_says_so(run):
    pool = FakePool()
    pool.busy_until["node0"] = 700

    journal = run(pool)

    ((attempt,), (notice,)) = list(journal.all(Attempt)), notices(journal)
    assert (attempt.started, attempt.ending) == (700, "done")
    assert notice.startswith("Other work holds the cores")


def test_time_in_the_queue_is_not_time_without_a_node(run, tmp_path, monkeypatch):
    (folder := SweepFolder(tmp_path)).private.mkdir()
    folder.queue_name.write_text(str(tmp_path / "queue"))
    queue, other = sweep_queue.SweepQueue.of(folder), SweepFolder(tmp_path / "other")
    other.private.mkdir(parents=True)
    other.journal.touch()

    class BehindAnother(FakePool):
        is_embedded = False

        def close_idle_slots(self):
            queue.publish("other", Claim(), None) if self.now < 700 else queue.leave("other")

    pool = BehindAnother()
    for module in (turn, sweep_queue):
        monkeypatch.setattr(module, "time", pool)
    queue.join(replace(job_of([]), id="other"), other)

    journal = run(pool)

    (attempt,), (launch,) = journal.all(Attempt), journal.all(Launch)
    assert (attempt.ending, attempt.started > 700, launch.turn) == ("done", True, attempt.started)
    assert (notices(journal), queue.places()) == ([], [])


def test_a_scheduler_that_waits_for_disk_space_is_not_silent(run, tmp_path, monkeypatch):
    (folder := SweepFolder(tmp_path)).private.mkdir()
    folder.queue_name.write_text(str(tmp_path / "queue"))
    claims, store_files = [], scheduler.store_files

    class Sleeping(FakePool):
        is_embedded = False

        def close_idle_slots(self):
            pass

        def sleep(self, seconds):
            self.now += 10
            claims.append([*sweep_queue.SweepQueue.of(folder).claims().values()])

    def store_later(*arguments):
        if pool.now < 400:
            raise OSError(errno.ENOSPC, "No space left on device")
        return store_files(*arguments)

    pool = Sleeping()
    monkeypatch.setattr(scheduler, "store_files", store_later)
    for module in (turn, sweep_queue):
        monkeypatch.setattr(module, "time", pool)

    assert run(pool).job_state().ending == "complete"
    assert [len(live) for live in claims] == [1] * 40


def test_a_trial_is_journaled_as_running_only_once_it_has_its_slot(run, tmp_path):
    seen = []

    class SlowToGrant(FakePool):
        def start(self, assignment):
            return not super().start(assignment)

        def ending(self, assignment):
            with Journal(SweepFolder(tmp_path)) as journal:
                seen.append(len(journal.latest()))
            if len(seen) == 1:
                self.events.append(Started(assignment.attempt))
            return {"ending": "done"} if len(seen) == 3 else None

    run(SlowToGrant())
    assert seen == [0, 0, 1]


def test_trials_that_start_ray_tasks_give_up_their_cores_and_no_retry(run):
    pool = FakePool(slots=2)
    pool.ending = lambda assignment: (
        {"ending": "lost", "error": JOINED_RAY} if assignment.resources.cpus else {"ending": "done"}
    )

    journal = run(pool, trials=4, needs=Needs(memory=5), retries=0)

    assert [each.resources.cpus for each in pool.started] == [1, 1, 0, 0, 0, 0]
    assert {each.resources.memory for each in pool.started} == {5}
    assert {attempt.ending for attempt in journal.latest().values()} == {"done"}
    assert len(notices(journal)) == 1


@pytest.mark.parametrize(
    ("is_sending", "seconds", "count"),
    [
        (lambda now: False, 600, 0),
        (lambda now: now < 700, 1300, 2),
        (lambda now: now % 10 == 0, 667, 0),  # A node that fails each time that it is tried.
    ],
)
def test_time_spent_sending_files_is_not_time_without_a_node(run, is_sending, seconds, count):
    class NoNodeJoins(FakePool):
        is_setting_up_nodes = property(lambda self: is_sending(self.now))

    pool = NoNodeJoins()
    pool.events.clear()

    journal = run(pool)

    assert "No node" in journal.job_state().problem
    assert len(notices(journal)) == count
    assert pool.now == pytest.approx(seconds, abs=2)
