"""What a cloud file asks for."""

from dataclasses import dataclass
from pathlib import Path

HEAD = "node0"


@dataclass(frozen=True)
class CloudSpec:
    path: Path
    provider: str
    least: int  # Workers, besides the head.
    most: int
    name: str | None = None  # Of the cluster, in its tags.
    region: str | None = None
    image: str = ""
    size: str = ""
    spot: bool = False  # For the workers alone.
    disk: int | None = None  # In GB.
    user: str | None = None
    network: str | None = None
    public_network: str | None = None
    reservation: str | None = None  # The id of one in a lease of OpenStack's Blazar.
    has_jump_host: bool = False  # Whether its `vars` name one.
    ssh_from: str = "0.0.0.0/0"
    lab: str = ""
    idle_seconds: int = 300
    boot_seconds: int = 600

    @property
    def names(self) -> list[str]:
        """Of all the nodes that there may be, the head first."""
        return [f"node{number}" for number in range(1 + self.most)]
