"""When `sweep --down` gives the cluster up, and when it must not."""

from contextlib import suppress

import pytest

import rayrig as api
from mltasks.engine.entries import Pulse
from mltasks.engine.folder import SweepFolder
from mltasks.engine.journal import Journal
from provision.converge.health import Health, RunningSweep
from provision.converge.outcome import Outcome
from rayrig import cluster
from rayrig.sweeps.releasing import check_down, down_afterwards


@pytest.mark.parametrize(
    ("ending", "error", "others", "is_released"),
    [
        ("complete", None, (), True),
        ("complete", None, (RunningSweep("other", 0, 1),), False),
        ("broken", api.RayrigError, (), True),
        ("refused", api.InputError, (), True),
        ("complete", api.InputError, (), False),
        (None, api.RayrigError, (), False),
        (None, KeyboardInterrupt, (), False),
    ],
)
def test_a_cluster_that_may_hold_results_stays_up(
    tmp_path, monkeypatch, ending, error, others, is_released
):
    released = []
    monkeypatch.setattr(cluster, "status", lambda _: [Health("node0", "head", sweeps=others)])
    monkeypatch.setattr(cluster, "down", lambda path: released.append(path) or Outcome(()))
    with Journal(folder := SweepFolder(tmp_path), create=True) as journal:
        journal.write(Pulse(ending=ending))
    with suppress(error or ()), down_afterwards(tmp_path / "cloud.yml", folder):
        if error:
            raise error
    assert bool(released) == is_released


def test_down_needs_a_cluster_and_a_launcher_that_waits(tmp_path):
    with pytest.raises(api.InputError, match="Add -i"):
        check_down(None, detach=False)
    with pytest.raises(api.InputError, match="Give one of them"):
        check_down(tmp_path / "cloud.yml", detach=True)
