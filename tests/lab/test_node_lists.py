"""Every kind of list leads through a real bastion to a real node."""

import shutil

import pytest

from provision.cluster import Cluster
from provision.inventory import read_inventory
from provision.lab.options import USER
from tests.command_line import rayrig
from tests.sweeping import Project, read_results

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
    "SSH configuration": {
        "config": "Host pc\n HostName NODE\n ProxyJump door\nHost door\n HostName BASTION\n"
        "Host *\n User researcher\n IdentityFile id_rsa"
    },
    "FABRIC": {
        "nodes": "ssh -i id_rsa -F config researcher@NODE",
        "config": "Host BASTION\n Hostname %h\n IdentityFile id_rsa\n"
        "Host * !BASTION\n ProxyJump researcher@BASTION:22",
    },
    "Terraform": {
        "output.json": '{"bastion_ip": {"type": "string", "value": "BASTION"},'
        ' "node_ips": {"type": "list", "value": ["NODE"]}}',
        "group_vars/all.yml": "ansible_user: researcher\nansible_ssh_private_key_file: id_rsa",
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


def test_a_sweep_on_a_piped_list_and_a_file_is_attached_from_elsewhere(up_lab, tmp_path):
    head, *workers = (
        f"Host {node.name}\n HostName {node.login_address}\n"
        f" User {USER}\n IdentityFile {up_lab.key}\n"
        for node in up_lab.layout.nodes
    )
    (tmp_path / "workers").write_text("".join(workers))
    rows = [{"x": x, "node": f"node{x}"} for x in (0, 2)]
    project = Project(tmp_path, "def train(params): return {'score': params['x']}", rows)

    rayrig(*project.arguments("-i", "-", "-i", "workers", "--detach"), input=head, cwd=tmp_path)
    rayrig("attach", project.out, cwd="/")

    results = sorted((each["node"], each["status"]) for each in read_results(project.out))
    assert results == [("node0", "done"), ("node2", "done")]
