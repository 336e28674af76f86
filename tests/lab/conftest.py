"""Real nodes for tests. A lab starts in a second; a cold `up` is dear, so tests share one."""

import os
import sys
from contextlib import ExitStack, contextmanager

import pytest

from provision.cluster import Cluster
from provision.inventory import read_inventory
from provision.lab.lab import Lab
from provision.lab.options import LabOptions
from tests.command_line import rayrig
from tests.lab.slurm import set_up_slurm


@pytest.fixture(scope="session")
def running_lab(tmp_path_factory):
    """A context manager for a lab. It fails the test if a node asked a metadata address."""
    if sys.platform != "linux" or os.geteuid() != 0:
        pytest.skip("lab nodes need root on Linux")

    @contextmanager
    def running(**options):
        lab = Lab(tmp_path_factory.mktemp("lab"))
        lab.start(LabOptions(**options))
        try:
            yield lab
            assert lab.metadata_packets() == 0
        finally:
            lab.stop()

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield running


@pytest.fixture
def start_lab(running_lab):
    """Starts bare labs for this test alone, given the fields of LabOptions."""
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(running_lab(**options))


@pytest.fixture(scope="session")
def shared_lab(running_lab):
    """Three nodes with a LAN, for the whole session. Bare until some test brings them up."""
    with running_lab(nodes=3, lan=True) as lab:
        yield lab


def _brought_up(lab):
    lab.boot()
    rayrig("up", "-i", lab.inventory)
    return lab


@pytest.fixture
def up_lab(shared_lab):
    """The shared lab as a working cluster, whatever the test before did to it."""
    return _brought_up(shared_lab)


@pytest.fixture(scope="module")
def steady_lab(shared_lab):
    """The same with one `up` for the whole file, for tests that leave the cluster as it is."""
    return _brought_up(shared_lab)


@pytest.fixture
def cluster(up_lab):
    return Cluster(read_inventory(up_lab.inventory))


@pytest.fixture(scope="session")
def slurm_lab(running_lab):
    """A Slurm cluster whose user has no sudo, once it is set up."""
    with running_lab(nodes=3, lan=True, shared=True) as lab:
        set_up_slurm(lab)
        yield lab
