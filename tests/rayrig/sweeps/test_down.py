"""When `--down` gives the cluster up, and when it must not."""

from contextlib import nullcontext

import pytest

import rayrig as api
from mltasks.engine.entries import JobState
from mltasks.engine.folder import SweepFolder
from mltasks.engine.journal import Journal
from provision.converge.health import Health, RunningSweep
from provision.converge.outcome import Outcome
from provision.errors import NodeError
from rayrig import cluster
from rayrig.sweeps.down import down_afterwards
from rayrig.sweeps.follow import RefusedError
from rayrig.sweeps.request import Request
from tests.sweeping import Project

IDLE = Health("node0", "head")
BUSY = Health("node0", "head", sweeps=(RunningSweep("other", 0, 1),))
SILENT = Health("node0", "head", unreachable="no answer")


@pytest.fixture
def nodes(tmp_path):
    (path := tmp_path / "nodes.txt").write_text("me@127.0.0.1:9\n")
    return path


def released_with(monkeypatch, head, *, is_new=False):
    released = []
    monkeypatch.setattr(cluster, "is_yet_to_be_rented", lambda _: is_new)
    monkeypatch.setattr(cluster, "status", lambda _: [head])
    monkeypatch.setattr(cluster, "down", lambda path: released.append(path) or Outcome(()))
    return released


@pytest.mark.parametrize(
    ("ending", "error", "head", "is_released"),
    [
        ("complete", None, IDLE, True),
        ("complete", None, BUSY, False),
        ("broken", api.RayrigError, IDLE, True),
        ("refused", RefusedError, IDLE, True),
        ("refused", api.InputError, IDLE, False),
        ("complete", api.InputError, IDLE, False),
        ("complete", api.RayrigError, SILENT, False),
        (None, api.RayrigError, IDLE, False),
        (None, KeyboardInterrupt, IDLE, False),
        (None, None, IDLE, False),
    ],
)
def test_a_cluster_that_may_hold_results_stays_up(
    tmp_path, monkeypatch, nodes, ending, error, head, is_released
):
    released = released_with(monkeypatch, head)
    with Journal(folder := SweepFolder(tmp_path), create=True) as journal:
        journal.write(JobState(ending=ending))
    request = Request(tmp_path / "grid.csv", nodes, down=True)
    with (
        pytest.raises(error) if error else nullcontext(),
        down_afterwards(request, lambda: [folder]),
    ):
        if error:
            raise error
    assert bool(released) == is_released


@pytest.mark.parametrize("is_new", [True, False])
@pytest.mark.parametrize("command", ["sweep", "flow", "scale"])
def test_machines_rented_for_work_that_never_starts_are_released(
    tmp_path, monkeypatch, nodes, command, is_new
):
    def fail(*_, **__):
        raise NodeError("node0 never came up")

    released = released_with(monkeypatch, SILENT, is_new=is_new)
    monkeypatch.setattr("provision.converge.up.bring_up", fail)
    project = Project(tmp_path, "def train(params): pass", [{"x": 1}])
    project.write("flow.yml", "steps: [{name: a, run: echo}]")
    file, options = {
        "sweep": (project.grid, {"trainer": "train.py:train"}),
        "flow": (project.code / "flow.yml", {}),
        "scale": (project.grid, {"trainer": "train.py:train", "workers": [1]}),
    }[command]
    with pytest.raises(api.RayrigError, match="never came up"):
        getattr(api, command)(file, nodes, out=project.out, down=True, **options)
    assert released == ([nodes] if is_new else [])


def test_down_needs_a_cluster_and_a_launcher_that_waits(tmp_path, nodes):
    with pytest.raises(api.InputError, match="Add -i"):
        Request(tmp_path / "grid.csv", down=True)
    with pytest.raises(api.InputError, match="Give one of them"):
        Request(tmp_path / "grid.csv", nodes, down=True, detach=True)
