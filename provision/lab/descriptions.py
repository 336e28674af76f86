"""The files that tell rayrig, Ansible and ssh how to reach a lab, by their names."""

import shlex
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import yaml

from provision.lab.disk import host_key
from provision.lab.layout import BASTION, LabLayout, LabMachine
from provision.lab.options import USER

KEY = "id_ed25519"
INVENTORY, MANIFEST = "inventory.yml", "manifest.rspec"
SSH_CONFIG, KNOWN_HOSTS = "ssh_config", "known_hosts"
NAMES = (INVENTORY, MANIFEST, SSH_CONFIG, KNOWN_HOSTS)


def describe(layout: LabLayout, folder: Path) -> dict[str, str]:
    return {
        INVENTORY: _inventory(layout, folder),
        MANIFEST: _manifest(layout),
        SSH_CONFIG: _ssh_config(layout, folder),
        KNOWN_HOSTS: "".join(
            f"{machine.login_address} {host_key(machine).with_suffix('.pub').read_text()}"
            for machine in layout.machines
        ),
    }


def _inventory(layout: LabLayout, folder: Path) -> str:
    def group(nodes: list[LabMachine]) -> dict[str, object]:
        return {"hosts": {node.name: variables(node) for node in nodes}}

    def variables(node: LabMachine) -> dict[str, str]:
        return {"ansible_host": node.login_address}

    shared = {
        "ansible_user": USER,
        "ansible_ssh_common_args": shlex.join(["-F", str(folder / SSH_CONFIG)]),
    }
    groups = {"head": group(layout.nodes[:1]), "workers": group(layout.nodes[1:])}
    return yaml.safe_dump({"all": {"vars": shared, "children": groups}}, sort_keys=False, width=999)


def _ssh_config(layout: LabLayout, folder: Path) -> str:
    # Not ProxyJump, which hands this file's path to a shell without quoting it.
    jump = shlex.join(["ssh", "-F", str(folder / SSH_CONFIG)]).replace("%", "%%")
    lines = []
    for machine in layout.machines:
        lines += [f"Host {machine.name} {machine.login_address}"]
        lines += [f"    HostName {machine.login_address}"]
        if layout.bastion and machine.name != BASTION:
            lines += [f"    ProxyCommand {jump} -W '[%h]:%p' {BASTION}"]
    quoted = str(folder).replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%")
    lines += [
        "Host *",
        f"    User {USER}",
        f'    IdentityFile "{quoted}/{KEY}"',
        "    IdentitiesOnly yes",
        f'    UserKnownHostsFile "{quoted}/{KNOWN_HOSTS}"',
    ]
    return "\n".join(lines) + "\n"


def _manifest(layout: LabLayout) -> str:
    """A GENI manifest as jFed saves it. Like a testbed's, it names no key."""
    namespaces = {
        "xmlns": "http://www.geni.net/resources/rspec/3",
        "xmlns:jfed": "http://jfed.iminds.be/proxy/1.0",
    }
    root = Element("rspec", namespaces, type="manifest")
    link = Element("link", client_id="lan")
    for machine in layout.nodes:
        node = SubElement(root, "node", client_id=machine.name, exclusive="true")
        services = SubElement(node, "services")
        for login_host in filter(None, (layout.bastion, machine)):
            login = {"hostname": login_host.login_address, "port": "22", "username": USER}
            SubElement(services, "login", login, authentication="ssh-keys")
        if layout.bastion:
            route = {"proxy": _endpoint(layout.bastion), "for": _endpoint(machine)}
            SubElement(services, "jfed:proxy", route)
        if lan := machine.lan:
            interface = SubElement(node, "interface", client_id=f"{machine.name}:if0")
            SubElement(interface, "ip", address=str(lan.ip), netmask=str(lan.netmask), type="ipv4")
            SubElement(link, "interface_ref", client_id=f"{machine.name}:if0")
    if len(link):
        root.append(link)
    indent(root)
    return tostring(root, encoding="unicode", xml_declaration=True) + "\n"


def _endpoint(machine: LabMachine) -> str:
    address = f"[{machine.login_address}]" if machine.control6 else machine.login_address
    return f"{USER}@{address}:22"
