"""Turn bare or drifted nodes into a working cluster."""

import json
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from provision.cluster import Cluster
from provision.converge.health import Health, check_health
from provision.converge.outcome import Change, NodeStep, OnStep, Outcome
from provision.converge.playbook import run_playbook
from provision.converge.settings import digest_of, settings_of
from provision.errors import NodeError

LOOK, PROBE = "Look at the nodes", "Run a task on every node"
PROBE_SECONDS = 60
# What a health check cannot verify: newer packages, and the testbed's routes.
_ALWAYS_APPLIED = ("rayrig_upgrade", "rayrig_nat")


def bring_up(
    cluster: Cluster,
    progress: OnStep,
    *,
    dry_run: bool = False,
    thorough: bool = True,
    libraries: bool = True,
    head_first: bool = False,
    scratch: Path | None = None,
    cancelled: Callable[[], bool] = lambda: False,
    may_set_up: Callable[[Cluster, Health, str], bool] = lambda *_: True,
) -> Outcome:
    """Where every node is found as it should be, Ansible is not started at all.

    Only a `thorough` run then goes on to run a task on each, and tries again for missing monitors.
    Failures are in the outcome.
    Without `libraries`, a cluster that has never had them gets only the base and the monitors.
    With `head_first`, a new cluster gets no further than the start of the head's services.
    Before the playbook, `may_set_up` is asked, with the head's health and the settings' digest.
    """
    inventory, head = cluster.inventory, cluster.inventory.head.name
    settings = settings_of(inventory)
    digest = digest_of(inventory, settings)
    outcome = Outcome(tuple(node.name for node in inventory.nodes), notices=[*inventory.notices])

    with _step(LOOK, outcome, progress):
        nodes = check_health(cluster)
    outcome.fail({node.name: node.unreachable for node in nodes if node.unreachable}, progress)
    answering = [node for node in nodes if not node.unreachable]
    names = [node.name for node in answering]

    if head in names:
        libraries = libraries or not all(node.base_only for node in answering)
        converged = all(_is_converged(node, digest, libraries) for node in answering)
        if converged and thorough and not dry_run:
            needed = _always_needs_playbook(settings) or any(n.lacks_monitors for n in answering)
            converged = not needed and _run_tasks(cluster, names, outcome, progress)
        if not converged and may_set_up(cluster, answering[names.index(head)], digest):
            outcome.is_partial = head_first and not any(node.digest for node in answering)
            skipped = {"libraries": not libraries, "verify": outcome.is_partial}
            run_playbook(
                "site.yml",
                cluster,
                names,
                {"verify_digest": digest, "facts_head_only": outcome.is_partial},
                outcome,
                progress,
                check=dry_run,
                skip_tags=[tag for tag in skipped if skipped[tag]],
                mitogen=True,
                scratch=scratch,
                cancelled=cancelled,
            )
            outcome.changes += [
                Change(head, "Drain a node that left the list", (name,))
                for node in answering
                for name in node.in_ray
                if name not in outcome.nodes
            ]
    for name in (name for name in names if name not in outcome.failures):
        if head in outcome.failures:
            outcome.fail(
                {name: "The workers cannot form a cluster, for want of the head."}, progress
            )
        elif not outcome.is_partial:
            progress(NodeStep(name, "Ready", "done"))
    return outcome


def _is_converged(node: Health, digest: str, libraries: bool) -> bool:
    is_complete = node.digest == digest and not (libraries and node.base_only)
    return is_complete and node.alive and not node.faults


def _always_needs_playbook(settings: Mapping[str, Mapping[str, object]]) -> bool:
    return any(own.get(name) for own in settings.values() for name in _ALWAYS_APPLIED)


def _run_tasks(cluster: Cluster, names: list[str], outcome: Outcome, progress: OnStep) -> bool:
    """Whether each node runs one. If not, the playbook runs, and says what is wrong."""
    head = cluster.connect(cluster.inventory.head)
    request = json.dumps({"nodes": names, "seconds": PROBE_SECONDS}).encode()
    command = head.in_prefix('"$prefix/bin/rayrig-node" probe -')
    with _step(PROBE, outcome, progress):
        try:
            answer = head.run(command, stdin=request, timeout=2 * PROBE_SECONDS)
        except NodeError:
            return False
    return not json.loads(answer.splitlines()[-1])["task_failures"]


@contextmanager
def _step(title: str, outcome: Outcome, progress: OnStep) -> Iterator[None]:
    for name in outcome.nodes:
        if name not in outcome.failures:
            progress(NodeStep(name, title))
    start = time.monotonic()
    yield
    outcome.spend(title, time.monotonic() - start)
