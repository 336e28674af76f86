"""What the reader of each kind of list hands on, before variables and checks are applied."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from provision.cloud.spec import CloudSpec
from provision.node import Login
from rayrig_common.errors import InputError

Variables = Mapping[str, object]


@dataclass(frozen=True)
class ListedNode:
    name: str
    login: Login | None = None  # None in an Ansible inventory, where variables give it.
    line: int | None = None
    address: str | None = None
    groups: tuple[str, ...] = ()  # From the most general to the most specific.
    group_variables: Variables = field(default_factory=dict, repr=False)
    host_variables: Variables = field(default_factory=dict, repr=False)
    # The accounts that a manifest offers, where it leaves open which one is the user's.
    possible_users: tuple[str, ...] = ()
    lans: Mapping[str, str] = field(default_factory=dict)  # Its address on each, by `Listing.lans`.
    no_node: str | None = None  # Why it is left out, unless the user says otherwise.


@dataclass(frozen=True)
class Listing:
    kind: str
    entries: list[ListedNode]
    expires: datetime | None = None
    notices: tuple[str, ...] = ()
    cloud: CloudSpec | None = None
    lans: tuple[str, ...] = ()  # Names for a manifest's networks, in its order.


class ListError(Exception):
    """Something is wrong in the list. Whoever knows the file's name adds it."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line

    def in_file(self, path: Path) -> InputError:
        return InputError(f"{path}, line {self.line}: {self}" if self.line else f"{path}: {self}")
