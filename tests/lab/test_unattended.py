"""With no launcher alive: the head's notifications, and a run folder that is made anew."""

import json
import shlex
import shutil
import subprocess
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path

import pytest

from mltasks.engine.folder import SweepFolder
from mltasks.engine.journal import Journal
from tests import notified
from tests.command_line import RAYRIG, rayrig
from tests.lab.clusters import NODES
from tests.lab.nodes import ssh, ssh_command, wait_until
from tests.sweeping import Project, read_results

URL = f"json://127.0.0.1:8642/{notified.TOKEN}"
TRAINER = """
    import os, time

    def train(params, trial):
        while params["x"] == 2 and not os.path.exists(params["gate"]):
            time.sleep(0.1)
        (trial.dir / "model").write_text(str(params["x"]))
        return {"score": params["x"]}
"""


@contextmanager
def service_on_head(lab):
    """On the head's own loopback, which nothing else can reach. Gives a wait for a notification."""
    code = shlex.quote(Path(notified.__file__).read_text())
    script = f"/opt/rayrig/bin/in-env python -c {code} 8642 & read _; kill $!"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(ssh_command(lab, "node0", script), **pipes) as service:
        try:
            service.stdout.readline()
            yield lambda: json.loads(service.stdout.readline())
        finally:
            service.stdin.close()


def gated(folder, inventory):
    """Its second trial waits for a file on node1."""
    gate = f"/dev/shm/{folder.parent.name}-{folder.name}"
    rows = [{"x": x, "gate": gate, "node": "node1"} for x in (1, 2)]
    return Project(folder, TRAINER, rows, "-i", inventory, "--slots", 2), gate


def expiring(lab, manifest, seconds):
    (variables := manifest.with_name("group_vars")).mkdir(exist_ok=True)
    (variables / "all.yml").write_text(f"ansible_ssh_private_key_file: {lab.key}")
    expires = (datetime.now(UTC) + timedelta(seconds=seconds)).isoformat()
    manifest.write_text(lab.manifest.read_text().replace("<rspec ", f'<rspec expires="{expires}" '))
    return manifest


def notifiers(lab):
    return ssh(lab, "node0", "pgrep -f 'mltasks[.]engine[.]notify'", status=None)


def test_a_detached_sweep_notifies_from_the_head_and_is_rebuilt_from_there(steady_lab, tmp_path):
    project = Project(tmp_path, TRAINER, [{"x": 1}, {"x": 3}], "-i", steady_lab.inventory)
    with service_on_head(steady_lab) as receive:
        told = project.sweep("--detach", "--notify", URL, "--notify", "json://127.0.0.1:9")
        shutil.rmtree(project.out)
        sent = receive()

    assert "node0 cannot reach JSON (URL 2). No notification" in " ".join(told.stderr.split())
    assert sent["title"] == "Sweep run finished"
    assert "Best: score 3 (higher is better) in row 3" in sent["message"]
    wait_until(lambda: not notifiers(steady_lab))
    rayrig("attach", project.out, "-i", steady_lab.inventory)
    assert [result["score"] for result in project.results()] == ["1", "3"]
    files = (file for file in project.out.rglob("*") if file.is_file())
    assert not any(notified.TOKEN.encode() in file.read_bytes() for file in files)


def test_a_running_sweep_goes_on_in_a_new_folder_with_another_list(steady_lab, tmp_path):
    first, second = (shutil.copy(steady_lab.inventory, tmp_path / f"{n}.yml") for n in "ab")
    project, gate = gated(tmp_path, first)
    project.sweep("--detach")
    shutil.rmtree(project.out)
    Path(first).unlink()

    with subprocess.Popen([RAYRIG, "attach", new := tmp_path / "new", "-i", second]) as attach:
        try:
            wait_until(lambda: (new / "results.csv").exists() or attach.poll())
        finally:
            ssh(steady_lab, "node1", f"touch {gate}")
        assert attach.wait(300) == 0

    models = [(new / "trials" / each["trial"] / "model").read_text() for each in read_results(new)]
    assert (models, (new / "input/grid.csv").exists()) == (["1", "2"], True)


