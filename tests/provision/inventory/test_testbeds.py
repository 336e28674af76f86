"""Lists as testbeds, batch systems and other tools give them."""

import json
from pathlib import Path

import pytest

from provision.inventory import read_inventory
from provision.node import Login
from tests.provision.inventory.test_examples import EXAMPLES
from tests.provision.inventory.test_rspec import link, login, manifest, node

FILES = Path(__file__).with_name("files")


def hosts(inventory):
    return [each.login.host for each in inventory.nodes]


@pytest.mark.parametrize(
    ("name", "expected", "notice"),
    [
        ("with-switch.xml", ["a.example.org", "b.example.org"], "sw is left out: it is a switch"),
        ("portal-manifests.json", [f"{n}.example.org" for n in ("a.east", "b.east", "c.west")], ""),
        ("oar-nodefile", ["a-1.example.org", "a-2.example.org"], ""),
        ("mpich-hosts", ["a.example.org", "b.example.org"], "write `a.example.org slots=4`"),
        ("ssh_config", ["a.example.org", "b.example.org"], ""),
        ("terraform-output.json", ["192.0.2.1", "192.0.2.2"], ""),
        ("three-masters.ini", [f"192.0.2.{n}" for n in "1234"], "so 192.0.2.1 is it"),
    ],
)
def test_a_file_gives_its_nodes(name, expected, notice):
    inventory = read_inventory(FILES / name)
    assert (hosts(inventory), inventory.head) == (expected, inventory.nodes[0])
    assert [notice in each for each in inventory.notices] == ([True] if notice else [])


def test_a_list_of_this_machine_alone_says_so(refusal):
    assert refusal((FILES / "only-local.ini").read_text()) == (
        "nodes: its one host is no node. box is left out: it is this machine."
        " To train here, leave out -i."
    )


def device(name, inner, **interfaces):
    return node(name, login("ann", name), **interfaces).replace("<services>", f"{inner}<services>")


def addresses(inventory):
    return [str(each.address) for each in inventory.nodes]


def test_a_switch_off_the_lan_does_not_cost_the_nodes_their_addresses():
    assert addresses(read_inventory(FILES / "with-switch.xml")) == ["192.0.2.1", "192.0.2.2"]


def test_nodes_that_are_wired_to_a_switch_share_its_subnet(read):
    switch = device("sw", '<hardware_type name="mlnx-sn2410"/>', a="", b="", c="")
    a = node("a", login("ann", "pc1"), side="10.9.0.1", lan="10.1.0.1")
    b = node("b", login("ann", "pc2"), lan="10.1.0.2")
    wires = link("a:side", "sw:c"), link("a:lan", "sw:a"), link("b:lan", "sw:b")
    assert addresses(read(manifest(switch, a, b, *wires))) == ["10.1.0.1", "10.1.0.2"]


@pytest.mark.parametrize(
    ("inner", "is_node"),
    [
        ('<hardware_type name="dell-s5248"/>', False),
        ('<vnode name="sw1" hardware_type="mlnx-sn2410"/>', False),
        ('<vnode name="radio1" hardware_type="x310"/>', False),
        (
            '<sliver_type name="raw"><disk_image name="urn:a+image+ops//MLNX-OS"/></sliver_type>',
            False,
        ),
        ('<sliver_type name="emulab-blockstore"/>', False),
        (
            '<sliver_type name="raw"><disk_image name="urn:a+image+p//openvswitch"/></sliver_type>',
            True,
        ),
        *((f'<hardware_type name="{n}"/>', True) for n in ("d430", "m510", "xl170", "nuc5300")),
    ],
)
def test_devices_are_told_from_computers(read, inner, is_node):
    inventory = read(manifest(node("a", login("ann", "pc1")), device("other", inner)))
    assert ("other" in hosts(inventory)) is is_node


def test_the_user_has_the_last_word_on_what_is_a_node(read, write):
    write("host_vars/sw.yml", "rayrig_exclude: false")
    write("host_vars/b.yml", "rayrig_exclude: true")
    inventory = read((FILES / "with-switch.xml").read_text())
    assert [(each.name, each.variables) for each in inventory.nodes] == [("a", {}), ("sw", {})]


def test_an_inventorys_devices_are_not_nodes(read):
    inventory = read("""
        pc1
        leaf ansible_network_os=arista.eos.eos
        spine ansible_connection=ansible.netcommon.network_cli
        desk ansible_connection=winrm
        [switches]
        tor
    """)
    assert (hosts(inventory), len(inventory.notices)) == (["pc1"], 4)


