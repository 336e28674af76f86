"""Requests to a running scheduler, on a pool that needs no cluster."""

from dataclasses import replace
from unittest.mock import Mock

import pytest

from benchmarks.engine.simulation import job_of
from mltasks.engine import requests, scheduler
from mltasks.engine.entries import EarlierPlan, Reply
from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Rules
from mltasks.engine.journal import Journal
from mltasks.engine.policy import backlog
from mltasks.engine.pool import Joined
from mltasks.engine.requests import Cancel, Edit, NewRules
from mltasks.engine.steps.resume import resumed
from mltasks.engine.steps.state import step_states
from mltasks.plan import Needs, Step, Trial
from mltasks.record import CANCELLED, Attempt
from tests.mltasks.engine.test_scheduler import FakePool, endings, notices


class PowerCutError(Exception):
    pass


class SteeredPool(FakePool):
    """A trial takes its `seconds`. `script` has what else happens at each second."""

    def __init__(self, **size):
        super().__init__(**size)
        self.script, self.interrupted, self.most_at_once = {}, set(), 0
        self.on_interrupt = {"ending": "stopped", "error": CANCELLED}

    def ending(self, assignment):
        self.most_at_once = max(self.most_at_once, len(self.running))
        if assignment.trial.id in self.interrupted:
            self.interrupted.remove(assignment.trial.id)
            return self.on_interrupt
        params = assignment.trial.params
        if self.now >= assignment.attempt.started + params["seconds"]:
            return {"ending": params.get("ending", "done"), "metrics": {"score": params["seconds"]}}
        return None

    def interrupt(self, trial):
        self.interrupted.add(trial)
        return True

    def replan(self, job, latest):
        pass

    def send_files(self, job):
        self.events += map(Joined, self.machines)
        return []

    def wait(self, timeout):
        yield from super().wait(timeout)
        self.script.pop(self.now, lambda: None)()


def job_with(rules=Rules(), version="one", **seconds):  # noqa: B008
    trials = [Trial(name, row, {"seconds": s}) for row, (name, s) in enumerate(seconds.items(), 2)]
    job = job_of(trials, rules)
    return replace(job, plan=replace(job.plan, version=version))


class Sweep:
    def __init__(self, journal):
        self.journal, self.pool = journal, SteeredPool(slots=2)
        journal.folder.requests.mkdir(parents=True)

    def ask(self, request, at=None, is_stale=False):
        def send():
            job, sent = requests.job_as_asked(self.journal), request
            if isinstance(request, Edit) and not is_stale:
                sent = Edit(replace(request.job, edits=job.edits), request.notice)
            requests.keep_copy(self.journal.folder, requests.new_name(job), sent)

        if at is None:
            send()
        else:
            self.pool.script[at] = send

    def run(self, job=None):
        self.journal.write(*[job] if job else [])
        self.pool.running.clear()
        self.pool.events = list(map(Joined, self.pool.machines))
        scheduler.Scheduler(self.journal.folder, self.journal, self.pool).run()
        return self.journal.job_state().ending

    def attempts(self):
        return sorted((trial, number, ending) for trial, number, _, ending in endings(self.journal))

    def replies(self):
        return list(self.journal.all(Reply))

    def cut_power(self, at):
        def cut():
            raise PowerCutError

        self.pool.script[at] = cut


@pytest.fixture
def sweep(tmp_path, monkeypatch):
    with Journal(SweepFolder(tmp_path), create=True) as journal:
        sweep = Sweep(journal)
        monkeypatch.setattr(scheduler, "time", sweep.pool)
        yield sweep


def in_order(**seconds):
    """Its trials start in the order of their rows."""
    return job_with(Rules(order="waves"), **seconds)


@pytest.mark.parametrize("version", ["one", "with new files"])
def test_an_edit_adds_and_drops_trials_and_the_others_run_on(sweep, version):
    sweep.ask(Edit(job_with(version=version, kept=50, new=5, newer=6), ""), at=10)

    assert sweep.run(in_order(kept=50, dropped=50, never=1)) == "complete"

    assert sweep.attempts() == [
        ("dropped", 1, "lost"),
        ("kept", 1, "done"),
        ("new", 1, "done"),
        ("newer", 1, "done"),
    ]
    latest = sweep.journal.latest()
    assert (latest["kept"].version, latest["new"].version) == ("one", version)
    assert (sweep.pool.most_at_once, sweep.journal.job().revision) == (2, version != "one")


def test_a_trial_that_finishes_as_its_row_is_removed_keeps_its_result(sweep):
    sweep.ask(Edit(job_with(long=50), ""), at=6)
    sweep.ask(Edit(job_with(long=50, short=5), ""), at=20)

    sweep.run(job_with(long=50, short=5))

    assert sweep.attempts() == [("long", 1, "done"), ("short", 1, "done")]
    (earlier,) = sweep.journal.all(EarlierPlan)
    assert earlier.numbers == {"long": 1, "short": 1}


