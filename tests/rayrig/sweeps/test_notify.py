"""--notify and the reservation's end, from the launcher's side."""

import time
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from unittest.mock import Mock

import pytest

from benchmarks.engine.simulation import job_of, machines_of
from mltasks.engine.entries import Notification
from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Rules
from mltasks.engine.journal import Journal
from mltasks.engine.links import Destination
from mltasks.plan import Trial
from mltasks.record import Attempt, Launch
from rayrig.sweeps import renewal
from rayrig.sweeps.notifications import checked_destinations, notifying, read_urls
from rayrig.sweeps.request import Request, plan_grid
from rayrig.sweeps.reservation import warn_of_overrun
from rayrig_common.errors import InputError
from tests.command_line import rayrig
from tests.docs.pages import ROOT
from tests.lab.nodes import wait_until
from tests.notified import TOKEN, running_service
from tests.sweeping import Project

URL = f"json://127.0.0.1:9/{TOKEN}"
SHOWS_ALL = """
    import os, psutil

    def train(params):
        print(os.environ, [each.environ() for each in psutil.Process().parents()[:3]])
        return {"score": params["x"]}
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return Project(tmp_path, SHOWS_ALL, [{"x": 1}, {"x": 2}])


def test_the_option_wins_over_the_variable(monkeypatch):
    monkeypatch.setenv("RAYRIG_NOTIFY", " a://1\nb://2?to=x,y z, a://1 ")
    assert read_urls(None) == ["a://1", "b://2?to=x,y z"]
    assert (read_urls("c://3"), read_urls([""])) == (["c://3"], [])


def test_a_services_endpoint_is_found_without_connecting_to_it():
    with running_service() as service:
        urls = [service.url, "ntfy://topic", "mailtos://me:pw@example.org?smtp=mail.example.org"]
        found = [(each.name, each.endpoint) for each in checked_destinations(urls)]
    assert (found, service.got) == (
        [
            ("JSON (URL 1)", ("127.0.0.1", service.server_port)),
            ("ntfy (URL 2)", ("ntfy.sh", 443)),
            ("E-Mail (URL 3)", ("mail.example.org", 587)),
        ],
        [],
    )


def test_a_bad_url_starts_nothing_and_is_not_repeated(project):
    told = project.sweep("--notify", URL, "--notify", f"slak://{TOKEN}", status=2)
    assert "--notify: Apprise does not take URL 2." in told.stderr
    assert (TOKEN in told.stderr, project.out.exists()) == (False, False)


def test_the_settings_file_cannot_hold_the_url(project):
    project.write("rayrig.toml", f'notify = "{URL}"')
    told = rayrig("plan", project.grid, status=2).stderr
    assert ("RAYRIG_NOTIFY" in told, TOKEN in told) == (True, False)


def test_neither_can_a_shipped_file_or_the_command(project):
    with pytest.raises(InputError, match="The command holds a URL of --notify"):
        plan_grid(Request(project.grid, command=f"echo {{x}} {URL}", notify=URL))
    project.write("start.sh", f"rayrig sweep grid.csv --notify {URL}")
    with pytest.raises(InputError, match=r"start\.sh holds a URL of --notify"):
        plan_grid(Request(project.grid, trainer=f"{project.code}/train.py", notify=URL))


@pytest.mark.ray
def test_a_detached_sweep_notifies_and_keeps_the_url_to_itself(project, tmp_path, monkeypatch):
    with running_service() as service:
        monkeypatch.setenv("RAYRIG_NOTIFY", service.url)
        told = project.sweep("--detach")
        (sent,) = wait_until(lambda: service.got)
        rayrig("attach", project.out)

    assert "Best: score 2 (higher is better) in row 3, with x=2." in sent["message"]
    assert ("reach" in told.stderr, len(service.got)) == (False, 1)
    assert "RAYRIG_NODE" in project.log(project.results()[0])
    files = (file for file in tmp_path.rglob("*") if file.is_file())
    assert [file for file in files if TOKEN.encode() in file.read_bytes()] == []
    assert not any(tmp_path.glob("cache/rayrig/private/*"))
    assert (project.out / "traces/no-raw-logs.txt").exists()


def test_a_launcher_sends_what_its_head_cannot_and_nothing_else(tmp_path):
    job = replace(job_of([]), home=str(tmp_path), inventory="nodes.yml")
    with running_service() as near, running_service() as far:
        destinations = [Destination(each.url, "JSON") for each in (near, far)]
        with (
            Journal(SweepFolder(tmp_path), create=True) as journal,
            notifying(job, None, Mock(), destinations, detach=False),
        ):
            sent = Notification(job.id, ("end",), "The end", "All done.", "success", unreached=(1,))
            journal.write(replace(sent, job="earlier", title="Old"), sent)
    assert (near.titles, far.titles) == ([], ["The end"])


def manifest(folder, expires):
    text = (ROOT / "inventories/manifest.rspec").read_text()
    attribute = f'expires="{expires.isoformat()}"' if expires else ""
    (folder / "m.rspec").write_text(text.replace('expires="2099-01-31T18:00:00Z"', attribute))
    return folder / "m.rspec"


@pytest.mark.parametrize(
    ("here", "on_head", "listed", "is_moved"), [(1, 1, 2, True), (2, 2, 1, False), (1, 3, 2, False)]
)
def test_attach_moves_the_reservations_end_only_to_a_later_day(
    tmp_path, monkeypatch, caplog, here, on_head, listed, is_moved
):
    def job_until(day):
        expiry = datetime(2099, 1, day, tzinfo=UTC).timestamp()
        return replace(job_of([], Rules(deadline=expiry, expiry=expiry)), inventory=str(nodes))

    nodes = manifest(tmp_path, datetime(2099, 1, listed, tzinfo=UTC))
    with Journal(SweepFolder(tmp_path), create=True) as journal:
        journal.write(job_until(here))
        running = Mock(journal=journal, has_ended=False, adapted=lambda rules: rules)
        running.catch_up = lambda: journal.write(job_until(on_head))
        monkeypatch.setattr(renewal, "RunningJob", lambda _: running)
        renewal.heed_renewal(tmp_path)

    deadlines = [call.args[0].rules.deadline for call in running.send.call_args_list]
    assert deadlines == [job_until(listed).rules.deadline] * is_moved
    assert ("keeps its later end" in caplog.text) != is_moved


def test_the_deadline_can_be_the_manifests_expiry(tmp_path):
    expires = datetime.now(UTC) + timedelta(days=1)
    rules = Request(tmp_path, manifest(tmp_path, expires), deadline="expiry").rules()
    assert (rules.deadline, rules.stop_at) == (expires.timestamp(), expires.timestamp() - 900)


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        (lambda _: None, "there is no -i"),
        (lambda folder: manifest(folder, None), "does not say when its reservation ends"),
        (lambda _: ROOT / "inventories/slurm.yml", "does not say when its reservation ends"),
        (lambda folder: manifest(folder, datetime(2020, 1, 2, tzinfo=UTC)), "ended on 2020-01-0"),
    ],
)
def test_without_an_expiry_that_deadline_is_refused(tmp_path, nodes, message):
    with pytest.raises(InputError, match=message):
        Request(tmp_path, nodes(tmp_path), deadline="expiry").rules()


@pytest.mark.parametrize(
    ("hours", "stop_at", "expected"),
    [(100, None, ""), (2, None, "The work will not fit"), (100, 200, "before the deadline")],
)
def test_a_launch_warns_if_it_has_grounds(tmp_path, caplog, hours, stop_at, expected):
    now = time.time()
    rules = Rules(expires=now + hours * 3600, stop_at=stop_at and now + stop_at * 3600)
    job = replace(job_of([Trial(f"t{n}", n, {}) for n in range(20)], rules), requested=now)
    hour_each = [Attempt(f"t{n}", 1, "node0", 0, 1, 0, 3600, "done") for n in range(10)]
    with Journal(SweepFolder(tmp_path), create=True) as journal:
        journal.write(*hour_each, Launch(0, 0, machines_of(1, 2)))
        warn_of_overrun(job, journal)
    assert [expected in message for message in caplog.messages] == [True] * bool(expected)
