"""A stranger's project, unchanged, on nodes with no internet."""

import pytest

from tests.command_line import rayrig
from tests.lab.clusters import edited_list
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
        import argparse, json, os, pathlib, sys, time
        import numpy, pandas

        parser = argparse.ArgumentParser()
        parser.add_argument("--lr", type=float)
        args = parser.parse_args()
        time.sleep(10)
        had = f"3.{sys.version_info.minor} {numpy.__version__} {pandas.__version__}"
        pathlib.Path("./model.pt").write_text(f"{args.lr} {had}")
        print(json.dumps({"accuracy": 0.83 + args.lr}))
    """,
}
RAYLET = "grep -lx raylet /proc/[0-9]*/comm"


@pytest.fixture(scope="module")
def lab(running_lab):
    with running_lab(nodes=2, offline=True) as lab:
        yield lab


@pytest.mark.long
def test_one_command_takes_offline_nodes_to_ranked_results(lab, tmp_path):
    project = Project(
        tmp_path, "", [{"lr": lr} for lr in (0.1, 0.01, 0.02, 0.03)], "-i", lab.inventory
    )
    for name, text in PROJECT.items():
        project.write(name, text)
    command = ["--command", "python -m digits.train --lr {lr}", "--slots", 1]

    project.sweep(*command, "--requirements", "pyproject.toml")

    results = project.results()
    assert {result["node"] for result in results} == {"node0", "node1"}
    assert [result["ranking"] for result in results] == ["1", "4", "3", "2"]
    for result in results:
        model = project.out / "trials" / result["trial"] / "model.pt"
        assert model.read_text() == f"{result['lr']} 3.12 1.26.4 2.1.4"

    rayrig("exec", "-i", lab.inventory, "--", "pip download --no-deps --dest /tmp six==1.16.0")
    assert ssh(lab, "node1", "ls /tmp/six-*") == "/tmp/six-1.16.0-py2.py3-none-any.whl"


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
