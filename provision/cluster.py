"""The nodes of a list, and the way to reach each of them."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from provision.errors import NodeError
from provision.node import Inventory, Node
from provision.ssh.config import SshConfig
from provision.ssh.remote import Remote

__all__ = ["Cluster", "Remote"]

T = TypeVar("T")

# A jump host's sshd drops logins beyond ten at a time, but all nodes share one login to it.
MAX_PARALLEL = 64


class Cluster:
    """Making one connects to nothing."""

    def __init__(self, inventory: Inventory) -> None:
        self.inventory = inventory
        self.ssh = SshConfig(inventory.path)
        self._remotes = {node.name: Remote(node, self.ssh) for node in inventory.nodes}

    def connect(self, node: Node) -> Remote:
        return self._remotes[node.name]

    def on_each(
        self, work: Callable[[Remote], T], nodes: Iterable[Node] | None = None
    ) -> dict[str, T | NodeError]:
        """Do some work on all nodes at once. Gives each one's result or error, by name."""

        def attempt(node: Node) -> tuple[str, T | NodeError]:
            try:
                return node.name, work(self.connect(node))
            except NodeError as error:
                return node.name, error

        with ThreadPoolExecutor(MAX_PARALLEL) as pool:
            return dict(pool.map(attempt, self.inventory.nodes if nodes is None else nodes))
