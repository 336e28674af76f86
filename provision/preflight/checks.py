"""Every check on every node."""

from collections.abc import Mapping
from dataclasses import dataclass

from playbooks.controller.addresses import choose_addresses
from provision.cluster import Cluster
from provision.converge.settings import settings_in_effect
from provision.errors import NodeError, UnreachableError
from provision.preflight.connectivity import check_connectivity
from provision.preflight.facts import Facts, gather_facts
from provision.preflight.findings import Finding, judge


@dataclass(frozen=True)
class Preflight:
    facts: Mapping[str, Facts]  # By name, for the nodes that gave them.
    addresses: Mapping[str, str]  # Those that Ray would use.
    findings: tuple[Finding, ...]

    @property
    def passed(self) -> bool:
        return not any(finding.fatal for finding in self.findings)


def check_cluster(cluster: Cluster) -> Preflight:
    settings = settings_in_effect(cluster.inventory)
    results = cluster.on_each(lambda remote: gather_facts(remote, settings[remote.node.name]))
    facts: dict[str, Facts] = {}
    findings: list[Finding] = []
    for node in cluster.inventory.nodes:
        result = results[node.name]
        if isinstance(result, NodeError):
            findings.append(_failure(node.name, result))
        else:
            facts[node.name] = result
            findings += judge(node, settings[node.name], result)

    addresses: dict[str, str] = {}
    if facts:
        head = cluster.inventory.head.name
        reports = {name: each.report for name, each in facts.items()}
        addresses = choose_addresses(reports, head if head in facts else next(iter(facts)))
        opened = {
            (source, target)
            for target, each in facts.items()
            if each.report["has_firewalld"] and each.sudo == "works"
            for source, address in addresses.items()
            if address not in str(each.report["admitted_peers"]).split()
        }
        findings += check_connectivity(cluster, addresses, opened)
    return Preflight(facts, addresses, tuple(findings))


def _failure(name: str, error: NodeError) -> Finding:
    if isinstance(error, UnreachableError):
        return Finding(name, "login", str(error), fatal=True)
    return Finding(name, "system", str(error).removeprefix(f"{name}: "), fatal=True)
