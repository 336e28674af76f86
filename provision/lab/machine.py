"""Switching one lab machine on and off."""

from pathlib import Path

from provision.lab.daemon import Daemon
from provision.lab.hub import Hub
from provision.lab.layout import MTU, LabLayout, LabMachine, hardware_address

BOOT_SCRIPT = Path(__file__).with_name("boot.sh")
NAMESPACES = ("--net", "--mount", "--uts", "--ipc", "--cgroup", "--pid", "--fork")


def boot(machine: LabMachine, folder: Path, image: Path, hub: Hub, layout: LabLayout) -> None:
    on_node, on_hub = ["link set lo up"], []
    for device, bridge, address in (
        ("eth0", "control", machine.control),
        ("eth1", "lan", machine.lan),
    ):
        if address is None:
            continue
        port = f"{machine.name}-{bridge}"
        on_node += [
            (
                f"link add {device} address {hardware_address(address)} mtu {MTU} type veth"
                f" peer name {port} mtu {MTU} netns {hub.namespace}"
            ),
            f"address add {address} dev {device}",
            f"link set {device} up",
        ]
        on_hub.append(f"link set {port} master {bridge} up")
    on_node.append(f"route add default via {layout.hub.control.ip}")
    if machine.control6 and layout.hub.control6:
        on_node += [
            f"address add {machine.control6} dev eth0 nodad",
            f"route add {layout.network6} via {layout.hub.control6.ip}",
        ]
    (folder / "node.ip").write_text("\n".join(on_node))
    (folder / "hub.ip").write_text("\n".join(on_hub))
    Daemon(folder, machine.name).start(
        ["sh", BOOT_SCRIPT, machine.name, image, hub.namespace], namespaces=NAMESPACES
    )


def cut_power(folder: Path, hub: Hub) -> None:
    # Cables first: a dying process closes its connections, which a power cut never tells a peer.
    hub.unplug(f"{folder.name}-control", f"{folder.name}-lan")
    Daemon(folder, folder.name).kill()
