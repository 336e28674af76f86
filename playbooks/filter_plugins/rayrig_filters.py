"""The controller's decisions, as filters."""

from collections.abc import Callable

from playbooks.controller import addresses, rounds


class FilterModule:
    def filters(self) -> dict[str, Callable[..., object]]:
        return {
            "choose_addresses": addresses.choose_addresses,
            "is_public_address": addresses.is_public,
            "plan_round": rounds.plan_round,
        }
