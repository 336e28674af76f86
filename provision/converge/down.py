"""Stopping a cluster, and removing it."""

from pathlib import Path

from provision.cluster import Cluster
from provision.converge.outcome import NodeStep, OnStep, Outcome
from provision.converge.playbook import run_playbook
from provision.converge.settings import settings_of
from provision.errors import NodeError


def take_down(
    cluster: Cluster, progress: OnStep, *, purge: bool = False, scratch: Path | None = None
) -> Outcome:
    settings_of(cluster.inventory)  # Wrong ones are refused before any login.
    outcome = Outcome(tuple(node.name for node in cluster.inventory.nodes))
    answers = cluster.on_each(lambda remote: remote.check_login())
    outcome.fail({n: str(a) for n, a in answers.items() if isinstance(a, NodeError)}, progress)
    if names := [name for name in outcome.nodes if name not in outcome.failures]:
        variables = {"rayrig_purge": purge}
        run_playbook("down.yml", cluster, names, variables, outcome, progress, scratch=scratch)
    for name in (name for name in names if name not in outcome.failures):
        progress(NodeStep(name, "Removed" if purge else "Stopped", "done"))
    return outcome
