"""A stranger's project, unchanged, on nodes with no internet."""

import signal
from pathlib import Path

import pytest

from tests.command_line import rayrig
from tests.lab.clusters import alive, edited_list, opened, ray_processes
from tests.lab.nodes import ssh
from tests.sweeping import Project

PROJECT = {
    "pyproject.toml": """
        [project]
        name = "digits"
        version = "0.3"
        requires-python = "==3.12.*"
        dependencies = ["numpy<2", "pandas~=2.1.0"]
    """,
    "src/digits/__init__.py": "",
    "src/digits/train.py": """
        import argparse, os, pathlib, sys, time
        import numpy, pandas

        parser = argparse.ArgumentParser()
        parser.add_argument("--lr", type=float)
        parser.add_argument("--augment", action="store_true")
        args = parser.parse_args()
        time.sleep(20)
        had = f"3.{sys.version_info.minor} {numpy.__version__} {pandas.__version__}"
        pathlib.Path("./model.pt").write_text(f"{args.lr} {had}")
        print("Logging in with", token := os.environ["HUB_TOKEN"])
        assert token.endswith("4f9a")
        print(f"Test accuracy: {0.8 + args.lr + 0.03 * args.augment:.2f}")
    """,
}
SECRET = "hub_x7Kq2mZp4f9a"
RAYLET = "grep -lx raylet /proc/[0-9]*/comm"


@pytest.fixture(scope="module")
def lab(running_lab):
    with running_lab(nodes=2, offline=True) as lab:
        yield lab


@pytest.mark.long
def test_one_command_takes_offline_nodes_to_ranked_results(lab, tmp_path, monkeypatch):
    monkeypatch.setenv("HUB_TOKEN", SECRET)
    rows = [{"lr": "0.1 | 0.01", "augment": "true | false"}]
    project = Project(tmp_path, "", rows, "-i", lab.inventory)
    for name, text in PROJECT.items():
        project.write(name, text)
    command = ["--command", "python -m digits.train {args}", "--metric", "test accuracy"]

    project.sweep(*command, "--requirements", "pyproject.toml", "--env", "HUB_TOKEN", "--slots", 1)

    results = project.results()
    assert min(results, key=lambda result: result["started"])["node"] == "node0"
    assert {result["node"] for result in results} == {"node0", "node1"}
    ranked = sorted(results, key=lambda result: result["ranking"])
    assert [result["test accuracy"] for result in ranked] == ["0.93", "0.9", "0.84", "0.81"]
    for file in filter(Path.is_file, project.out.rglob("*")):
        assert SECRET.encode() not in file.read_bytes(), file
    for result in results:
        model = project.out / "trials" / result["trial"] / "model.pt"
        assert model.read_text() == f"{result['lr']} 3.12 1.26.4 2.1.4"

    rayrig("exec", "-i", lab.inventory, "--", "uv pip install --target /tmp/site six==1.16.0")
    assert ssh(lab, "node1", "ls -d /tmp/site/six-*") == "/tmp/site/six-1.16.0.dist-info"

    assert ssh(lab, "node0", "ls -d /opt/rayrig/bundles/libraries-*", status=None) == ""
    ray = [ray_processes(lab, node) for node in ("node0", "node1")]
    rayrig("up", "-i", lab.inventory)
    ssh(lab, "node1", "/opt/rayrig/bin/in-env python -c 'import keras'")
    with opened(lab.inventory, "jupyter") as printed:
        assert any("lab?token=" in line for line in printed)
    assert [ray_processes(lab, node) for node in ("node0", "node1")] == ray


@pytest.mark.long
def test_a_package_is_added_to_offline_nodes_and_removed_with_no_restart(lab, tmp_path):
    rayrig("up", "-i", lab.inventory)
    names = [node.name for node in lab.layout.nodes]
    raylets = [ssh(lab, name, RAYLET) for name in names]
    tabulate = "/opt/rayrig/bin/in-env tabulate --help >/dev/null && echo there"

    added = {"rayrig_pip_packages": ["tabulate", "numpy"]}
    rayrig("up", "-i", edited_list(lab, tmp_path, names, all=added))
    assert [ssh(lab, name, tabulate) for name in names] == ["there"] * 2

    rayrig("up", "-i", lab.inventory)
    assert ssh(lab, "node1", tabulate, status=None) == ""
    assert all(raylets)
    assert [ssh(lab, name, RAYLET) for name in names] == raylets


@pytest.mark.long
def test_ctrl_c_while_workers_join_leaves_what_the_next_sweep_finishes(start_lab, tmp_path, capfd):
    lab, hurry = start_lab(nodes=2), "/tmp/hurry"
    trainer = f"""
        import os, time

        def train(params):
            while not os.path.exists("{hurry}"):
                time.sleep(0.1)
            return {{"score": params["x"]}}
    """
    project = Project(tmp_path, trainer, [{"x": "1 | 2"}], "-i", lab.inventory, "--python", "3.11")

    with project.launcher() as launcher:
        copying = "/opt/rayrig/bundles/env.scratch/new"
        ssh(lab, "node1", f"timeout 200 sh -c 'until test -d {copying}; do sleep 0.05; done'")
        launcher.send_signal(signal.SIGINT)
        assert launcher.wait() == 1
    said = capfd.readouterr().err
    assert "set-up was interrupted" in said
    assert "traces" not in said
    for node in ("node0", "node1"):
        ssh(lab, node, f"touch {hurry}")
    project.sweep()

    assert [result["score"] for result in project.results()] == ["1", "2"]
    assert alive(lab.inventory) == ["node0", "node1"]
