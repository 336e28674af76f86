import json
import textwrap

import pytest
from ansible.parsing.vault import VaultLib, VaultSecret

from provision.inventory import read_inventory
from provision.node import Login
from rayrig_common.errors import InputError


def test_ranges_and_nested_groups_follow_ansibles_precedence(read, write):
    write("group_vars/gpu/login.yml", "ansible_port: 2200")
    inventory = read("""
        [gpu]
        pc[08:09]
        pc10:2210 ansible_ssh_user=cy
        [head]
        pc09
        [site:children]
        gpu
        [site:vars]
        ansible_user=ann
        [gpu:vars]
        ansible_user=bo
        ansible_port=1
    """)
    assert [(node.role, node.login) for node in inventory.nodes] == [
        ("worker", Login("pc08", 2200, "bo")),
        ("head", Login("pc09", 2200, "bo")),
        ("worker", Login("pc10", 2210, "cy")),
    ]


@pytest.mark.parametrize(
    ("arguments", "jump"),
    [
        ("-J bo@door:2200", Login("door", 2200, "bo")),
        ("-o ProxyJump=door -o StrictHostKeyChecking=no", Login("door")),
        ('-o ProxyCommand="ssh -q -W %h:%p -p 2200 bo@door"', Login("door", 2200, "bo")),
        ('-o "ProxyCommand ssh bo@door nc -w 5 %h %p"', Login("door", user="bo")),
    ],
)
def test_each_spelling_of_a_jump_host_is_understood(read, arguments, jump):
    login = read(f"pc1 ansible_ssh_common_args='{arguments}'").head.login
    assert login == Login("pc1", jump=jump)


def test_any_other_proxy_command_is_passed_on(read):
    login = read("pc1 ansible_ssh_extra_args='-o \"ProxyCommand=tunnel --to %h\"'").head.login
    assert login == Login("pc1", options=(("proxycommand", "tunnel --to %h"),))


def test_a_jfed_export_is_read_from_any_working_folder(write):
    key = write("export/id_rsa", "")
    write("export/ansible-hosts", "[nodes]\nn0 ansible_ssh_host=pc1 ansible_ssh_user=ann")
    write(
        "export/ssh-config",
        "Host n0\n HostName pc1\n IdentityFile ./id_rsa\n"
        " ProxyCommand ssh -i ./id_rsa ann@door -W %h:%p",
    )
    login = read_inventory(key.parent).head.login
    assert login == Login("pc1", None, "ann", key, jump=Login("door", None, "ann", key))


def test_json_is_read_as_ansible_reads_it(read):
    document = {"all": {"hosts": {"a": None, "b": {"rayrig_head": True}}}}
    assert read(json.dumps(document, indent="\t")).head.name == "b"


def test_toml_is_read_as_ansible_reads_it(write):
    text = '[all.vars]\nansible_user = "ann"\n[workers.hosts]\n"pc[1:2]" = {}\n[head.hosts.pc3]'
    inventory = read_inventory(write("nodes.toml", text))
    assert [node.login for node in inventory.nodes] == [Login(f"pc{n}", user="ann") for n in "123"]
    assert inventory.head.name == "pc3"
    with pytest.raises(InputError, match=r"nodes.toml: invalid TOML: .*line 2"):
        read_inventory(write("nodes.toml", "[all.hosts]\npc1\n"))


def test_an_inventory_script_is_refused_and_never_run(write, tmp_path):
    script = write("hosts.sh", f"#!/bin/sh\ntouch {tmp_path}/ran\n")
    script.chmod(0o755)
    with pytest.raises(InputError, match=r"hosts.sh: this is a script.*ansible-inventory -i"):
        read_inventory(script)
    assert not (tmp_path / "ran").exists()


def test_the_first_of_several_masters_is_the_head_with_a_notice(read):
    inventory = read("[node]\na\n[master]\nb\nc")
    assert [node.role for node in inventory.nodes] == ["worker", "head", "worker"]
    assert "so b is it" in inventory.notices[0]


def test_a_bastion_and_the_controller_are_not_nodes(read):
    inventory = read("localhost ansible_connection=local\npc1\n[bastion]\ndoor")
    assert [node.name for node in inventory.nodes] == ["pc1"]
    assert len(inventory.notices) == 2


