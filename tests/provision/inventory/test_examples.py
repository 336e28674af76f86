"""The files in inventories/, as they are and as other programs would save them."""

import contextlib
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from provision.inventory import read_inventory
from rayrig_common.errors import InputError
from tests.command_line import rayrig, rayrig_json

EXAMPLES = Path(__file__).parents[3] / "inventories"
HEADS = {
    "ansible.ini": (5, "192.0.2.10"),
    "ansible.yml": (4, "2001:db8::10"),
    "cloud/chameleon.yml": (2, "node0.invalid"),
    "cloud/ec2.yml": (4, "node0.invalid"),
    "cloud/lab.yml": (3, "node0.invalid"),
    "cloud/openstack.yml": (9, "node0.invalid"),
    "cloudlab.json": (3, "node0.east.example.org"),
    "fabric/hosts": (2, "2001:db8:1::10"),
    "grid5000/hosts": (2, "example-1.nancy.grid5000.fr"),
    "jfed-export/ansible-hosts": (2, "n01.example.org"),
    "manifest.rspec": (2, "n02.example.org"),
    "mpi-hosts": (2, "n01.example.org"),
    "plain.txt": (4, "gpu2.example.org"),
    "ray-up.yaml": (3, "192.0.2.10"),
    "slices.ini": (2, "10.10.0.10"),
    "ssh_config": (2, "gpu1.example.org"),
    "terraform.json": (3, "192.0.2.10"),
}
SAVED_AS = {
    "Notepad": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "old Mac": lambda text: text.replace("\n", "\r").encode(),
    "web page": lambda text: ("\n\n" + text.replace(" ", "\N{NO-BREAK SPACE}")).encode(),
    "old Windows": lambda text: (text + ("" if "<rspec" in text else "# café\n")).encode("cp1252"),
    "UTF-16 without a mark": lambda text: text.encode("utf-16-le"),
}


def test_every_example_is_covered():
    assert {path.name for path in EXAMPLES.iterdir()} - {"ray.yml", "slurm.yml"} == {
        name.split("/")[0] for name in HEADS
    }


@pytest.mark.parametrize("name", HEADS)
def test_example_has_its_nodes_and_head(name):
    inventory = read_inventory(EXAMPLES / name)
    assert (len(inventory.nodes), inventory.head.login.host) == HEADS[name]


@pytest.mark.parametrize("program", SAVED_AS)
@pytest.mark.parametrize("name", HEADS)
def test_a_list_reads_the_same_however_it_was_saved(name, program, tmp_path):
    path = shutil.copytree(EXAMPLES, tmp_path / "copy") / name
    clean = read_inventory(path)
    path.write_bytes(SAVED_AS[program](path.read_text()))
    assert read_inventory(path).nodes == clean.nodes


@pytest.mark.parametrize("wrapping", ["```text\n{}```\n", "\x1b[32m{}\x1b[0m\n"])
@pytest.mark.parametrize("name", HEADS)
def test_markdown_fences_and_a_terminals_colours_are_refused(name, wrapping, tmp_path):
    path = shutil.copytree(EXAMPLES, tmp_path / "copy") / name
    path.write_text(wrapping.format(path.read_text()))
    with pytest.raises(InputError, match=path.name):
        read_inventory(path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_accents_are_read_in_each_encoding(tmp_path, encoding):
    (path := tmp_path / "nodes").write_bytes("ssh -i clé€ josé@pc1".encode(encoding))
    login = read_inventory(path).head.login
    assert (login.user, login.key.name) == ("josé", "clé€")


@settings(max_examples=400, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    name=st.sampled_from(list(HEADS)),
    place=st.floats(0, 1),
    cut=st.integers(0, 30),
    insert=st.text("\n\t :=[]{}'\"@#-<>&*!%\\~1aé", max_size=4),
)
def test_a_damaged_list_is_read_or_refused_but_never_crashes(tmp_path, name, place, cut, insert):
    lines = (EXAMPLES / name).read_text().splitlines(keepends=True)
    text = "".join(line for line in lines if not line.startswith("#"))
    start = int(place * len(text))
    path = tmp_path / "damaged"
    path.write_text(text[:start] + insert + text[start + cut :])
    with contextlib.suppress(InputError):
        assert [node.role for node in read_inventory(path).nodes].count("head") == 1


def test_nodes_prints_the_keys_of_the_contract():
    assert rayrig_json("nodes", "-i", EXAMPLES / "manifest.rspec")["nodes"][1] == {
        "name": "node1",
        "role": "head",
        "host": "n02.example.org",
        "port": 22,
        "user": "alice",
        "jump": "alice@gateway.example.org:22",
        "address": "192.168.0.2",
    }


def test_nodes_shows_what_the_users_ssh_configuration_adds(home, write):
    (home / ".ssh/config").write_text(
        "Host gpu\n HostName gpu.example.org\n Port 2200\n User bob\n ProxyJump door\n"
        "Host door\n HostName door.example.org\n User carol\n"
    )
    table = rayrig("nodes", "-i", write("nodes", "gpu")).stdout.splitlines()
    assert table[-1].split() == [
        *("gpu", "head", "gpu.example.org", "2200", "bob", "carol@door.example.org:22")
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "no such file"),
        (b"", "lists no nodes"),
        (b"PK\x03\x04\0\0", "unzip"),
        (b"\x7fELF\x02\x01\0\0\0", "binary"),
        (b"-----BEGIN OPENSSH PRIVATE KEY-----\nsecret\n", "a key or a certificate"),
    ],
)
def test_the_wrong_file_is_refused_with_status_2(tmp_path, content, cause):
    path = tmp_path / "nodes"
    if content is not None:
        path.write_bytes(content)
    message = rayrig("nodes", "-i", path, status=2).stderr
    assert message.startswith(str(path))
    assert cause in message


def test_nodes_warns_of_a_setting_that_up_would_refuse(write):
    result = rayrig("nodes", "-i", write("nodes", "pc1 rayrig_pip_package=xgboost"))
    assert "Did you mean rayrig_pip_packages?" in result.stderr
    assert "pc1" in result.stdout
