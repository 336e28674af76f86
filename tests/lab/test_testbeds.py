"""From what a testbed hands out to a finished sweep, with one command."""

import csv
import subprocess

import pytest

from provision.lab.options import System
from tests.command_line import rayrig
from tests.lab.nodes import ssh, wait_until

TRAINER = """
import os, time

def train(params, trial):
    import tensorflow as tf

    time.sleep(5)
    return {"score": int(tf.square(params["x"])), "host": os.uname().nodename}
"""


@pytest.fixture
def agent(tmp_path_factory, monkeypatch):
    socket = tmp_path_factory.mktemp("agent") / "socket"
    monkeypatch.setenv("SSH_AUTH_SOCK", str(socket))
    with subprocess.Popen(["ssh-agent", "-D", "-a", socket], stdout=subprocess.DEVNULL) as process:
        wait_until(socket.exists)
        yield
        process.terminate()


def sweep_and_check(lab, node_list, folder):
    names = {node.name for node in lab.layout.nodes}
    numbers = range(2 * len(names))
    (folder / "train.py").write_text(TRAINER)
    (folder / "grid.csv").write_text("\n".join(["x", *map(str, numbers)]))
    options = ("--trainer", "train.py:train", "--slots", 1, "--out", "run")
    rayrig("sweep", "grid.csv", "-i", node_list, *options, cwd=folder)

    with (folder / "run/results.csv").open(encoding="utf-8-sig") as results:
        rows = list(csv.DictReader(results))
    assert [(row["status"], float(row["score"])) for row in rows] == [
        ("done", x * x) for x in numbers
    ]
    assert {(row["node"], row["host"]) for row in rows} == {(name, name) for name in names}
    for name in names:
        traces = [path.name for path in (folder / "run/traces" / name).rglob("*")]
        assert any("atop" in trace for trace in traces)
        assert any("netdata" in trace for trace in traces)


@pytest.mark.long
@pytest.mark.usefixtures("agent")
def test_a_manifest_of_offline_nodes_behind_a_bastion_is_enough(start_lab, tmp_path):
    lab = start_lab(nodes=3, bastion=True, offline=True, lan=True)
    subprocess.run(["ssh-add", "-q", lab.key], check=True)
    manifest = tmp_path / "experiment.mrspec"
    manifest.write_text(lab.manifest.read_text())

    sweep_and_check(lab, manifest, tmp_path)

    for node in lab.layout.nodes:
        assert f"--node_ip_address={node.lan.ip}" in ssh(lab, node.name, "ps -ww -C raylet -o args")


@pytest.mark.long
@pytest.mark.parametrize("system", [s for s in System if s == "debian-11" or "ubuntu" in s])
def test_nodes_of_other_systems_run_a_sweep(start_lab, tmp_path, system):
    lab = start_lab(nodes=2, system=system)
    assert system.partition("-")[2] in ssh(lab, "node0", "grep VERSION_ID /etc/os-release")
    sweep_and_check(lab, lab.inventory, tmp_path)
