"""`down` when the head does not answer, which none of these machines does."""

from dataclasses import replace
from unittest.mock import Mock

import pytest

import rayrig
from mltasks.engine.folder import SweepFolder
from provision.cloud.fleet import Fleet
from provision.inventory import read_inventory
from rayrig import cluster
from rayrig.backends.cloud import CloudBackend
from rayrig.backends.ssh import SshBackend
from rayrig.sweeps.down import down_afterwards
from rayrig.sweeps.request import Request


class Sweep:
    """One that has been started on a rented head."""

    def __init__(self, path, home):
        home.mkdir(exist_ok=True)
        self.path, self.folder = path, SweepFolder(home)
        self.fleet = Fleet(read_inventory(path))
        self.head = CloudBackend(self.fleet.cluster())
        self.job = Mock(id="abc", home=str(home), requested=0)
        self.head.start(self.job, Mock())


@pytest.fixture
def sweep(openstack, rent, monkeypatch, tmp_path):
    for name in ("start", "release"):
        monkeypatch.setattr(SshBackend, name, lambda *_: None)
    rent(path := openstack.file(count=1))
    return Sweep(path, tmp_path / "run")


@pytest.mark.parametrize("state", ["running", "broken"])
def test_unfetched_results_keep_it_until_they_are_given_up(
    openstack, rent, sweep, monkeypatch, state
):
    before, listing = openstack.resources(), Fleet.listing
    with monkeypatch.context() as patch:
        patch.setattr(Fleet, "listing", lambda f: [replace(m, state=state) for m in listing(f)])
        with pytest.raises(rayrig.RayrigError, match=r"still billed.*--no-fetch") as refusal:
            rayrig.down(sweep.path)
    assert str(sweep.folder.root) in str(refusal.value)
    assert openstack.resources() == before
    rayrig.down(sweep.path, fetch=False)
    assert openstack.resources() == []
    rent(sweep.path)
    rayrig.down(sweep.path)
    assert openstack.resources() == []


@pytest.mark.parametrize("how", ["fetched", "gone"])
def test_it_is_released_if_nothing_can_be_lost(openstack, sweep, monkeypatch, how):
    if how == "fetched":
        monkeypatch.setattr("rayrig.backends.cloud.is_timed", lambda _: True)
        sweep.head.release(sweep.job, sweep.folder)
    else:
        sweep.fleet.delete(sweep.fleet.listing())
    rayrig.down(sweep.path)
    assert openstack.resources() == []


def test_down_after_a_sweep_gives_up_no_other_sweep(openstack, sweep, monkeypatch, tmp_path):
    monkeypatch.setattr(cluster, "status", lambda _: [])
    request = Request(tmp_path / "grid.csv", sweep.path, down=True)
    with pytest.raises(rayrig.RayrigError, match="still billed"), down_afterwards(request, list):
        pass
    with down_afterwards(request, lambda: [sweep.folder]):
        pass
    assert openstack.resources() == []
