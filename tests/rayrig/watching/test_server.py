import json
import re
import signal
import socket
import subprocess
from urllib.parse import urlsplit

import httpx
import pytest

import rayrig
from mltasks.engine.entries import JobState
from mltasks.engine.journal import read_record
from monitoring.collect import save_parquet
from rayrig.report import run_files, write_report
from rayrig.sweeps import updater
from rayrig.watching import live_report, watcher
from tests import command_line
from tests.lab.nodes import wait_until
from tests.rayrig.report.records import T0, trace
from tests.rayrig.watching.test_changes import applied


@pytest.fixture
def client(sweep):
    with (
        rayrig.watch(sweep.folder.root) as address,
        httpx.Client(base_url=address, trust_env=False, timeout=60) as client,
    ):
        yield client


def data_in(page):
    return json.loads(
        re.search('<script id="data" type="application/json">(.*?)</script>', page)[1]
    )


def news(client, revision=0):
    return client.get("news", params={"revision": revision}).json()


def test_the_changes_make_an_early_page_the_same_as_the_final_report(sweep, client):
    data = data_in(client.get("").text)
    steps = [
        lambda: (sweep.launch(), sweep.start(2), sweep.start(3, "b")),
        lambda: (sweep.report(2, 0.1), sweep.print(2, "one\n")),
        lambda: (sweep.report(2, 0.2), sweep.finish(3, error="ValueError: too wide")),
        lambda: sweep.plan({2: {"lr": 1}, 3: {"lr": 2}, 7: {"lr": 3, "new": 1}}),
        lambda: (sweep.finish(2, score=0.2), sweep.start(7), sweep.report(7, 0.5)),
        lambda: (sweep.finish(7, score=0.5, other=1), sweep.end()),
    ]
    for step in steps:
        step()
        answer = news(client, data["revision"])
        assert answer["changes"]
        data = applied(data, answer["changes"]) | {"revision": answer["revision"]}
    assert news(client, data["revision"])["changes"] == []
    write_report(sweep.folder.root, read_record(sweep.folder.root))
    offline = data_in((sweep.folder.root / "report.html").read_text())
    assert {name: data[name] for name in offline} == offline
    assert offline["standings"]["ids"] == ["t7", "t2", "t3"]


def test_a_new_best_trial_is_sent_and_read_without_the_others(sweep, client, monkeypatch):
    sweep.launch()
    for row in range(2, 42):
        sweep.start(row)
        sweep.report(row, row / 100)
    for row in range(2, 41):
        sweep.finish(row, score=row / 100)
    revision, read = news(client)["revision"], []
    monkeypatch.setattr(run_files, "read_curve", lambda path, *_: read.append(path) or {})
    sweep.finish(41, score=1.0)
    paths = [path for path, *_ in news(client, revision)["changes"]]
    assert [path for path in paths if path[0] == "trials"] == [["trials", "rows", "t41"]]
    assert [path.parent.name for path in read] == ["t41"]


def test_curves_and_logs_go_on_while_the_rest_waits_for_its_budget(sweep, client, monkeypatch):
    sweep.launch()
    sweep.start(2)
    revision = news(client)["revision"]
    monkeypatch.setattr(live_report.LiveReport, "_rebuild", lambda *_: None)
    sweep.report(2, 0.5)
    answer = news(client, revision)
    assert [["growing", "t2", "score"], [0.5]] in answer["changes"]
    sweep.print(2, "last words")
    sweep.finish(2, score=0.5)
    assert news(client, answer["revision"])["changes"] == []
    assert client.get("log", params={"trial": "t2"}).text == "last words"


def test_nothing_is_read_or_fetched_while_no_page_is_open(sweep, monkeypatch):
    events = []
    for owner, name in [(updater.Updater, "__init__"), (updater.Updater, "close")]:
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *a, r=real, n=name: events.append(n) or r(*a))
    monkeypatch.setattr(watcher, "_IDLE_SECONDS", 0)
    with rayrig.watch(sweep.folder.root) as address:
        assert events == []
        httpx.get(f"{address}news?revision=0", trust_env=False)
        wait_until(lambda: events[:2] == ["__init__", "close"])


def test_no_node_is_called_silent_before_the_last_traces_have_come(sweep, client):
    sweep.launch("a")
    sweep.start(2)
    trace(sweep.folder.root, "a", int(sweep.began) - T0, int(sweep.began) - T0 + 30)
    sweep.finish(2, score=1)
    assert "went silent" not in client.get("").text
    sweep.end()
    assert "went silent" not in client.get("").text
    save_parquet(sweep.folder.root / "traces/a")
    assert "a went silent" in client.get("").text


