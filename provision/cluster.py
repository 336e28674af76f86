"""The nodes of a list: reach each of them, or run something on all at once."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar

from provision.converge.remainder import Remainder
from provision.errors import NodeError
from provision.node import Inventory, Node
from provision.ssh.config import SshConfig
from provision.ssh.remote import Remote

__all__ = ["Cluster", "Remote"]

T = TypeVar("T")

MAX_PARALLEL = 64
LOGINS_AT_ONCE = 8  # An sshd starts to drop them at ten.


class Cluster:
    """Making one connects to nothing."""

    def __init__(self, inventory: Inventory) -> None:
        self.inventory = inventory
        self.ssh = SshConfig(inventory.path)
        self.remainder: Remainder | None = None  # Of its bring-up, if a sweep does not wait for it.
        self._remotes = {node.name: Remote(node, self.ssh) for node in inventory.nodes}

    def connect(self, node: Node) -> Remote:
        return self._remotes[node.name]

    def on_each(
        self,
        work: Callable[[Remote], T],
        nodes: Iterable[Node] | None = None,
        *,
        on_interrupt: Callable[[], None] = lambda: None,
    ) -> dict[str, T | NodeError]:
        """Do some work on all nodes at once. Gives each one's result or error, by name.

        After Ctrl-C it waits for the work that has begun, which `on_interrupt` can tell to end.
        """

        def attempt(node: Node) -> tuple[str, T | NodeError]:
            try:
                return node.name, work(self.connect(node))
            except NodeError as error:
                return node.name, error

        nodes = list(self.inventory.nodes if nodes is None else nodes)
        self.open_jump_hosts(nodes)
        with ThreadPoolExecutor(MAX_PARALLEL) as pool:
            try:
                return dict(pool.map(attempt, nodes))
            except KeyboardInterrupt:
                on_interrupt()
                raise

    def open_jump_hosts(self, nodes: Sequence[Node]) -> None:
        """Nodes share one connection to their jump host, but only once it is there."""
        users = Counter(node.login.jump for node in nodes)
        for jump, node in {node.login.jump: node for node in reversed(nodes)}.items():
            if jump and users[jump] > LOGINS_AT_ONCE:
                with suppress(NodeError):
                    self.connect(node).check_login()
