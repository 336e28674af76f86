"""With no launcher alive: the head's notifications, and a run folder that is made anew."""

import json
import shlex
import shutil
import subprocess
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from tests import notified
from tests.command_line import RAYRIG, rayrig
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
def test_the_reminder_follows_an_ended_sweep_across_a_reboot(steady_lab, tmp_path):
    expires = datetime.now(UTC) + timedelta(seconds=150)
    (tmp_path / "group_vars").mkdir()
    (tmp_path / "group_vars/all.yml").write_text(f"ansible_ssh_private_key_file: {steady_lab.key}")
    text = steady_lab.manifest.read_text()
    (manifest := tmp_path / "m.rspec").write_text(
        text.replace("<rspec ", f'<rspec expires="{expires.isoformat()}" ')
    )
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
