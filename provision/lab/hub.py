"""The network namespace that is a lab's switch, router and firewall.

All bridges, rules and forwarding are in here. This machine gains one interface and its routes,
which vanish with the namespace.
"""

import json
import sys
from ipaddress import ip_network
from pathlib import Path

from provision.errors import NodeError
from provision.lab import host
from provision.lab.daemon import Daemon
from provision.lab.layout import MTU, SLOTS, LabLayout
from provision.lab.options import LabOptions

# slirp4netns passes queries for this address on to this machine's resolver.
NAME_SERVER = "10.0.2.3"
# Where clouds hand out a machine's credentials. Ray and Netdata ask there unless told not to.
METADATA = "169.254.0.0/16, 100.100.100.200, 168.63.129.16"


class Hub:
    def __init__(self, folder: Path) -> None:
        self._holder = Daemon(folder, "hub")
        self._uplink = Daemon(folder, "uplink")
        self._delay = Daemon(folder, "delay")

    @property
    def pid(self) -> int | None:
        return self._holder.pid

    @property
    def namespace(self) -> str:
        return f"/proc/{self.pid}/ns/net"

    def start(self, options: LabOptions) -> LabLayout:
        self._holder.start(["sh", "-c", "echo >&3; exec sleep infinity 3>&-"], namespaces=["--net"])
        layout = self._claim_slot(options)
        self._run("set up its firewall", "nft", "-f", "-", stdin=_ruleset(layout))
        self._connect_controller(options.delay_ms)
        self._route(layout)
        if not options.offline:
            flags = ("--disable-host-loopback", "--ready-fd=3")
            self._uplink.start(
                ["slirp4netns", "--configure", f"--mtu={MTU}", *flags, str(self.pid), "uplink"]
            )
        return layout

    def stop(self) -> None:
        # The kernel would remove the interface too, but only some time after the last process.
        self.unplug("cable")
        for daemon in (self._uplink, self._delay, self._holder):
            daemon.kill()

    def unplug(self, *ports: str) -> None:
        if self.pid:
            links = json.loads(self._run("list its links", "ip", "-json", "link"))
            self._ip([f"link delete {link['ifname']}" for link in links if link["ifname"] in ports])

    def counted_packets(self, counter: str) -> int:
        """How many packets one of the firewall's counters has seen."""
        listing = self._run(
            "read a counter", "nft", "-j", "list", "counter", "inet", "hub", counter
        )
        return int(json.loads(listing)["nftables"][-1]["counter"]["packets"])

    def _claim_slot(self, options: LabOptions) -> LabLayout:
        """Making the interface is the claim: of two labs that race for a name, one is refused."""
        routes = json.loads(host.run("read the routes", "ip", "-json", "route"))
        taken = [ip_network(route["dst"]) for route in routes if route["dst"] != "default"]
        for slot in SLOTS:
            layout = LabLayout(options, slot)
            if any(network.subnet_of(layout.network) for network in taken):  # type: ignore[arg-type]
                continue
            command = f"link add {layout.interface} mtu {MTU} type veth peer name cable mtu {MTU}"
            try:
                host.run("add an interface", "ip", *command.split(), "netns", str(self.pid))
            except NodeError as error:
                if "File exists" not in str(error):
                    raise
            else:
                return layout
        raise NodeError("The lab found no free addresses in 10.213.0.0/16. Stop other labs.")

    def _connect_controller(self, delay_ms: int) -> None:
        """Join the controller's cable to the `outside` bridge, through a slow relay if asked."""
        # A bridge with no hardware address borrows a port's, and loses it with that node.
        self._ip(
            [
                f"link add {name} address 02:00:00:00:00:0{number} up type bridge"
                for number, name in enumerate(("outside", "control", "lan"), start=1)
            ]
        )
        if not delay_ms:
            self._ip(["link set cable master outside up"])
            return
        relay = Path(__file__).with_name("delay.py")
        self._delay.start([*self._enter, sys.executable, "-I", relay, str(delay_ms), "near", "far"])
        self._ip(
            [
                "link add patch up type bridge",
                "link set cable master patch up",
                f"link set near mtu {MTU} master patch up",
                f"link set far mtu {MTU} master outside up",
            ]
        )

    def _route(self, layout: LabLayout) -> None:
        hub, interface = layout.hub, layout.interface
        here = [
            f"address add {layout.controller}/24 dev {interface}",
            f"link set {interface} up",
            f"route add {hub.control.network} via {layout.controller - 1}",
        ]
        there = [
            f"address add {layout.controller - 1}/30 dev outside",
            f"address add {hub.control} dev control",
        ]
        # Without arp_ignore, the hub would answer on the near side of a slow cable too.
        settings = ["net.ipv4.ip_forward=1", "net.ipv4.conf.all.arp_ignore=1"]
        if hub.control6:
            gateway, controller = layout.network6[-2], layout.network6[-1]
            here += [
                f"address add {controller}/120 dev {interface} nodad",
                f"route add {hub.control6.network} via {gateway}",
            ]
            there += [
                f"address add {gateway}/120 dev outside nodad",
                f"address add {hub.control6} dev control nodad",
            ]
            settings.append("net.ipv6.conf.all.forwarding=1")
        self._run("turn on forwarding", "sysctl", "-w", *settings)
        self._ip(there)
        host.run("add its route", "ip", "-batch", "-", stdin="\n".join(here))

    @property
    def _enter(self) -> list[str]:
        return ["nsenter", f"--net={self.namespace}"]

    def _run(self, purpose: str, *argv: str, stdin: str = "") -> str:
        return host.run(purpose, *self._enter, *argv, stdin=stdin)

    def _ip(self, commands: list[str]) -> None:
        self._run("set up its network", "ip", "-batch", "-", stdin="\n".join(commands))


def _ruleset(layout: LabLayout) -> str:
    """The hub's rules for nftables. Offline nodes need none: their hub has no uplink."""
    login_hosts = [layout.bastion] if layout.bastion else layout.nodes
    family = "ip6" if layout.options.ipv6 else "ip"
    addresses = ", ".join(machine.login_address for machine in login_hosts)
    return f"""
table inet hub {{
    counter metadata {{}}

    chain incoming {{
        type filter hook prerouting priority raw
        ip daddr {{ {METADATA} }} counter name metadata drop
    }}

    chain passing {{
        type filter hook forward priority filter
        iifname "control" oifname "control" accept
        iifname "lan" oifname "lan" accept
        iifname "patch" oifname "patch" accept
        ct state established,related accept
        iifname "outside" {family} daddr {{ {addresses} }} accept
        iifname "control" oifname "uplink" ip daddr != {layout.network.supernet(8)} accept
        meta l4proto tcp reject with tcp reset
        reject
    }}

    chain leaving {{
        type nat hook postrouting priority srcnat
        oifname "uplink" masquerade
    }}
}}
"""
