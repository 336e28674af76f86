"""Which notifications a journal gives, and their way through Apprise to a server on loopback."""

import socket
import sys
import time
from dataclasses import replace

import pytest

from benchmarks.engine.simulation import job_of
from mltasks.engine import supervisor
from mltasks.engine.entries import JobState, Notice, Notification
from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Rules
from mltasks.engine.journal import Journal
from mltasks.engine.links import Destination, destination_links, read_links, save_links
from mltasks.engine.notify import notifier, process
from mltasks.engine.notify.due import Due
from mltasks.engine.notify.fetched import fetching
from mltasks.engine.policy.reservation import OverrunWarning
from mltasks.goal import Goal
from mltasks.plan import Step, Trial
from mltasks.record import Attempt
from tests.notified import TOKEN, running_service

HOUR = 3600
TRIALS = [
    Trial(f"t{row}{seed}", row, {"lr": lr, "seed": seed}, seed=seed)
    for row, lr in ((2, 0.1), (3, 0.01))
    for seed in range(2)
]
JOB = replace(
    job_of(TRIALS, Rules(Goal.parse("loss"))), home="/home/ann/my runs/a", notify=("JSON",)
)


def reserved(hours):
    return replace(JOB, rules=replace(JOB.rules, expiry=hours * HOUR, expires=hours * HOUR))


RESERVED = reserved(10)


def done(trial, loss, at=1):
    return Attempt(trial, 1, "node0", 0, 1, 0, at, "done", metrics={"loss": loss})


def failed(trial):
    return Attempt(trial, 1, "node0", 0, 1, 0, 1, "failed", "ValueError: <b>no</b>")


@pytest.fixture
def journal(tmp_path):
    (folder := SweepFolder(tmp_path / "run")).private.mkdir(parents=True)
    folder.links.touch()
    with Journal(folder, create=True) as journal:
        yield journal


def titles(due, now):
    return [notification.title for notification in due.take(now)]


def test_the_best_is_the_rankings_and_not_the_luckiest_seed(journal):
    results = [done("t20", 0.1), done("t21", 0.9), done("t30", 0.3), done("t31", 0.5)]
    journal.write(JOB, *results, JobState(ending="complete"))

    (sent,) = Due(journal, JOB, 0).take(0)

    assert (sent.title, sent.level) == ("Sweep a finished", "success")
    assert sent.body.splitlines() == [
        "4 trials: 4 done.",
        "Best: loss 0.4 (lower is better) in row 3, with lr=0.01; the mean of 2 seeds.",
        "For the results: rayrig attach '/home/ann/my runs/a'",
    ]


@pytest.mark.parametrize(
    ("ending", "expected"),
    [
        (None, []),
        ("stopped", []),
        ("complete", ["Sweep a finished with failures"]),
        ("max_fails", ["Sweep a ended by failures"]),
        ("deadline", ["Sweep a ended at its deadline"]),
        ("broken", ["Sweep a broke off"]),
        ("refused", ["Sweep a could not start"]),
    ],
)
def test_each_ending_but_a_stop_is_told_once(journal, ending, expected):
    journal.write(JOB, done("t20", 0.1), failed("t30"), JobState(ending=ending))
    sent = (due := Due(journal, JOB, 0)).take(0)

    assert [each.title for each in sent] == expected
    for each in sent:
        assert "4 trials: 1 done, 1 failed, 2 pending." in each.body
        assert "from only 1 of 2 seeds.\nRow 3 (lr 0.01, seed 0) failed: " in each.body
        assert "failed: ValueError: <b>no</b>" in each.body
    journal.write(*sent)
    assert due.take(1) == Due(journal, JOB, 1).take(1) == []


def test_a_flow_tells_of_its_steps(journal):
    trainer = JOB.plan.trainer
    steps = [
        Step("tune", "a", trainer, grid=JOB.plan.source, metric="loss"),
        Step("last", "b", trainer),
    ]
    trials = [Trial("t", 2, {"lr": 0.1}, step="tune"), Trial("u", 1, {}, step="last")]
    flow = replace(JOB, plan=replace(JOB.plan, steps=steps, trials=trials))
    journal.write(flow, done("t", 0.2), failed("u"), JobState(ending="complete"))

    (sent,) = Due(journal, flow, 0).take(0)

    assert sent.title == "Flow a finished with failures"
    assert sent.body.splitlines()[:3] == [
        "2 steps: 1 done, 1 failed.",
        "Best of tune: loss 0.2 (lower is better) in row 2, with lr=0.1.",
        "Step last failed: ValueError: <b>no</b>",
    ]


