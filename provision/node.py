"""The machines of a cluster, whatever kind of list they came from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from ipaddress import IPv4Address, IPv6Address
from pathlib import Path
from typing import Literal

from provision.cloud.spec import CloudSpec

Role = Literal["head", "worker"]


@dataclass(frozen=True)
class Login:
    """How SSH reaches a machine. What is None is left to the user's own SSH configuration."""

    host: str
    port: int | None = None
    user: str | None = None
    key: Path | None = None
    jump: "Login | None" = None
    options: tuple[tuple[str, str], ...] = ()  # Further lines of ssh_config: keyword and value.
    # The ControlPath that the list names, at which the user may have a connection open.
    control_path: str | None = field(default=None, repr=False, compare=False)


@dataclass(frozen=True)
class Node:
    """A machine that rayrig can log in to."""

    name: str
    role: Role
    login: Login
    address: IPv4Address | IPv6Address | None = None  # On the cluster's LAN; else found by `up`.
    # The node list's `rayrig_*` and `ansible_become*` variables, for the playbooks. They may hold
    # a password, so they stay out of the repr.
    variables: Mapping[str, object] = field(default_factory=dict, repr=False, hash=False)


@dataclass(frozen=True)
class Inventory:
    """A node list that has been read and checked: unique names and exactly one head."""

    path: Path
    nodes: tuple[Node, ...]
    kind: str = "node list"  # What the file was read as, in words.
    expires: datetime | None = None  # The end of the reservation.
    notices: tuple[str, ...] = ()  # What was left out or guessed.
    cloud: CloudSpec | None = None  # Set if rayrig rents the machines itself.
    head_is_marked: bool = False  # Otherwise it is only the first node.
    sources: tuple[Path, ...] = ()  # The lists that `path` stands for, if it is not the user's own.

    @property
    def head(self) -> Node:
        return next(node for node in self.nodes if node.role == "head")
