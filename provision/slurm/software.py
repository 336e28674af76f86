"""rayrig's environment on a cluster's shared disk, for a controller that is not on it."""

import logging
import sys
from pathlib import Path, PurePosixPath

from provision.cluster import Cluster
from provision.converge.outcome import OnStep, Outcome
from provision.converge.playbook import run_playbook
from provision.errors import NodeError
from provision.node import Inventory, Node
from provision.slurm.login_node import LoginNode

_log = logging.getLogger("rayrig.bring_up")


def prefix_on(login: LoginNode) -> PurePosixPath:
    """CUDA has its own, so that CPU and GPU jobs do not replace each other's."""
    return login.folder / ("software-cuda" if login.cluster.asks_for_gpus else "software")


def python_on(login: LoginNode) -> list[str]:
    if login.cluster.login is None:
        return [sys.executable]
    return [f"{prefix_on(login)}/bin/in-env", "python"]


def install(
    login: LoginNode, progress: OnStep, scratch: Path | None = None, *, libraries: bool = True
) -> None:
    """Raises NodeError."""
    cluster = login.cluster
    assert cluster.login
    settings = {
        "rayrig_prefix": str(prefix_on(login)),
        "rayrig_sudo": False,
        "rayrig_cuda": cluster.asks_for_gpus,
        "rayrig_pip_packages": list(cluster.pip_packages),
    }
    node = Node(login.name, "head", cluster.login, variables=settings)
    variables = {
        "login_needs_libraries": libraries,
        "login_needs_atop": cluster.atop and not login.program("atop"),
    }
    outcome = Outcome((node.name,))
    nodes = Cluster(Inventory(cluster.path, (node,)))
    run_playbook("login.yml", nodes, [node.name], variables, outcome, progress, scratch=scratch)
    for failure in outcome.failures.values():
        raise NodeError(failure)
    for notice in (notice for notice in outcome.notices if "atop" in notice):
        _log.warning(notice)  # The others are about nodes that run trials.