def test_an_edit_that_comes_with_the_last_result_keeps_the_sweep_going(sweep):
    sweep.ask(Edit(job_with(only=5, late=1), ""), at=6)
    sweep.run(job_with(only=5))
    assert sweep.attempts() == [("late", 1, "done"), ("only", 1, "done")]


def test_an_edit_with_a_trial_that_fits_no_node_changes_nothing(sweep):
    job = job_with(a=20)
    greedy = Trial("b", 3, {"seconds": 1}, needs=Needs(gpus=1))
    sweep.ask(Edit(replace(job, plan=replace(job.plan, trials=[greedy])), ""), at=5)

    sweep.run(job)

    refusal = sweep.replies()[0].refusal
    assert ", row 3: no node has 1 gpus" in refusal
    assert notices(sweep.journal) == [f"An edit was refused, so the sweep is as it was.\n{refusal}"]
    assert sweep.attempts() == [("a", 1, "done")]
    assert sweep.journal.job().plan.trials == job.plan.trials


@pytest.mark.parametrize("came_with", ["the job", "an open edit"])
def test_an_open_edit_can_remove_a_row_that_fits_no_node(sweep, came_with):
    job = job_with(a=5)
    trials = [*job.plan.trials, Trial("b", 3, {"seconds": 1}, needs=Needs(gpus=1))]
    greedy = replace(job, plan=replace(job.plan, trials=trials))
    sweep.journal.write(greedy if came_with == "the job" else job)
    if came_with == "an open edit":
        sweep.ask(Edit(greedy, ""))
    sweep.ask(Edit(job_with(a=5, b=1), ""))

    assert sweep.run() == "complete"
    assert sweep.attempts() == [("a", 1, "done"), ("b", 1, "done")]


@pytest.mark.parametrize("first", [Edit(job_with(a=20, b=1), ""), NewRules(Rules(stop_at=99), "")])
def test_an_edit_that_would_undo_another_launchers_change_is_refused(sweep, first):
    sweep.journal.write(job_with(a=20))
    sweep.ask(first)
    changed = requests.job_as_asked(sweep.journal)
    sweep.ask(Edit(job_with(a=20, c=1), ""), is_stale=True)
    assert requests.job_as_asked(sweep.journal) == changed != sweep.journal.job()

    sweep.run()

    assert [each.refusal for each in sweep.replies()] == [None, requests.CHANGED_MEANWHILE]
    assert sweep.journal.job() == changed


def test_a_failure_that_is_asked_for_again_no_longer_counts_for_max_fails(sweep):
    job = job_with(Rules(max_fails=2), long=50)
    flaky = Trial("flaky", 3, {"seconds": 1, "ending": "failed"})
    job = replace(job, plan=replace(job.plan, trials=[*job.plan.trials, flaky]))
    other = replace(flaky, id="other")
    sweep.ask(Edit(replace(job, again={"flaky": 1}), ""), at=10)
    sweep.ask(
        Edit(replace(job, plan=replace(job.plan, trials=[job.plan.trials[0], other])), ""), 20
    )

    assert sweep.run(job) == "complete"
    assert [each for each in sweep.attempts() if each[0] == "flaky"] == [
        ("flaky", 1, "failed"),
        ("flaky", 2, "failed"),
    ]


def test_cancel_stops_running_and_waiting_trials_and_leaves_finished_ones(sweep):
    sweep.ask(Cancel(("over", "runs", "waits")), at=10)

    assert sweep.run(in_order(over=1, runs=50, waits=1, other=1)) == "complete"

    assert sweep.attempts() == [
        ("other", 1, "done"),
        ("over", 1, "done"),
        ("runs", 1, "stopped"),
        ("waits", 1, "stopped"),
    ]
    assert sorted(sweep.replies()[0].cancelled) == ["runs", "waits"]
    assert sweep.journal.job().missing(sweep.journal.latest()) == []


@pytest.mark.parametrize(
    ("first", "ending", "cancelled"), [("done", "done", ()), ("lost", "stopped", ("a",))]
)
def test_a_trial_that_ends_by_itself_during_its_cancel_is_not_run_again(
    sweep, first, ending, cancelled
):
    sweep.pool.on_interrupt = {"ending": first}
    sweep.ask(Cancel(("a",)), at=10)

    sweep.run(job_with(a=50))

    assert (sweep.attempts(), sweep.replies()[0].cancelled) == ([("a", 1, ending)], cancelled)


def test_a_cancelled_trial_runs_when_it_is_asked_for_again(sweep):
    job = job_with(a=50, b=20)
    sweep.ask(Cancel(("b",)), at=5)
    sweep.ask(Edit(replace(job, again={"b": 1}), ""), at=10)

    sweep.run(job)

    assert sweep.attempts() == [("a", 1, "done"), ("b", 1, "stopped"), ("b", 2, "done")]