@pytest.mark.parametrize(
    ("ending", "tone", "text"),
    [
        (("complete",), "ended", "The sweep has ended."),
        (("stopped",), "ended", "The sweep was stopped."),
        (("broken", "Ray is gone."), "trouble", "The sweep has ended. Ray is gone."),
    ],
)
def test_the_status_says_how_the_sweep_ended(sweep, client, ending, tone, text):
    sweep.end(*ending)
    answer = news(client)
    assert (answer["tone"], answer["status"], answer["has_ended"]) == (tone, text, True)


def test_the_status_says_what_a_queued_sweep_waits_for(sweep, client):
    sweep.journal.write(JobState(waits_for="It waits for ada's sweep."))
    wait_until(lambda: news(client)["status"] == "It waits for ada's sweep.")


@pytest.mark.parametrize(
    ("method", "path", "headers", "status"),
    [
        ("GET", "/", {}, 403),
        ("GET", "/wrong/", {}, 403),
        ("GET", "/%C3%A9/", {}, 403),
        ("GET", "/{token}/", {"Host": "rebound.example"}, 403),
        ("GET", "/{token}/", {"Host": "localhost.example:80"}, 403),
        ("GET", "/{token}/", {"Host": "localhost:9"}, 200),
        ("GET", "/{token}/log?trial=t2", {"Origin": "http://other.example"}, 403),
        ("GET", "/{token}/log?trial=../..", {}, 409),
        ("GET", "/{token}/journal.sqlite", {}, 404),
        ("GET", "/{token}/news?revision=x", {}, 404),
        ("GET", "/{token}/sweeps/none/report.html", {}, 409),
        ("GET", "/{token}/cancel?trial=t2", {}, 404),
        ("POST", "/{token}/cancel?trial=t2", {}, 403),
        ("POST", "/{token}/cancel?trial=t2", {"Origin": "http://127.0.0.1:9"}, 403),
        ("POST", "/wrong/cancel?trial=t2", {"Origin": "{origin}"}, 403),
        ("POST", "/{token}/cancel?trial=t99", {"Origin": "{origin}"}, 409),
        ("POST", "/{token}/cancel?trial=2-41", {"Origin": "{origin}"}, 409),
    ],
)
def test_only_its_own_page_is_answered(client, method, path, headers, status):
    origin, token, _ = str(client.base_url).rsplit("/", 2)
    headers = {name: value.format(origin=origin) for name, value in headers.items()}
    answer = client.request(method, origin + path.format(token=token), headers=headers)
    assert answer.status_code == status
    assert token not in answer.text


def test_a_browser_that_stalls_holds_up_no_other(client):
    address = client.base_url
    with socket.create_connection((address.host, address.port)) as stalled:
        stalled.sendall(f"GET {address.path} HTTP/1.0\r\nHost: localhost\r\n\r\n".encode())
        assert stalled.recv(12) == b"HTTP/1.0 200"
        assert news(client)["revision"] >= 1


def test_the_command_prints_its_token_once_and_ctrl_c_leaves_the_sweep_alone(sweep):
    command = [command_line.RAYRIG, "watch", sweep.folder.root]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as run:
        try:
            address = run.stdout.readline().strip()
            assert "40 trials" in httpx.get(address, trust_env=False, timeout=60).text
        finally:
            run.send_signal(signal.SIGINT)
        printed = "".join(run.communicate())
    assert (run.returncode, urlsplit(address).hostname) == (0, "127.0.0.1")
    assert urlsplit(address).path.strip("/") not in printed
    assert "Traceback" not in printed
    assert not sweep.folder.stop_request.exists()


def test_a_folder_that_is_no_run_folder_is_refused(tmp_path):
    assert "is not a run folder" in command_line.rayrig("watch", tmp_path, status=2).stderr
    assert not any(tmp_path.iterdir())


def test_a_port_that_cannot_be_had_is_refused(sweep, client):
    for port, cause in [(client.base_url.port, "already in use"), (70_000, "from 1 to 65535")]:
        with (
            pytest.raises(rayrig.InputError, match=f"Port {port} .*{cause}"),
            rayrig.watch(sweep.folder.root, port=port),
        ):
            pass
