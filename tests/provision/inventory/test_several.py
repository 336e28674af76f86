"""Several lists as one cluster, and a list that comes through a pipe."""

import io
import subprocess

import pytest
import typer

from provision.converge.settings import settings_of
from provision.inventory import one_list, read_inventory
from rayrig import group, sweep
from rayrig.cli import build_app
from rayrig.sweeps.settings_file import settings_for
from rayrig_common.errors import InputError
from tests.command_line import RAYRIG, rayrig, rayrig_json
from tests.provision.inventory.test_examples import EXAMPLES
from tests.provision.inventory.test_rspec import link, login, manifest, node
from tests.provision.inventory.test_testbeds import FILES


@pytest.fixture(autouse=True)
def state(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.chdir(tmp_path)
    return tmp_path / "state"


@pytest.fixture
def piped(monkeypatch):
    def piped(text, encoding="utf-8"):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text.encode(encoding))))
        return one_list("-")

    return piped


def joined(*paths):
    return read_inventory(one_list(paths))


def test_files_and_standard_input_make_one_cluster():
    lists = ("-i", FILES / "site1", "-i", "-", "-i", FILES / "site2")
    nodes = rayrig_json("nodes", *lists, input="c.example.org")["nodes"]
    assert [(each["host"][0], each["role"]) for each in nodes] == [
        *(("a", "head"), ("c", "worker"), ("b", "worker"))
    ]


def test_a_process_substitution_is_a_pipe_too():
    line = f"{RAYRIG} nodes -i <(echo a) -i <(echo b)"
    printed = subprocess.run(
        ["bash", "-c", line], capture_output=True, text=True, check=True
    ).stdout
    assert printed.startswith("<pipe>, <pipe>: plain list, 2 nodes")


def test_every_command_takes_several():
    commands = typer.main.get_command(build_app()).commands.values()
    options = [each for command in commands for each in command.params if "-i" in each.opts]
    assert len(options) > 10
    assert all(each.multiple for each in options)


def test_python_and_the_settings_file_take_several(write):
    lists = [write("a/nodes", "a"), str(write("b/nodes", "b"))]
    assert [each.host for each in group(lists)] == ["a", "b"]
    with pytest.raises(InputError, match="Give it as the only -i"):
        sweep("grid.csv", [*lists, "http://127.0.0.1:9"])
    write("rayrig.toml", 'inventory = ["a/nodes", "b/nodes"]')
    assert settings_for("sweep", {}, ["inventory"]).options["inventory"].samefile(one_list(lists))


def test_the_same_lists_have_one_path_that_follows_their_edits(write, monkeypatch):
    a, b = write("a", "a"), write("b", "b")
    path = one_list(["a", "b"])
    monkeypatch.chdir("/")
    b.write_text("b\nc")
    assert one_list([a, b]) == path != one_list([b, a])
    assert [each.name for each in read_inventory(path).nodes] == ["a", "b", "c"]
    assert one_list([a, a]) == a


def test_a_piped_list_is_kept_privately_with_its_folder(piped, write, monkeypatch):
    write("group_vars/all.yml", "ansible_user: ann")
    path = piped("ssh -i key a\r\n", "utf-16")
    assert piped("ssh -i key a\n") == path != piped("b")
    assert path.stat().st_mode & 0o077 == 0
    key = write("key", "")
    monkeypatch.chdir("/")
    login = read_inventory(path).head.login
    assert (login.user, login.key) == ("ann", key)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "<stdin> is empty"),
        ("a\nb:c", "<stdin>, line 2: the port"),
        ("-----BEGIN OPENSSH PRIVATE KEY-----", "<stdin>: this is a key"),
        ("slurm:\n  nodes: 2", "<stdin> names a Slurm cluster"),
        ((EXAMPLES / "cloud/ec2.yml").read_text(), "<stdin> is a cloud file"),
    ],
)
def test_a_wrong_pipe_is_refused_and_not_kept(piped, state, text, message):
    with pytest.raises(InputError, match=f"^{message}"):
        piped(text)
    assert not list(state.rglob("lists/*"))


@pytest.mark.parametrize("other", ["cloud/ec2.yml", "slurm.yml", "missing"])
def test_only_node_lists_can_be_joined(other):
    refusal = rayrig("nodes", "-i", FILES / "site1", "-i", EXAMPLES / other, status=2).stderr
    assert refusal.startswith(str(EXAMPLES / other))


def test_the_first_marked_head_is_the_head(write):
    inventory = joined(write("1", "a"), write("2", "b\nc head"), write("3", "d head"))
    assert [each.name for each in inventory.nodes if each.role == "head"] == ["c"]
    assert inventory.notices == ("3: a cluster has one head, c of 2, so d is a worker.",)


def test_a_machine_in_two_lists_is_one_node(write):
    inventory = joined(write("1", "a\nb"), write("2", "c\nann@b:22 head"))
    assert [(each.name, each.role) for each in inventory.nodes] == [
        *(("a", "worker"), ("b", "head"), ("c", "worker"))
    ]


def test_two_experiments_share_neither_names_nor_a_lan(write):
    def experiment(site):
        nodes = (node(f"n{n}", login("ann", f"{site}{n}"), lan=f"10.1.0.{n}") for n in (1, 2))
        return write(site, manifest(*nodes, link("n1:lan", "n2:lan")))

    inventory = joined(experiment("east"), experiment("west"))
    assert [each.name for each in inventory.nodes] == ["n1", "n2", "n1-2", "n2-2"]
    assert {each.address for each in inventory.nodes} == {None}


def test_each_list_keeps_the_settings_beside_it(write):
    write("a/group_vars/all.yml", "rayrig_requirements: more.txt")
    more = write("a/more.txt", "six")
    settings = settings_of(joined(write("a/nodes", "a"), write("b/nodes", "b")))
    assert settings == {"a": {"rayrig_requirements": str(more)}, "b": {}}