def test_requests_are_carried_out_once_across_a_restart(sweep):
    sweep.ask(Edit(job_with(version="two", a=50, b=50, c=1), ""), at=5)
    sweep.ask(Cancel(("b",)), at=10)
    sweep.pool.on_interrupt = None  # The slot is slow to end it.
    sweep.cut_power(at=12)
    with pytest.raises(PowerCutError):
        sweep.run(job_with(a=50, b=50))

    assert sweep.run() == "complete"

    assert sweep.attempts() == [
        ("a", 1, "lost"),
        ("a", 2, "done"),
        ("b", 1, "stopped"),
        ("c", 1, "done"),
    ]
    assert (len(sweep.replies()), sweep.journal.job().revision) == (2, 1)


@pytest.mark.parametrize(
    ("moved_to", "ending", "end"),
    [(15, "deadline", 15), (40, "deadline", 40), (None, "complete", 51)],
)
def test_a_deadline_moves_and_no_trial_starts_again(sweep, moved_to, ending, end):
    sweep.ask(NewRules(Rules(stop_at=moved_to), ""), at=10)

    assert sweep.run(job_with(Rules(stop_at=30), a=50)) == ending

    assert [(each.number, each.finished) for each in sweep.journal.all(Attempt)] == [(1, end)]


def test_a_deadline_that_was_moved_while_no_scheduler_ran_holds_from_its_start(sweep):
    sweep.journal.write(job_with(Rules(stop_at=0), a=5))
    sweep.ask(NewRules(Rules(stop_at=100), ""))
    assert requests.job_as_asked(sweep.journal).rules.stop_at == 100
    assert sweep.run() == "complete"


@pytest.mark.parametrize(("cancelled", "done"), [(6, 4), (10, 2)])
def test_a_search_gives_the_places_of_cancelled_candidates_to_others(sweep, cancelled, done):
    job = job_with(Rules(search=4), **{f"t{n}": n + 1 for n in range(12)})
    sweep.journal.write(job)
    sweep.ask(Cancel(tuple(f"t{n}" for n in range(cancelled))))

    assert sweep.run() == "complete"

    ran = [each.trial.id for each in sweep.pool.started]
    assert len(ran) == len(set(ran)) == done
    assert min(int(name[1:]) for name in ran) >= cancelled


def test_a_moved_deadline_does_not_start_the_search_anew(sweep, monkeypatch):
    monkeypatch.setattr(backlog, "_new_search", new_search := Mock(wraps=backlog._new_search))
    sweep.ask(NewRules(Rules(search=4, stop_at=99), ""), at=5)

    sweep.run(job_with(Rules(search=4), **{f"t{n}": n + 20 for n in range(12)}))

    assert (len(sweep.replies()), len(sweep.attempts()), new_search.call_count) == (1, 4, 1)


def test_an_edit_during_a_search_keeps_its_budget(sweep):
    rules, trials = Rules(search=4), {f"t{n}": n + 20 for n in range(12)}
    sweep.ask(Edit(job_with(rules, **trials, more=1), ""), at=5)

    sweep.run(job_with(rules, **trials))

    assert [(number, ending) for _, number, ending in sweep.attempts()] == [(1, "done")] * 4


@pytest.mark.parametrize(("cancelled", "last"), [("a", "done"), ("ab", "blocked")])
def test_a_flow_goes_on_without_cancelled_trials_unless_its_sweep_has_no_other(
    sweep, cancelled, last
):
    job = job_with(a=20, b=20, c=1)
    plan = job.plan
    steps = [
        Step("tune", "", plan.trainer, grid=plan.source),
        Step("last", "", plan.trainer, after=("tune",)),
    ]
    trials = [replace(each, step="last" if each.id == "c" else "tune") for each in plan.trials]
    job = replace(job, plan=replace(plan, steps=steps, trials=trials))
    sweep.ask(Cancel(tuple(cancelled)), at=5)

    sweep.run(job)

    latest = sweep.journal.latest()
    assert step_states(job, latest)["last"].status == last
    assert sorted(resumed(job, latest, sweep.journal.folder).again) == ["a", "b"] * (last != "done")


@pytest.mark.parametrize(("needs", "kept"), [(Needs(), "edited"), (Needs(gpus=1), "first")])
def test_the_grids_copy_follows_the_plan(sweep, needs, kept):
    job, folder = job_with(a=5), sweep.journal.folder
    sweep.journal.write(job)
    (copy := folder.grid(job.plan.source.path)).parent.mkdir()
    copy.write_text("first")
    edited = replace(
        job, plan=replace(job.plan, trials=[Trial("b", 2, {"seconds": 1}, needs=needs)])
    )
    requests.keep_copy(folder, name := requests.new_name(job), Edit(edited, ""))
    folder.edited_grid(name).write_text("edited")
    requests.place_grids(sweep.journal)
    assert copy.read_text() == "first"

    sweep.run()

    assert (copy.read_text(), folder.edited_grid(name).exists()) == (kept, False)
