"""The controller's decisions, as filters."""

from collections.abc import Callable

from playbooks.controller import addresses, distribution, membership


class FilterModule:
    def filters(self) -> dict[str, Callable[..., object]]:
        return {
            "choose_addresses": addresses.choose_addresses,
            "cluster_membership": membership.cluster_membership,
            "digest_of_files": distribution.digest_of_files,
            "is_public_address": addresses.is_public,
            "plan_distribution": distribution.plan_distribution,
        }