def test_the_portals_sites_share_their_link_and_the_earliest_end(read):
    a, b = (node(n, login("ann", f"pc-{n}"), lan=f"10.1.0.{i}") for i, n in enumerate("ab", 1))
    lan = link("a:lan", "b:lan").replace("<link>", '<link client_id="lan">')
    sites = [
        manifest(a, node("b"), lan, attributes='expires="2099-02-01T00:00:00Z"'),
        '<?xml version="1.0"?>\n' + manifest(a, b, lan, attributes='expires="2099-01-01T00:00Z"'),
    ]
    inventory = read(json.dumps({"code": 0, "value": sites}))
    assert (addresses(inventory), inventory.notices) == (["10.1.0.1", "10.1.0.2"], ())
    assert inventory.expires.month == 1


def test_the_head_does_not_depend_on_the_order_of_the_portals_sites(read):
    sites = json.loads((FILES / "portal-manifests.json").read_text())
    assert read(json.dumps(dict(reversed(sites.items())))).head.name == "a"


def test_slices_private_nodes_are_reached_through_its_bastion():
    jump = Login("bastion.example.org", user="proxy")
    login = read_inventory(EXAMPLES / "slices.ini").head.login
    assert login == Login("10.10.0.10", user="ubuntu", jump=jump)


def test_fabrics_command_gives_each_hop_its_own_user_and_key(read, monkeypatch):
    monkeypatch.setenv("FABRIC", str(folder := EXAMPLES / "fabric"))
    pasted = read("ssh -i ${FABRIC}/slice_key -F $FABRIC/ssh_config ubuntu@2001:db8:1::10")
    for inventory in (read_inventory(folder), pasted):
        login = inventory.head.login
        assert (login.user, login.key) == ("ubuntu", folder / "slice_key")
        assert (login.jump.host, login.jump.user) == ("bastion.example.org", "alice_0000012345")
        assert login.jump.key.name == "bastion_key"


def test_grid5000_is_reached_through_its_gateway_only_from_outside(monkeypatch):
    gateway = Login("access.grid5000.fr", user="alice")
    assert [each.login.jump for each in read_inventory(EXAMPLES / "grid5000").nodes] == [
        gateway
    ] * 2
    monkeypatch.setattr("socket.gethostname", lambda: "example-1.nancy.grid5000.fr")
    assert read_inventory(EXAMPLES / "grid5000").head.login.jump is None


@pytest.mark.parametrize(
    ("config", "arguments", "jump"),
    [
        ("Host *.grid5000.fr\n ProxyJump g5k", "", None),
        ("Host *.grid5000.fr\n ProxyCommand tunnel %h", "", None),
        ("", "-J door", Login("door")),
        ("", "-o ProxyJump=none", None),
    ],
)
def test_the_users_own_way_into_grid5000_stays(read, write, config, arguments, jump):
    write("home/.ssh/config", config)
    write("group_vars/all.yml", f"ansible_ssh_common_args: '{arguments}'")
    assert read("a-1.lyon.grid5000.fr").head.login.jump == jump


@pytest.mark.parametrize(
    "text",
    [
        "a slots=4 max-slots=8\nb slots = 2 # small\na slots=4",
        "a\nb slots=2",
        "a:4:ifhn=10.0.0.1\nb:2",
        "a:4 binding=user:0,1\nb",
        "a np=4 gpus=1\nb np=4",
        "a 4 all.q@a UNDEFINED\nb 2 all.q@b <NULL>",
        "a\nb\na\nb",
    ],
)
def test_a_host_file_gives_each_host_once(read, text):
    assert [each.login for each in read(text).nodes] == [Login("a"), Login("b")]


def test_a_host_file_keeps_users_ports_and_ansibles_defaults(read, write):
    write("ansible.cfg", "[defaults]\nremote_user = ann")
    logins = [each.login for each in read("a:2222 slots=2\nb slots=2 username=bo port=2200").nodes]
    assert logins == [Login("a", 2222, "ann"), Login("b", 2200, "bo")]


def test_a_host_file_may_lead_to_several_machines_through_one_host(read):
    nodes = read("ann@a:2201 slots=4\nann@a slots=2 port=2202\nann@a:2201 slots=4").nodes
    assert {each.name: each.login for each in nodes} == {
        f"a-{port}": Login("a", port, "ann") for port in (2201, 2202)
    }


def test_a_small_port_stays_a_port_and_can_be_said_to_be_one(read):
    assert read("a:4").head.login.port == read("ssh://a:4").head.login.port == 4
    assert read("ssh://a:4").notices == read("a:22\nb:2222").notices == ()


