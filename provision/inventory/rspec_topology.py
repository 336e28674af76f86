"""Which nodes of a manifest are devices and not computers, and which networks join them."""

import re
from collections.abc import Iterator, Sequence
from ipaddress import ip_network
from xml.etree.ElementTree import Element

from provision.inventory.endpoint import is_address

# An RSpec has no mark for a device: it shows only in the names of its hardware and its system.
_DEVICES = {
    "switch": re.compile(
        r"^(dell-[sz]\d{4}|mlnx-sn|hp-?(procurve|\d{4})|procurve|arista|cisco|juniper|netscout)"
        r"|switch|tofino|wedge\d",
        re.IGNORECASE,
    ),
    "radio": re.compile(r"^(usrp|sdr|iris\d*|faros\w*|[xne][2-4][0-4]0)(-|$)", re.IGNORECASE),
    "storage device": re.compile(r"blockstore", re.IGNORECASE),
}
_SWITCH_SYSTEM = re.compile(r"[:/+](mlnx-os|ftos|onie|onyx)\b", re.IGNORECASE)
_NAMES = {"{*}hardware_type": "name", "{*}sliver_type": "name", "{*}vnode": "hardware_type"}


def device_kind(node: Element) -> str | None:
    names = [each.get(key, "") for tag, key in _NAMES.items() for each in node.findall(tag)]
    if any(
        _SWITCH_SYSTEM.search(each.get("name", "")) for each in node.iterfind(".//{*}disk_image")
    ):
        return "switch"
    return next((kind for kind, sign in _DEVICES.items() if any(map(sign.search, names))), None)


class Lans:
    """Each link is one. So is each subnet behind the experiment's own switches."""

    def __init__(self, links: Sequence[Element], nodes: Sequence[Element]) -> None:
        switches = (node for node in nodes if device_kind(node) == "switch")
        ports = {
            each.get("client_id") for node in switches for each in node.findall("{*}interface")
        }
        self._links: dict[str | None, str] = {}  # By interface.
        self._switched: set[str | None] = set()
        names = []
        for index, link in enumerate(links):
            ends = {each.get("client_id") for each in link.findall("{*}interface_ref")}
            names.append(link.get("client_id") or f"link {index}")
            self._links |= dict.fromkeys(ends, names[-1])
            self._switched |= ends if ends & ports else set()
        names += (lan for node in nodes for lan in self.addresses_of(node))
        self.names = tuple(dict.fromkeys(names))

    def addresses_of(self, node: Element) -> dict[str, str]:
        return dict(reversed(list(self._addresses(node))))

    def _addresses(self, node: Element) -> Iterator[tuple[str, str]]:
        for interface in node.findall("{*}interface"):
            name = interface.get("client_id")
            for ip in sorted(interface.findall("{*}ip"), key=lambda ip: ":" in _address(ip)):
                if name in self._links and is_address(address := _address(ip)):
                    yield _subnet(ip) if name in self._switched else self._links[name], address


def _address(ip: Element) -> str:
    return ip.get("address", "").partition("/")[0].strip()


def _subnet(ip: Element) -> str:
    try:
        return str(ip_network(f"{_address(ip)}/{ip.get('netmask')}", strict=False))
    except ValueError:  # Manifests often have an empty netmask.
        return str(ip_network(f"{_address(ip)}/24", strict=False))
