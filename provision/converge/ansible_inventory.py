"""The node list as Ansible gets it, whatever kind it was."""

import shlex
from collections.abc import Mapping

from provision.cluster import Cluster
from provision.node import Node

PASSWORD = "ansible_become_password"


def ansible_inventory(
    cluster: Cluster, settings: Mapping[str, Mapping[str, object]], vault_password: str
) -> dict[str, object]:
    """A JSON document. Sudo passwords are in it encrypted, since it has to lie on disk."""

    def variables(node: Node) -> object:
        plain = {name: value for name, value in node.variables.items() if "ansible_become_" in name}
        if plain.get("ansible_become_method") in ("sudo", "ansible.builtin.sudo"):
            del plain["ansible_become_method"]  # The playbooks' own also knows sudo-rs.
        plain |= settings[node.name]
        plain["ansible_host"] = node.login.host
        plain["ansible_ssh_args"] = shlex.join(["-F", str(cluster.ssh.file(node.login))])
        if node.address:
            plain["rayrig_address"] = str(node.address)
        marked = {name: _as_text(value) for name, value in plain.items()}
        if PASSWORD in plain:
            marked[PASSWORD] = _encrypted(str(plain[PASSWORD]), vault_password)
        return marked

    def group(role: str) -> object:
        nodes = cluster.inventory.nodes
        return {"hosts": {node.name: variables(node) for node in nodes if node.role == role}}

    return {"all": {"children": {"head": group("head"), "workers": group("worker")}}}


def _as_text(value: object) -> object:
    """Keep Ansible from evaluating a user's `{{ }}`."""
    match value:
        case str():
            return {"__ansible_unsafe": value}
        case list():
            return list(map(_as_text, value))
        case dict():
            return {key: _as_text(item) for key, item in value.items()}
    return value


def _encrypted(text: str, password: str) -> object:
    from playbooks.controller.ansible_internals import vault_encrypt

    return {"__ansible_vault": vault_encrypt(text, password)}
