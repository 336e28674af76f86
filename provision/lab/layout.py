"""The machines of a lab and their addresses.

controller ── hub ── internet (through slirp4netns)
               ├── control bridge: the bastion and every node's eth0
               └── LAN bridge: every node's eth1
"""

from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Interface, IPv4Network, IPv6Interface, IPv6Network

from provision.lab.options import LabOptions

SLOTS = range(256)
BASTION = "bastion"
# Large packets keep the work of the user-space uplink and of the delay small.
MTU = 65520

# The last byte of each address: the control network is .0/25, the LAN .128/26.
_HUB, _BASTION, _FIRST_NODE, _LAN_OFFSET, _CONTROLLER = 1, 2, 10, 128, 254


@dataclass(frozen=True)
class LabMachine:
    name: str
    control: IPv4Interface
    control6: IPv6Interface | None
    lan: IPv4Interface | None

    @property
    def login_address(self) -> str:
        return str((self.control6 or self.control).ip)


def hardware_address(interface: IPv4Interface) -> str:
    """The same at every boot, or peers would talk to the old one for a while."""
    return "02:00:" + interface.ip.packed.hex(":")


@dataclass(frozen=True)
class LabLayout:
    options: LabOptions
    slot: int  # Tells this lab's addresses from those of other labs on the machine.

    @property
    def interface(self) -> str:
        """The one interface that the lab adds to this machine."""
        return f"rayrig{self.slot}"

    @property
    def network(self) -> IPv4Network:
        return IPv4Network(f"10.213.{self.slot}.0/24")

    @property
    def network6(self) -> IPv6Network:
        return IPv6Network(f"fd72:6179:7269:{self.slot:x}::/119")

    @property
    def controller(self) -> IPv4Address:
        return self.network[_CONTROLLER]

    @property
    def hub(self) -> LabMachine:
        return self._machine("hub", _HUB)

    @property
    def bastion(self) -> LabMachine | None:
        return self._machine(BASTION, _BASTION) if self.options.bastion else None

    @property
    def nodes(self) -> list[LabMachine]:
        return [
            self._machine(f"node{index}", _FIRST_NODE + index, on_lan=self.options.lan)
            for index in range(self.options.nodes)
        ]

    @property
    def machines(self) -> list[LabMachine]:
        return [self.bastion, *self.nodes] if self.bastion else self.nodes

    def _machine(self, name: str, number: int, *, on_lan: bool = False) -> LabMachine:
        return LabMachine(
            name,
            control=IPv4Interface((self.network[number], 25)),
            control6=IPv6Interface((self.network6[number], 120)) if self.options.ipv6 else None,
            lan=IPv4Interface((self.network[_LAN_OFFSET + number], 26)) if on_lan else None,
        )