def test_nodes_lost_together_are_told_together_and_only_once(journal):
    def lost(node, at):
        return Notice(at, f"{node} has left.", f"{node} is lost")

    job = replace(JOB, requested=50)
    journal.write(lost("earlier", 10), job, lost("n1", 100), Notice(100, "n3 is being drained."))
    due = Due(journal, job, 100)
    assert due.take(101) == []
    journal.write(lost("n2", 102))

    (sent,) = due.take(104)

    assert (sent.title, sent.body) == (
        "Sweep a: n1 is lost, n2 is lost",
        "n1 has left.\nn2 has left.",
    )
    journal.write(sent, lost("n1", 200))
    assert due.take(300) == Due(journal, job, 300).take(300) == []


def test_the_reminder_comes_an_hour_before_the_expiry_although_the_sweep_ended_long_ago(journal):
    journal.write(RESERVED, done("t20", 0.1), JobState(ending="stopped"))
    due = Due(journal, RESERVED, 0)

    assert (titles(due, 8.9 * HOUR), due.awaits_expiry(8.9 * HOUR)) == ([], True)
    assert titles(due, 9 * HOUR) == ["Sweep a: the reservation ends in 60 min"]
    assert (titles(due, 9.5 * HOUR), due.awaits_expiry(9.5 * HOUR)) == ([], False)
    journal.write(reserved(20))  # It is renewed.
    assert (titles(due, 18 * HOUR), len(titles(due, 19 * HOUR))) == ([], 1)


def test_the_reminder_is_silent_for_as_long_as_all_is_fetched(journal):
    journal.write(RESERVED, done("t20", 0.1))
    due = Due(journal, RESERVED, 0)
    with fetching(journal.folder, 0, is_once=True):
        pass
    assert titles(due, 9.1 * HOUR) == []

    with fetching(journal.folder, journal.last_seq(), is_once=False):
        journal.write(done("t21", 0.1))
        assert titles(due, 9.2 * HOUR) == []
    assert titles(due, 9.21 * HOUR) == []  # The launcher is fetching the traces.
    assert titles(due, 9.5 * HOUR) == ["Sweep a: the reservation ends in 30 min"]


def test_a_released_sweep_gets_no_reminder(journal):
    journal.write(RESERVED, done("t20", 0.1), JobState(ending="stopped"))
    journal.folder.journal.unlink()
    assert titles(Due(journal, RESERVED, 0), 9.5 * HOUR) == []


def test_work_that_will_not_fit_is_warned_of_once_when_the_estimate_is_steady():
    warning, rules = OverrunWarning(), RESERVED.rules
    estimates = {0: None, 10: 20 * HOUR, 15: HOUR, 20: 11 * HOUR, 25: 11 * HOUR}
    assert not any(warning.notices(rules, left, now) for now, left in estimates.items())

    (notice,) = warning.notices(rules, 11 * HOUR, 30)

    assert "needs about 11 h more, and the reservation ends in 10.0 h. Extend" in notice.message
    assert warning.notices(rules, 11 * HOUR, 60) == []
    assert len(warning.notices(reserved(10.5).rules, 11 * HOUR, 90)) == 1


def test_work_that_will_not_fit_is_told_again_after_an_extension_but_not_a_restart(journal):
    journal.write(JOB)
    due, sent = Due(journal, JOB, 0), []
    for now, hours in ((0, 10), (100, 10), (200, 12)):
        warning, rules = OverrunWarning(), reserved(hours).rules
        for moment in (now, now + 10):
            journal.write(*warning.notices(rules, 20 * HOUR, moment))
        sent += titles(due, now + 20)
    assert sent == [
        f"Sweep a: the work will not fit before 1970-01-01 {h}:00 UTC" for h in (10, 12)
    ]