@pytest.mark.long
def test_a_lost_node_is_told(steady_lab, tmp_path):
    project, gate = gated(tmp_path, steady_lab.inventory)
    with service_on_head(steady_lab) as receive:
        project.sweep("--detach", "--notify", URL)
        wait_until(lambda: "1 done" in rayrig("report", project.out).stdout)
        steady_lab.kill("node2")
        try:
            assert receive()["title"] == "Sweep run: node2 is lost"
        finally:
            steady_lab.boot()
            ssh(steady_lab, "node1", f"touch {gate}")
        rayrig("attach", project.out)
        assert receive()["title"] == "Sweep run finished"


@pytest.mark.long
def test_a_sweep_that_waits_in_the_queue_notifies_after_a_reboot(steady_lab, tmp_path):
    (tmp_path / "second").mkdir()
    gate = f"/dev/shm/{tmp_path.parent.name}-{tmp_path.name}"
    first = Project(tmp_path, TRAINER, [{"x": 2, "gate": gate, "alone": True}])
    second = Project(tmp_path / "second", TRAINER, [{"x": 3}])
    for project in (first, second):
        told = project.sweep("-i", steady_lab.inventory, "--detach", "--notify", URL)
    assert "number 2 in the queue" in told.stderr
    steady_lab.kill("node0")
    steady_lab.boot()
    with service_on_head(steady_lab) as receive:
        for node in NODES:
            ssh(steady_lab, node, f"touch {gate}")
        messages = (receive()["message"] for _ in range(5))  # Workers may be lost meanwhile.
        ends = list(islice((each for each in messages if "Best" in each), 2))
    for project in (first, second):
        rayrig("attach", project.out)
    assert sorted(each.splitlines()[1][:13] for each in ends) == ["Best: score 2", "Best: score 3"]


@pytest.mark.long
def test_the_reminder_follows_an_ended_sweep_across_a_reboot(steady_lab, tmp_path):
    manifest = expiring(steady_lab, tmp_path / "m.rspec", 100)
    project = Project(tmp_path, TRAINER, [{"x": 1}], "-i", manifest, "--deadline", "expiry")
    with service_on_head(steady_lab) as receive:
        project.sweep("--detach", "--notify", URL)
        assert "The reservation ends in" in receive()["message"]
    steady_lab.kill("node0")
    steady_lab.boot()
    with service_on_head(steady_lab) as receive:
        assert "The sweep has ended. The head holds results" in receive()["message"]
    rayrig("attach", project.out)
    wait_until(lambda: not notifiers(steady_lab))


@pytest.mark.long
def test_a_renewed_manifest_moves_the_deadline_and_restarts_nothing(steady_lab, tmp_path):
    def hours_left():
        with Journal(SweepFolder(project.out)) as journal:
            job = journal.job()
        times = (job.rules.stop_at, job.rules.expires)
        return job.id, *(round((each - job.requested) / 3600) for each in times)

    project, gate = gated(tmp_path, expiring(steady_lab, tmp_path / "m.rspec", 2 * 3600))
    try:
        project.sweep("--deadline", "expiry", "--detach")
        job_id, *hours = hours_left()
        assert hours == [2, 2]
        project.options = (
            "-i",
            expiring(steady_lab, tmp_path / "new.rspec", 5 * 3600),
            "--slots",
            2,
        )
        assert "reservation now ends" in project.sweep("--deadline", "expiry", "--detach").stderr
        assert hours_left() == (job_id, 5, 5)
        expiring(steady_lab, tmp_path / "new.rspec", 9 * 3600)
        with subprocess.Popen([RAYRIG, "attach", project.out]) as attach:
            wait_until(lambda: hours_left() == (job_id, 9, 9) or attach.poll() is not None, 60)
            attach.kill()
        assert hours_left() == (job_id, 9, 9)
    finally:
        ssh(steady_lab, "node1", f"touch {gate}")
    rayrig("attach", project.out)
    assert [result["attempts"] for result in project.results()] == ["1", "1"]
