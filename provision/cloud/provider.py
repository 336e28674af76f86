"""What rayrig needs of a cloud. Every provider is held to this by one contract test."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, Protocol

from provision.errors import NodeError
from provision.node import Login

DISK_GB = 30  # An image's own 8 GB would not hold the environment and a sweep.

State = Literal["starting", "running", "stopped", "broken", "gone"]


class CloudError(NodeError):
    """The provider refused a request, or did not answer."""


class NoRoomError(CloudError):
    """A quota is used up, or the provider has no such machine to spare."""


class InUseError(CloudError):
    """It cannot be deleted until a machine has quite gone."""


@dataclass(frozen=True)
class Instance:
    id: str
    cluster: str
    name: str
    state: State
    created: float  # Unix seconds.
    size: str
    spot: bool = False
    login: Login | None = None  # None until it has an address.
    address: str | None = None  # The one that the other machines reach it on.
    is_public: bool = True  # Whether the login's host can be reached from outside the cloud.
    trouble: str = ""  # The provider's reason for its state.


def usual_user(image: str, users: Mapping[str, str]) -> str:
    """The login that an image's makers give it. `users` has one for each word in a name."""
    return next((user for word, user in users.items() if word in image.lower()), "ubuntu")


class Provider(Protocol):
    def check(self) -> None:
        """Raise InputError if the credentials, image, size or network are wrong."""

    def prepare(self, *, dry_run: bool = False) -> list[str]:
        """Make or mend what the machines share, such as the firewall. Names each change."""

    def machines(self) -> list[Instance]:
        """All that rayrig has made here, for any cluster."""

    def create(self, name: str, *, spot: bool) -> str:
        """Ask for a machine, and give its id without waiting for it."""

    def delete(self, machine: Instance) -> None:
        """Have a machine deleted, without waiting. It is no error if it has gone."""

    def clear(self) -> list[str]:
        """Delete what `prepare` made. Names each change, or raises InUseError."""
