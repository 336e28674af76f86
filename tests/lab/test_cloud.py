"""Rented machines that are really there: lab nodes, behind a moto server or as a provider."""

import os
import signal
import subprocess

import pytest
import yaml

from mltasks.engine.journal import read_record
from provision.cloud.fleet import Fleet
from provision.cloud.leases import read_leases
from provision.cloud.resizing import delete_cluster, resize
from provision.converge.outcome import Outcome, silent
from provision.inventory import read_inventory
from tests.clouds.ec2 import running_ec2
from tests.command_line import RAYRIG, rayrig, rayrig_json
from tests.lab.clusters import NODES, alive
from tests.lab.nodes import ssh, wait_until
from tests.lab.test_sweep import gated_project
from tests.sweeping import Project


def lab_file(lab, folder, **keys):
    path = folder / "lab.yml"
    path.write_text(yaml.safe_dump({"provider": "lab", "lab": str(lab.folder)} | keys))
    return path


def switched_on(lab):
    return [node.name for node in lab.layout.nodes if lab.first_process(node.name)]


@pytest.mark.long
@pytest.mark.parametrize("provider", ["ec2", "lab"])
def test_new_machines_are_waited_for_and_logged_in_to(start_lab, provider, monkeypatch, tmp_path):
    lab, hosts = start_lab(nodes=2), {}

    def converge(cluster):
        hosts.update(cluster.on_each(lambda remote: remote.run(["hostname"])))
        return Outcome(())

    with running_ec2(monkeypatch, tmp_path, lab) as ec2:
        path = ec2.file(count=2) if provider == "ec2" else lab_file(lab, tmp_path, count=3)
        fleet = Fleet(read_inventory(path))
        outcome = resize(fleet, converge, silent)
        assert hosts == {"node0": b"node0\n", "node1": b"node1\n"}
        assert list(outcome.failures) == ([] if provider == "ec2" else ["node2"])
        delete_cluster(fleet)
        assert switched_on(lab) == []


@pytest.mark.long
def test_a_sweep_rents_ec2_machines_and_gives_them_back(shared_lab, monkeypatch, tmp_path):
    trainer = "def train(params):\n    return {'score': params['x'] ** 2}"
    project = Project(tmp_path, trainer, [{"x": x, "node": NODES[x % 2]} for x in range(4)])
    with running_ec2(monkeypatch, tmp_path, shared_lab) as ec2:
        path = ec2.file(count=3, spot=True)
        with subprocess.Popen([RAYRIG, "up", "-i", path], start_new_session=True) as first:
            wait_until(lambda: ec2.instances, pause=0.01)
            os.killpg(first.pid, signal.SIGKILL)
        rayrig("up", "-i", path)
        assert alive(path) == NODES
        assert len(ec2.backend.all_instances()) == 3
        assert rayrig_json("up", "-i", path)["changed"] == 0

        project.sweep("-i", ec2.file(count=2, spot=True), "--down")
        assert ec2.resources() == []
    assert switched_on(shared_lab) == []
    assert [(row["node"], row["score"]) for row in project.results()] == [
        (NODES[x % 2], str(x**2)) for x in range(4)
    ]
    leases = read_leases(project.out)
    assert [(lease.node, lease.spot) for lease in leases] == [("node0", False), ("node1", True)]


@pytest.mark.long
def test_workers_come_are_replaced_when_reclaimed_and_go_when_idle(shared_lab, tmp_path):
    lab = shared_lab
    project, gate = gated_project(tmp_path, *[{"gated": 1}] * 3)
    path = lab_file(lab, tmp_path, max=2, idle_seconds=1)

    def runs_on(node):
        return ssh(lab, node, f"cat {gate}.ledger", status=None).split()

    lab.kill()
    with project.launcher("-i", path, "--slots", 1) as launcher:
        wait_until(lambda: all(map(runs_on, NODES)), 800, pause=2)
        with Fleet(read_inventory(path)).identity.lock("resize"):  # Once it has quite joined.
            lab.kill("node2")
        wait_until(lambda: len(runs_on("node2")) == 2, 300, pause=2)
        ssh(lab, "node1", f"touch {gate}")
        wait_until(lambda: switched_on(lab) == ["node0", "node2"], 300)
        for node in ("node0", "node2"):
            ssh(lab, node, f"touch {gate}")
        assert launcher.wait(300) == 0
    assert switched_on(lab) == ["node0"]

    attempts = read_record(project.out).attempts
    assert sorted(each.node for each in attempts if each.ending == "done") == NODES
    assert {(each.node, each.ending) for each in attempts if each.error} == {("node2", "lost")}
    head, drained, reclaimed, replacement = read_leases(project.out)
    assert head.since < drained.since < reclaimed.until < replacement.since < drained.until
    assert drained.until < replacement.until == head.until
    for node in NODES:
        assert (project.out / "traces" / node / "atop.parquet").exists()
    assert "node-hours" in (project.out / "report.html").read_text()
