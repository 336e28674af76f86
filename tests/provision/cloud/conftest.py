import pytest

from provision.cloud import booting, fleet, resizing, retrying
from provision.converge.outcome import Outcome, silent
from provision.errors import UnreachableError
from provision.inventory import read_inventory
from tests.clouds.ec2 import running_ec2
from tests.clouds.openstack import running_openstack
from tests.clouds.real_openstack.cloud import running_real_openstack

OPENSTACKS = ["openstack", pytest.param("real_openstack", marks=pytest.mark.long)]


@pytest.fixture(autouse=True)
def _no_waiting(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setattr(retrying, "_BACK_OFF", lambda _: 0)
    monkeypatch.setattr(fleet, "POLL_SECONDS", 0.01)
    monkeypatch.setattr(booting, "POLL_SECONDS", 0.01)


@pytest.fixture
def ec2(monkeypatch, tmp_path):
    with running_ec2(monkeypatch, tmp_path) as cloud:
        yield cloud


@pytest.fixture
def openstack(monkeypatch, tmp_path):
    with running_openstack(monkeypatch, tmp_path) as cloud:
        yield cloud


@pytest.fixture(scope="package")
def _openstack_services(tmp_path_factory):
    with running_real_openstack(tmp_path_factory.mktemp("openstack")) as cloud:
        yield cloud


@pytest.fixture
def real_openstack(_openstack_services, monkeypatch, tmp_path):
    for module in (fleet, booting):
        monkeypatch.setattr(module, "POLL_SECONDS", 0.3)
    with _openstack_services.entered(monkeypatch, tmp_path) as cloud:
        yield cloud


@pytest.fixture(params=OPENSTACKS)
def any_openstack(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["ec2", *OPENSTACKS])
def cloud(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def rent(monkeypatch):
    """`up` as far as the machines. Nothing stands behind these, so none is logged in to."""

    def refuse(remote):
        raise UnreachableError(f"{remote.node.name} does not answer.")

    monkeypatch.setattr(resizing, "await_logins", lambda *_: None)
    monkeypatch.setattr("provision.ssh.remote.Remote.check_login", refuse)

    def rent(path, **options):
        machines = fleet.Fleet(read_inventory(path))
        return resizing.resize(machines, lambda _: Outcome(()), silent, **options)

    return rent
