"""What keeps `sweep`, `up` and `down` from harming the sweeps that a cluster already has."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from provision.cluster import Cluster
from provision.converge.health import LOOK_SECONDS, Health, RunningSweep, check_health
from provision.errors import NodeError
from rayrig.owner import is_own
from rayrig_common.errors import InputError
from rayrig_common.messages import listing

_log = logging.getLogger(__name__)

# The logins, other than this one, under which a Ray's head that rayrig installed runs.
_OTHER_LOGINS = r"""head='^/(opt/rayrig|.*/\.rayrig/[^/]+)/.*/gcs_server$'
for file in $(grep -Elsz "$head" /proc/[0-9]*/cmdline); do
    [ -O "$file" ] || stat -c %U "$file"
done"""


def may_sweep_set_up(cluster: Cluster, head: Health, digest: str, *, libraries: bool) -> bool:
    """Not if that would change the settings under other sweeps, which may restart Ray."""
    if not (sweeps := _sweeps_at_risk(cluster, head, digest)):
        return True
    path = cluster.inventory.path
    why = (
        f"The cluster was set up from another list than {path}, or by another version of rayrig, "
        f"and is in use by {listing(sweeps)}."
    )
    fix = f"`rayrig up -i {path}`, which may restart Ray, so that running trials are retried"
    if libraries and head.base_only:
        raise InputError(
            f"{why} It lacks the libraries that this sweep needs. Give the sweep its own with "
            f"--requirements, or add them with {fix}."
        )
    _log.warning("%s This sweep takes it as it is. To apply your list, run %s.", why, fix)
    return False


def may_up_set_up(cluster: Cluster, head: Health, digest: str) -> bool:
    """It was asked for, so it may."""
    sweeps = _sweeps_at_risk(cluster, head, digest)
    if others := [sweep for sweep in sweeps if not is_own(sweep.owner_id)]:
        _log.warning("If this restarts Ray, the running trials of %s are retried.", listing(others))
    return True


def check_down(cluster: Cluster, *, destroys: bool, force: bool) -> None:
    """Refuse to end another's sweeps unasked, and name those that are to resume."""
    from rayrig.backends.ssh import SshBackend

    try:
        held = SshBackend(cluster).remote_sweeps()
    except NodeError:  # What follows says so.
        return
    sweeps = [s for s in held if s.id and not s.has_ended and (s.is_running or destroys)]
    if (others := [sweep for sweep in sweeps if not is_own(sweep.owner_id)]) and not force:
        lines = "".join(f"\n  {sweep.id}  {sweep.home}  {sweep.owner}" for sweep in others)
        fate = "end them" if destroys else "halt them until the next `up`"
        raise InputError(
            f"Sweeps that were started from another computer run or wait on the cluster:{lines}\n"
            f"Nothing was stopped. To {fate}, add --force."
        )
    if sweeps and not destroys:
        homes = listing(sweep.home for sweep in sweeps)
        _log.warning("These sweeps go on at the next `up`, in their order: %s.", homes)


def _sweeps_at_risk(cluster: Cluster, head: Health, digest: str) -> Sequence[RunningSweep]:
    """With the same settings, a set-up only repairs. One that was cut short is its owner's."""
    if not head.services:
        _refuse_second_ray(cluster)
    if not head.in_ray or head.digest == digest:
        return []
    alone = Cluster(replace(cluster.inventory, nodes=(cluster.inventory.head,)))
    sweeps = check_health(alone, ask_sweeps=True)[0].sweeps
    return [sweep for sweep in sweeps if head.digest or not is_own(sweep.owner_id)]


def _refuse_second_ray(cluster: Cluster) -> None:
    """Each login has an installation of its own, and two would need the same ports."""
    head = cluster.inventory.head
    if "rayrig_ray_options" in head.variables:
        return
    answer = cluster.connect(head).run(["sh", "-c", _OTHER_LOGINS], timeout=LOOK_SECONDS)
    for login in answer.decode(errors="replace").split():
        raise InputError(
            f"{head.name} already runs a rayrig cluster, under the login {login}. To share it, "
            f"have your key added to that login on every node, and log in as {login} in "
            f"{cluster.inventory.path}."
        )
