"""Which of each node's addresses Ray uses. Left alone, it would take the control network's."""

from collections.abc import Mapping
from dataclasses import dataclass
from ipaddress import IPv4Interface, IPv6Interface, ip_address, ip_interface
from typing import Any

Interface = IPv4Interface | IPv6Interface


@dataclass(frozen=True)
class Links:
    interfaces: tuple[Interface, ...]
    control: frozenset[str]  # The addresses that SSH arrives on and the default route leaves by.
    current: str  # The one that Ray uses now, if any.

    @classmethod
    def from_facts(cls, facts: Mapping[str, Any]) -> "Links":
        interfaces = tuple(map(ip_interface, facts["interfaces"].split()))
        if given := facts["given_address"]:
            own = (each for each in interfaces if each.ip == ip_address(given))
            interfaces = (next(own, ip_interface(given)),)
        return cls(interfaces, frozenset(facts["control"].split()), facts["current_address"])

    def beside(self, other: Interface) -> Interface | None:
        """This node's address on the other's network. The same address means a private bridge."""
        neighbours = (own for own in self.interfaces if own.ip in other.network)
        return next((own for own in neighbours if own.ip != other.ip), None)

    def is_control(self, interface: Interface) -> bool:
        return any(ip_address(address) in interface.network for address in self.control)


def choose_addresses(nodes: Mapping[str, Mapping[str, Any]], head: str) -> dict[str, str]:
    """The network that most workers share with the head, and of those the experiment's own."""
    links = {name: Links.from_facts(facts) for name, facts in nodes.items()}
    own = links.pop(head)

    def merit(interface: Interface) -> tuple[int | bool, ...]:
        neighbours = sum(worker.beside(interface) is not None for worker in links.values())
        everyones = (each for node in (own, *links.values()) for each in node.interfaces)
        addresses = [each.ip for each in everyones if each.network == interface.network]
        return (
            # A move would restart the whole cluster, which one odd node is not worth.
            str(interface.ip) == own.current and (neighbours > 0 or not links),
            len(set(addresses)) == len(addresses),  # Two experiments number their LANs alike.
            neighbours,
            interface.version == 4,
            # Where the workers are on other networks, only the control network leads to them.
            own.is_control(interface) == (bool(links) and not neighbours),
        )

    def routed(worker: Links) -> Interface:
        return max(
            worker.interfaces, key=lambda own: (own.version == lan.version, worker.is_control(own))
        )

    lan = max(own.interfaces, key=merit)
    chosen = {name: worker.beside(lan) or routed(worker) for name, worker in links.items()}
    return {name: str(interface.ip) for name, interface in {head: lan, **chosen}.items()}


def is_public(address: str) -> bool:
    return ip_address(address).is_global
