import json
import re

import pytest

from provision.cluster import Cluster
from provision.converge.ansible_inventory import ansible_inventory
from provision.converge.settings import PLAYBOOKS, defaults, digest_of, settings_of
from provision.node import Inventory, Login, Node
from tests.command_line import rayrig


@pytest.fixture
def inventory(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    return lambda **variables: Inventory(
        tmp_path / "nodes.ini", (Node("a", "head", Login("a.example"), variables=variables),)
    )


def test_an_ini_files_text_becomes_the_type_of_the_default(inventory):
    written = inventory(
        rayrig_sudo="No", rayrig_tls="auto", rayrig_atop_interval="3", rayrig_pip_packages="a b==1"
    )
    assert list(settings_of(written)["a"].values()) == [False, "auto", 3, ["a", "b==1"]]


def test_all_wrong_settings_are_named_at_once_before_any_login(tmp_path):
    (tmp_path / "nodes.ini").write_text(
        "a ansible_host=127.0.0.1 ansible_port=9 rayrig_pip_package=x rayrig_nat=maybe\n"
        "[all:vars]\nrayrig_atop_interval=soon\nrayrig_requirements=gone.txt\n"
        "rayrig_apt_packages=--purge\n"
    )
    message = rayrig("up", "-i", tmp_path / "nodes.ini", status=2).stderr
    for expected in (
        "nodes.ini, a: rayrig_pip_package is not a setting. Did you mean rayrig_pip_packages?",
        'rayrig_nat is "maybe". Write true or false.',
        'rayrig_atop_interval is "soon"',
        f"{tmp_path}/gone.txt, which is not a file",
        '"--purge", which is not the name of a package',
    ):
        assert expected in message


def test_editing_the_requirements_file_is_noticed(inventory, tmp_path):
    nodes, digests = inventory(rayrig_requirements="more.txt"), []
    for text in ("a", "b", "a"):
        (tmp_path / "more.txt").write_text(text)
        digests.append(digest_of(nodes, settings_of(nodes)))
    assert digests[0] == digests[2] != digests[1]


def test_ansible_gets_no_template_and_no_readable_password(inventory):
    nodes = inventory(rayrig_prefix="{{ 7 * 7 }}", ansible_become_password="hunter2")
    written = json.dumps(ansible_inventory(Cluster(nodes), settings_of(nodes), "key"))
    assert '{"__ansible_unsafe": "{{ 7 * 7 }}"}' in written
    assert "hunter2" not in written


def test_the_manual_lists_every_setting():
    manual = (PLAYBOOKS.parent / "docs/reference/cluster.md").read_text()
    assert defaults().keys() - set(re.findall(r"rayrig_\w+", manual)) == set()
