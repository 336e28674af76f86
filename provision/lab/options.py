"""What kind of testbed a lab stands in for."""

from dataclasses import dataclass
from enum import StrEnum

USER = "researcher"
USER_ID = 1000
# Only sudo ever asks for it: the nodes' SSH servers accept nothing but the lab's key.
PASSWORD = "rehearsal"
MAX_NODES = 50


class System(StrEnum):
    DEBIAN_11 = "debian-11"
    DEBIAN_12 = "debian-12"
    DEBIAN_13 = "debian-13"
    UBUNTU_20_04 = "ubuntu-20.04"
    UBUNTU_22_04 = "ubuntu-22.04"
    UBUNTU_24_04 = "ubuntu-24.04"
    UBUNTU_26_04 = "ubuntu-26.04"
    NO_APT = "no-apt"  # Debian 11 without apt, dpkg and Perl, in place of Rocky Linux.


class Sudo(StrEnum):
    FREE = "free"
    PASSWORD = "password"
    NONE = "none"


@dataclass(frozen=True)
class LabOptions:
    nodes: int = 3
    system: System = System.DEBIAN_12
    sudo: Sudo = Sudo.FREE
    bastion: bool = False  # Nodes answer only through a jump host.
    offline: bool = False  # Nodes reach each other and nothing else.
    lan: bool = False  # Nodes have a second interface, which the controller cannot reach.
    ipv6: bool = False  # The controller logs in over IPv6 alone.
    delay_ms: int = 0  # The round trip between the controller and the lab.
    shared: bool = False  # Nodes have one /shared in common, as over NFS.
    worker_systems: tuple[System, ...] = ()  # For node1, node2, ... in turn, in place of `system`.

    def system_of_node(self, index: int) -> System:
        if index and self.worker_systems:
            return self.worker_systems[(index - 1) % len(self.worker_systems)]
        return self.system
