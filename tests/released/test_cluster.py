"""A cluster that a release brought up takes today's `up`, and then runs a sweep."""

import json
import os
import subprocess
import sys

import pytest

from tests.command_line import rayrig, rayrig_json
from tests.lab.conftest import running_lab, start_lab  # noqa: F401 - fixtures
from tests.released.differences import lost_keys
from tests.released.stored import HERE, RELEASES, Stored
from tests.sweeping import read_results


@pytest.fixture(params=RELEASES)
def release(request):
    return request.param


@pytest.fixture
def released_json(release, tmp_path):
    """Runs a command of the release, from its source in the history and today's dependencies."""
    archive = subprocess.run(["git", "archive", release], cwd=HERE.parents[1], capture_output=True)
    if archive.returncode:
        pytest.skip(f"this copy lacks the history that holds release {release}")
    source = tmp_path / "source"
    source.mkdir()
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=source, check=True)

    def python(*arguments):
        command, variables = [sys.executable, "-P", *arguments], {"PYTHONPATH": str(source)}
        return subprocess.check_output(command, env=os.environ | variables, text=True)

    assert python("-c", "import playbooks; print(playbooks.__file__)").startswith(str(source))
    return lambda *arguments: json.loads(python("-m", "rayrig", *arguments, "--json"))


@pytest.mark.long
def test_a_released_cluster_takes_up_and_a_sweep(release, released_json, start_lab, tmp_path):  # noqa: F811
    nodes = ("-i", start_lab(nodes=2, lan=True).inventory)
    commands = ("down", "check", "up", "status")
    old = {command: released_json(command, *nodes) for command in commands}
    assert [node["alive"] for node in old["status"]["nodes"]] == [True, True]

    new = {command: rayrig_json(command, *nodes) for command in ("status", "check", "up")}
    assert [node["alive"] for node in new["up"]["nodes"]] == [True, True]
    assert rayrig_json("up", *nodes)["changed"] == 0

    stored = Stored.unpack(release, "stopped", tmp_path)
    rayrig(*stored.command, *nodes, cwd=stored.project)
    results = read_results(stored.run)
    assert [row["score"] for row in results] == ["10", "20", "30", "40"]
    assert [row["node"] in ("node0", "node1") for row in results] == [False, False, True, False]

    new["down"] = rayrig_json("down", *nodes)
    for command in ("up", "down"):
        old[command]["seconds"] = {}  # It has a key for each step that happened to run.
    assert lost_keys(old, new) == []