@pytest.fixture
def service():
    with running_service() as service:
        yield service


def ended_job(journal, *urls, job=JOB):
    """With its links in a private folder, as on this machine."""
    job = replace(job, private=str(journal.folder.root.with_name("private")))
    ports = [int(url.split(":")[2].split("/")[0]) for url in urls]
    places = [Destination(u, f"S{n}", ("127.0.0.1", ports[n])) for n, u in enumerate(urls)]
    save_links(job, destination_links(places))
    journal.write(job, done("t20", 0.1), JobState(ending="complete"))
    return job


def notices(journal):
    return [notice.message for notice in journal.all(Notice)]


def test_the_supervisor_has_the_end_sent_once_and_drops_the_url(journal, service, tmp_path):
    job = ended_job(journal, service.url)
    links = read_links(job, journal.folder)

    supervisor.supervise(journal.folder)

    assert (service.titles, service.got[0]["type"]) == (["Sweep a finished"], "success")
    assert not (tmp_path / "private").exists()
    save_links(job, links)  # As if the power had been cut before that.
    notifier.notify(journal.folder)
    assert len(service.got) == 1


def test_services_that_fail_keep_none_from_its_notification(journal, service, monkeypatch):
    monkeypatch.setattr(notifier, "SEND_SECONDS", 1)
    with running_service() as refusing, running_service() as hanging, socket.socket() as closed:
        refusing.status = 403
        hanging.answers.clear()
        closed.bind(("127.0.0.1", 0))
        nowhere = f"json://127.0.0.1:{closed.getsockname()[1]}/{TOKEN}"
        ended_job(journal, hanging.url + "?rto=600", refusing.url, nowhere, service.url)
        notifier.notify(journal.folder)

    assert service.titles == hanging.titles == ["Sweep a finished"]
    warning, hung, refused, unreached = notices(journal)[:4]
    assert "cannot reach S2" in warning
    assert 'could not send "Sweep a finished" to S0: it refused, or did not answer' in hung
    assert ("to S1: it refused" in refused, "to S2: it is out of reach" in unreached) == (True,) * 2
    assert [each.unreached for each in journal.all(Notification)] == [(2,)]
    assert TOKEN not in str(journal.rows_after(0))


def test_a_head_on_which_apprise_cannot_load_leaves_it_to_the_launcher(
    journal, service, monkeypatch
):
    monkeypatch.setitem(sys.modules, "mltasks.engine.notify.services", None)
    ended_job(journal, service.url)
    notifier.notify(journal.folder)
    assert "the head lacks a package" in notices(journal)[-1]
    assert [each.unreached for each in journal.all(Notification)] == [(0,)]


def test_the_supervisor_leaves_while_a_service_still_hangs(journal, monkeypatch):
    monkeypatch.setattr(process, "_ANSWER_SECONDS", 0)
    journal.write(
        JOB, JobState(ending="complete"), Notification(JOB.id, ("end",), "", "", "success")
    )
    process.finish(JOB, journal.folder)
    assert ["no answer so far" in message for message in notices(journal)] == [True]


def test_the_url_outlasts_the_sweep_until_the_reminder_is_sent(journal, service, monkeypatch):
    monkeypatch.setattr(process, "start", lambda *_: None)
    monkeypatch.setattr(process, "finish", lambda *_: None)
    now = time.time()
    job = replace(JOB, requested=now - 9 * HOUR, rules=Rules(expires=now + 1800), inventory="n.xml")
    ended_job(journal, service.url, job=job)
    journal.write(done("t21", 0.1, now))
    links = (journal.folder.root.with_name("private") / "links.json").read_text()
    journal.folder.links.write_text(links[:-1] + ', "/env/KEY": "secret"}')

    supervisor.supervise(journal.folder)

    assert journal.folder.links.read_text() == links
    monkeypatch.setattr("mltasks.engine.notify.due._QUIET_SHARE", 0)
    notifier.notify(journal.folder)
    assert sorted(service.titles) == ["Sweep a finished", "Sweep a: the reservation ends in 30 min"]
    assert not journal.folder.links.exists()
