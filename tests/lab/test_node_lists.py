"""Every kind of list leads through a real bastion to a real node."""

import shutil

import pytest

from provision.cluster import Cluster
from provision.inventory import read_inventory

JUMP = "ssh -i id_rsa -W %h:%p researcher@BASTION"
# The first file of each is the list.
LISTS = {
    "plain": {"nodes": f'ssh -i id_rsa researcher@NODE -oProxyCommand="{JUMP}"'},
    "INI": {
        "hosts": "pc ansible_host=NODE ansible_user=researcher ansible_private_key_file=id_rsa"
        f" ansible_ssh_common_args='-o ProxyCommand=\"{JUMP}\"'"
    },
    "ray up": {
        "ray.yaml": "provider: {type: local, head_ip: NODE}\n"
        f"auth:\n ssh_user: researcher\n ssh_private_key: id_rsa\n ssh_proxy_command: {JUMP}"
    },
    "jFed export": {
        "ansible-hosts": "[nodes]\npc ansible_ssh_host=NODE ansible_ssh_user=researcher",
        "ansible.cfg": "[defaults]\nprivate_key_file=id_rsa\n[ssh_connection]\nssh_args=-F config",
        "config": f"Host pc\n HostName NODE\n ProxyCommand {JUMP}",
    },
    "manifest": {
        "manifest.xml": "MANIFEST",
        "group_vars/all.yml": "ansible_ssh_private_key_file: id_rsa",
    },
}


@pytest.fixture(scope="module")
def lab(running_lab):
    with running_lab(nodes=1, bastion=True) as lab:
        yield lab


@pytest.mark.parametrize("kind", LISTS)
def test_the_list_alone_is_enough_to_log_in(lab, tmp_path, kind):
    shutil.copy(lab.key, tmp_path / "id_rsa")
    (tmp_path / "group_vars").mkdir()
    for name, text in LISTS[kind].items():
        text = text.replace("NODE", lab.layout.nodes[0].login_address)
        text = text.replace("BASTION", lab.layout.bastion.login_address)
        (tmp_path / name).write_text(text.replace("MANIFEST", lab.manifest.read_text()))
    inventory = read_inventory(tmp_path / next(iter(LISTS[kind])))
    assert Cluster(inventory).connect(inventory.head).run(["hostname"]) == b"node0\n"
