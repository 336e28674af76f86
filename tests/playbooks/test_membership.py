"""rayrig and plain Ansible agree on the nodes and the head. No host is connected to."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from provision.converge.settings import PLAYBOOKS
from provision.inventory import read_inventory

ANSIBLE_PLAYBOOK = Path(sys.executable).with_name("ansible-playbook")


def ansible_playbook(folder, *arguments):
    plugins = {
        "ANSIBLE_ROLES_PATH": PLAYBOOKS / "roles",
        "ANSIBLE_FILTER_PLUGINS": PLAYBOOKS / "filter_plugins",
    }
    return subprocess.run(
        [ANSIBLE_PLAYBOOK, "-i", "nodes.ini", *arguments],
        cwd=folder,
        env=os.environ | {"LC_ALL": "C.UTF-8"} | (plugins if "play.yml" in arguments else {}),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ).stdout


def run_membership(folder, inventory):
    (folder / "nodes.ini").write_text(inventory)
    message = "head {{ rayrig_head_node }} of {{ ansible_play_hosts | sort | join(' ') }}."
    tasks = [
        {"import_role": {"name": "facts", "tasks_from": "membership"}},
        {"debug": {"msg": message}},
    ]
    play = {"hosts": "all", "gather_facts": False, "tasks": tasks}
    (folder / "play.yml").write_text(json.dumps([play]))
    return ansible_playbook(folder, "play.yml")


@pytest.mark.parametrize(
    ("inventory", "nodes", "head"),
    [
        ("localhost ansible_connection=local\nbastion\na\nb", "a b", "a"),
        ("a\n[jump_hosts]\ng\n[master]\nb\nc", "a b c", "b"),
        ("[workers]\ngateway\nhead", "gateway head", "head"),
        ("[old]\na\n[new]\nb\n[rack:children]\nold", "a b", "a"),
        ("a\nb rayrig_head=yes\n[masters]\nc", "a b c", "b"),
    ],
)
def test_one_rule_finds_the_nodes_and_the_head(tmp_path, inventory, nodes, head):
    assert f"head {head} of {nodes}." in run_membership(tmp_path, inventory)
    read = read_inventory(tmp_path / "nodes.ini")
    assert ([node.name for node in read.nodes], read.head.name) == (nodes.split(), head)


def test_the_playbook_refuses_two_heads_as_rayrig_does(tmp_path):
    assert "a and b are each marked as the head" in run_membership(tmp_path, "[head]\na\nb")


@pytest.mark.parametrize(
    ("name", "task"), [("site", "Configure Ray"), ("down", "Stop the services")]
)
def test_ansible_finds_the_playbooks_by_name_from_any_folder(tmp_path, name, task):
    (tmp_path / "nodes.ini").write_text("a")
    assert task in ansible_playbook(tmp_path, f"rayrig.cluster.{name}", "--list-tasks")
