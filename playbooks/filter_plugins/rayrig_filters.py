"""The controller's decisions, as filters."""

from collections.abc import Callable

from playbooks.controller import addresses, members, rounds


class FilterModule:
    def filters(self) -> dict[str, Callable[..., object]]:
        return {
            "choose_addresses": addresses.choose_addresses,
            "cluster_nodes": members.cluster_nodes,
            "head_node": members.head_node,
            "is_public_address": addresses.is_public,
            "plan_round": rounds.plan_round,
        }