def test_one_host_typed_twice_gets_a_notice(read):
    assert read("a\nb\nb head").head.name == "b"
    assert read("a\nb\nb").notices[0].endswith("listed again count once: b.")


def test_an_ssh_config_gives_its_machines_but_not_its_jump_hosts(read, write):
    write("home/.ssh/more/lab", "Host lab\n HostName lab.example.org")
    inventory = read(f"""
        Include {write("home/.ssh/more/none", "").parent}/*
        Host door
          HostName door.example.org
          Port 2200
        host=one first  # Two names.
          hostname=10.0.0.1
          ProxyCommand ssh -W %h:%p door
        Host gpu1 gpu2
          HostName %h.example.org
          UseKeychain yes
          SetEnv A=1
        Host again
          HostName gpu1.example.org
        Host github.com
        Host * !door
          User ann
    """)
    assert [(each.name, each.login.host, each.login.user) for each in inventory.nodes] == [
        ("lab", "lab.example.org", "ann"),
        ("one", "10.0.0.1", "ann"),
        ("gpu1", "gpu1.example.org", "ann"),
        ("gpu2", "gpu2.example.org", "ann"),
    ]
    jump = inventory.nodes[1].login.jump
    assert (jump.host, jump.port) == ("door.example.org", 2200)
    assert [each.split()[1] for each in inventory.notices] == ["again", "door", "github.com"]


def test_a_head_may_also_be_the_way_to_its_workers(read):
    assert hosts(read("Host w\n ProxyJump head\nHost head\n HostName h")) == ["w", "h"]


@pytest.mark.parametrize("text", ["host head\nb", "host ansible_host=host\nb", "host\nb"])
def test_a_host_called_host_makes_no_ssh_config(read, text):
    assert hosts(read(text)) == ["host", "b"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Host *\n User ann", "only patterns"),
        ("Host a\n HostNmae b", "line 2: Bad configuration option: hostnmae"),
        ((EXAMPLES / "fabric/ssh_config").read_text(), "it is a jump host"),
        ('worker_ips = [\n  "192.0.2.1",\n]', "Terraform's output as text"),
        ('ips = tolist([\n  "192.0.2.1",\n])', "Terraform's output as text"),
        ('Apply complete!\n\nOutputs:\n\nip = "192.0.2.1"', "Terraform's output as text"),
        ('resource "aws_instance" "a" {\n  count = 2\n}', "Terraform's source"),
        ('Vagrant.configure("2") do |config|\nend', "a Vagrantfile"),
        ('{"_meta": {"hostvars": {}}, "all": {"children": ["a"]}}', "dynamic Ansible inventory"),
        ('{"Reservations": [{"PublicIpAddress": "192.0.2.1"}]}', "aws ec2 describe-instances"),
        ('[{"Name": "a", "Networks": {"n": ["192.0.2.1"]}}]', "openstack server list"),
        ("apiVersion: v1\nkind: Node", "a Kubernetes object"),
        ("clouds:\n  one:\n    auth: {password: secret}", "clouds.yaml"),
        ("NodeName=n[1-4] CPUs=8", "Slurm's description"),
        ("node[01-04,07]", "a Slurm host list"),
        ("127.0.0.1 localhost\n10.0.0.1 a a.lan", "/etc/hosts"),
        ("a ssh-ed25519 AAAAC3Nz", "known_hosts"),
        ("a 4\nb 4", "as LSF's"),
        ("name,ip\na,192.0.2.1", "a table"),
        ("┃ Name ┃ Status ┃\n│ vm1 │ up │", "--format ansible"),
        ('{"ip": {"sensitive": false, "value": "192.0.2.1"},\n}', "line 2: invalid JSON"),
        ("[]", "this JSON holds no address"),
    ],
)
def test_what_is_not_read_is_named(refusal, text, cause):
    assert cause in refusal(text)
    assert "secret" not in refusal(text)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a\tansible_host=p\nb\tansible_host=q\n[w\n", "line 3: the bracket is never closed"),
        ("a, head\nb, worker\nc:x", "line 3: the port"),
        ("services:\n  hosts:\n    a:\n    a:", "is a duplicate of line 3"),
    ],
)
def test_a_mistake_in_a_list_is_not_taken_for_another_format(refusal, text, cause):
    assert cause in refusal(text)


def test_an_inventory_is_read_whatever_its_variables_look_like(read):
    assert hosts(read('{"all": {"hosts": {"a": {"Networks": 1, "ip": "192.0.2.1"}}}}')) == ["a"]