def test_references_are_filled_in(read, monkeypatch, tmp_path):
    monkeypatch.setenv("ME", "ann")
    node = read("""
        all:
          hosts: {pc1: }
          vars:
            packages: [six]
            ansible_host: "{{ inventory_hostname }}.example.org"
            ansible_user: "{{ lookup('env', 'ME') }}"
            ansible_ssh_private_key_file: "{{inventory_dir}}/key"
            rayrig_pip_packages: "{{ packages }}"
            ansible_become_password: !unsafe "{{ packages }}"
    """).head
    assert node.login == Login("pc1.example.org", user="ann", key=tmp_path / "key")
    assert node.variables == {
        "rayrig_pip_packages": ["six"],
        "ansible_become_password": "{{ packages }}",
    }


def test_reading_a_list_runs_nothing_that_it_holds(read, refusal, tmp_path):
    lookup = f"{{{{ lookup('pipe', 'touch {tmp_path}/ran') }}}}"
    assert "holds a template" in refusal(f'pc1 ansible_user="{lookup}"')
    assert read(f'pc1 rayrig_prefix="{lookup}"').head.variables == {"rayrig_prefix": lookup}
    assert not (tmp_path / "ran").exists()


def test_a_vault_is_opened_only_for_a_value_that_is_needed(read, refusal, write, monkeypatch):
    vault = VaultLib([("default", VaultSecret(b"sesame"))]).encrypt("s3cret").decode()
    secret = (
        f"all:\n  hosts: {{pc1: }}\n  vars:\n    x: !vault |\n{textwrap.indent(vault, ' ' * 6)}"
    )
    needed = secret + "    ansible_become_password: '{{ x }}'\n"
    assert read(secret).head.variables == {}
    assert "Set ANSIBLE_VAULT_PASSWORD_FILE" in refusal(needed)

    monkeypatch.setenv("ANSIBLE_VAULT_PASSWORD_FILE", str(write("password", "sesame\n")))
    inventory = read(needed)
    assert inventory.head.variables == {"ansible_become_password": "s3cret"}
    assert "s3cret" not in repr(inventory)


@pytest.mark.parametrize("name", ["ANSIBLE_USER", "ansible_usr"])
def test_a_misspelt_login_variable_gets_a_notice(read, name):
    (notice,) = read(f"pc1 {name}=ann ansible_python_interpreter=python3").notices
    assert notice.endswith(f"{name} is ignored. Did you mean ansible_user?")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[head]\na\nb", "nodes: a and b are each marked as the head"),
        ("[w]\na\nb\na", "nodes, line 4: a is a duplicate: group w lists it twice"),
        ("[x]\na ansible_host=p\n[y]\na ansible_host=q", "nodes, line 4: a is a duplicate: it"),
        ("a ansible_host=p\nb ansible_host=p", "nodes: b (p) is a duplicate of a"),
        ("all:\n  hosts:\n    a:\n    a:", 'nodes, line 4: "a" is a duplicate of line 3'),
        (
            "all:\n  hosts:\n    a:\nworkers:\n  b:\n    x: 1",
            "nodes: not a valid Ansible inventory",
        ),
        ("all:\n  hosts:\n    a:\nworkers:\n  b:\n  c:", "nodes: not a valid Ansible inventory"),
        ("all:\n  hosts:\n    - a", "nodes: not a valid Ansible inventory"),
        ("all:\n  hosts:\n    a:\n   b: secret", "nodes, line 4: invalid YAML"),
        ("a ansible_become_pass=my secret", "nodes, line 1: expected `host key=value ...`"),
        ("a ansible_port=ssh", 'nodes: node a: the port "ssh" is not a number'),
        ("a rayrig_address=lan", 'nodes: node a: rayrig_address is "lan"'),
        ("[w]\npc[1:999999999]", "nodes, line 2: this range makes 999,999,999 hosts"),
        ("[w]\na\npc[3:1]", "nodes, line 3: the range 3:1 runs backwards"),
        ("[head]\na\n[workers\nb", "nodes, line 3: the bracket is never closed"),
        ("[w]\n", "nodes: it lists no nodes"),
        ("plugin: amazon.aws.aws_ec2\nregions: [a]", "nodes: it is for an inventory plug-in"),
    ],
)
def test_a_bad_inventory_is_named_with_its_cause(refusal, text, message):
    assert refusal(text).startswith(message)
    assert "secret" not in refusal(text)
