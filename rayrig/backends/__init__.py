"""Where a sweep runs: this machine, SSH nodes, a cloud, Slurm or a running Ray.

`base.Backend` is the interface, and holds the one loop that follows a sweep. To add a backend,
subclass it, choose it in `backend_for`, and add it to tests/lab/test_backend_contract.py.
"""

from collections.abc import Callable
from pathlib import Path

from provision.backends import read_backend
from provision.cluster import Cluster
from provision.inventory import read_inventory
from provision.inventory.kinds import address_in
from provision.ray_jobs.address import RayAddress
from provision.slurm.cluster import SlurmCluster
from rayrig.backends.base import Backend
from rayrig.backends.local import LocalBackend
from rayrig.backends.slurm import SlurmBackend
from rayrig.backends.ssh import SshBackend
from rayrig.cluster_needs import BringUp, ClusterNeeds
from rayrig.open_cluster import open_cluster
from rayrig_common.errors import InputError

ClusterOf = Callable[[Path], Cluster]


def open_backend(inventory: str | Path | None, cluster_of: ClusterOf = open_cluster) -> Backend:
    """The backend that `-i` names, as it is: nothing is started or checked."""
    if inventory is None:
        return LocalBackend()
    return backend_for(read_backend(inventory) or cluster_of(Path(inventory)))


def ready_backend(inventory: str | Path | None, bring_up: BringUp, needs: ClusterNeeds) -> Backend:
    """The backend that `-i` names, checked and made ready for new jobs."""
    backend = open_backend(
        inventory, lambda path: bring_up(_large_enough(path, needs.nodes), needs)
    )
    backend.prepare(needs)
    return backend


def backend_for(described: Cluster | SlurmCluster | RayAddress) -> Backend:
    match described:
        case RayAddress():
            from rayrig.backends.ray_jobs import RayJobsBackend  # httpx is slow to import.

            return RayJobsBackend(described)
        case SlurmCluster():
            return SlurmBackend(described)
        case Cluster():
            return ssh_backend(described)


def ssh_backend(cluster: Cluster) -> SshBackend:
    from rayrig.backends.cloud import CloudBackend  # Slow to import.

    return CloudBackend(cluster) if cluster.inventory.cloud else SshBackend(cluster)


def lasting_name(inventory: str | Path | None) -> str | None:
    """`-i` as a job keeps it, so that it names the same backend from any working folder."""
    if inventory is None:
        return None
    return address_in(inventory) or str(Path(inventory).absolute())


def _large_enough(path: Path, nodes: int) -> Path:
    """Checked before a machine is rented or changed."""
    if nodes == 1:
        return path
    listed = read_inventory(path)
    if listed.cloud and (rented := 1 + listed.cloud.least) < nodes:
        raise InputError(
            f"--workers asks for {nodes} nodes, but {path} starts only {rented}, and a study does "
            f"not autoscale. Give it `count: {nodes}`."
        )
    if len(listed.nodes) < nodes:
        raise InputError(
            f"--workers asks for {nodes} nodes, but {path} lists only {len(listed.nodes)}."
        )
    return path
