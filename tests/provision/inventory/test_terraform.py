import json

import pytest

from provision.node import Login

A, B, C = "192.0.2.1", "192.0.2.2", "192.0.2.3"
X, Y = "10.0.0.1", "10.0.0.2"


def outputs(**values):
    return {name: {"sensitive": False, "type": "any", "value": v} for name, v in values.items()}


@pytest.mark.parametrize(
    ("values", "hosts"),
    [
        ({"private_ips": [X, Y], "public_ips": [A, B]}, [A, B]),
        ({"instance_private_ips": [X, Y], "public_ips": ["", B]}, [X, Y]),
        ({"public_dns": ["a.example.org"], "instancePublicIp": A}, [A]),
        ({"agent_ips": [B, C], "master_ip": A, "all_ips": [A, B, C]}, [A, B, C]),
        ({"vms": {"a": {"ip": A, "private_ip": X}, "b": {"ip": B, "private_ip": Y}}}, [A, B]),
        ({"nodes": [{"name": "a", "ipv6": "2001:db8::1", "ipv4_address": A}, {"ip": B}]}, [A, B]),
        (
            {"workers": {"w1": "a.example.org", "w2": "b.example.org"}},
            ["a.example.org", "b.example.org"],
        ),
        ({"ips": [[A], [B]], "worker_type": "t3.micro", "key_file": "id.pem"}, [A, B]),
        ({"ips": [A], "lb_ip": B, "db_address": C, "vpc_cidr": "10.0.0.0/16"}, [A]),
        ({"ips": [A], "dns_servers": [X, Y], "redis_host": "r.example.org"}, [A]),
        ({"worker_ips": f"{B},{C}", "master": A, "master_internal": X}, [A, B, C]),
        ({"ips": {"server": A, "vm-1": B, "node-1": C}}, [A, B, C]),
        ({"ips": {"my-vm-1": A, "my-vm-2": B}, "my_ip": C}, [A, B]),
        ({"ips": [A], "image_version": "1.28.3.1"}, [A]),
        ({"server1_ip": A, "server2_ip": B}, [A, B]),
        ({"ip": A, "ssh_command": f"ssh ann@{A}"}, [A]),
    ],
)
def test_each_machine_is_one_node(read, values, hosts):
    inventory = read(json.dumps(outputs(**values)))
    assert [node.login.host for node in inventory.nodes] == hosts
    assert inventory.head.login.host == hosts[0]


@pytest.mark.parametrize(
    "document",
    [
        {"version": 4, "terraform_version": "1.9.0", "outputs": outputs(ips=[A, B])},
        {"terraform_version": "1.9.0", "values": {"outputs": outputs(ips=[A, B])}},
        [A, B],
        {"one": A, "two": B},
        [{"public_ip": A, "private_ip": X}, {"public_ip": B, "private_ip": Y}],
    ],
)
def test_a_state_and_a_single_output_are_read_too(read, document):
    assert [node.name for node in read(json.dumps(document)).nodes] == [A, B]


@pytest.mark.parametrize("way_in", ["bastion_ip", "head_public_ip"])
def test_private_nodes_are_reached_through_the_public_machine(read, way_in):
    inventory = read(json.dumps(outputs(**{way_in: A}, worker_private_ips=[X], ssh_user="ann")))
    assert inventory.nodes[-1].login == Login(X, user="ann", jump=Login(A, user="ann"))
    assert len(inventory.nodes) == (1 if way_in == "bastion_ip" else 2)


def test_addresses_that_are_passed_over_are_named(read):
    (notice,) = read(json.dumps(outputs(public_ips=[A], private_ips=[X], lb_ip=B))).notices
    assert "those of public_ips, and not of private_ips, lb_ip" in notice


def test_a_service_among_the_nodes_of_one_output_is_named(read):
    (notice,) = read(json.dumps(outputs(ips={"web": A, "db": B}))).notices
    assert "ips.db is left out" in notice


def test_outputs_without_a_node_are_refused_and_not_quoted(refusal):
    message = refusal(json.dumps(outputs(password="secret", lb_ip=A)))
    assert "none of these Terraform outputs" in message
    assert "secret" not in message


LO, DOCKER = "127.0.0.1", "172.17.0.1"


@pytest.mark.parametrize(
    ("values", "logins"),
    [
        (
            {"nodes": [{"ip": A, "user": "ann", "port": 2201}, {"ip": A, "port": "2202"}]},
            [Login(A, 2201, "ann"), Login(A, 2202)],
        ),
        (
            {"vms": {"vm-1": {"ip": A, "vm_user": "ann"}, "node-1": {"ip": B}}, "ssh_user": "bo"},
            [Login(A, user="ann"), Login(B, user="bo")],
        ),
        (
            {"nodes": {"a": {"ansible_host": LO, "ansible_port": 2222, "ansible_user": "ann"}}},
            [Login(LO, 2222, "ann")],
        ),
        ({"nodes": [{"ip": A, "port": 80, "ssh": {"port": 2222}}]}, [Login(A, 2222)]),
        ({"ips": [A, A], "ssh_ports": [2201, 2202.0]}, [Login(A, 2201), Login(A, 2202)]),
        (
            {"ips": [A], "ssh_port": 2222, "user": "bo", "ssh_user": "ann"},
            [Login(A, 2222, "ann")],
        ),
        (
            {"worker_ips": [X], "worker_user": "ann", "bastion_ip": A, "bastion_user": "bo"},
            [Login(X, user="ann", jump=Login(A, user="bo"))],
        ),
        (
            {"head_ip": A, "nodes": [{"ip": B}, {"ip": A, "user": "ann", "port": 2222}]},
            [Login(A, 2222, "ann"), Login(B)],
        ),
        (
            {
                "ips": [A],
                "server_port": 80,
                "cluster": {"port": 80},
                "users": ["x"],
                "db_user": "y",
            },
            [Login(A)],
        ),
    ],
)
def test_a_machine_has_its_own_user_and_port(read, values, logins):
    assert [node.login for node in read(json.dumps(outputs(**values))).nodes] == logins


@pytest.mark.parametrize(
    ("values", "notice"),
    [
        ({"ips": [A], "port": 2222}, "port is not used"),
        ({"nodes": [{"ip": A, "port": 8080}]}, "nodes.0.port is read as an SSH port"),
        ({"ips": [LO, A]}, "127.0.0.1 is left out"),
    ],
)
def test_what_may_be_meant_otherwise_gets_a_notice(read, values, notice):
    (told,) = read(json.dumps(outputs(**values))).notices
    assert notice in told


@pytest.mark.parametrize(
    ("values", "hosts"),
    [
        ({"ipv4_addresses": [[LO], [X], [DOCKER]]}, [X]),
        ({"ips": [[[LO], [X], [DOCKER]], [[LO], [Y]]]}, [X, Y]),
        ({"ips": {"a": [LO, X, "fe80::1"], "b": [LO, Y, "172.18.0.1"]}}, [X, Y]),
        ({"ips": [X, DOCKER, Y, DOCKER]}, [X, Y]),
        ({"ips": ["172.17.0.2", "172.17.0.3"]}, ["172.17.0.2", "172.17.0.3"]),
        ({"ips": [f"{X}/24", f"{Y}/32"], "network": "10.0.0.0/24"}, [X, Y]),
        ({"ips": {"web": f"{X}/24", "net": "10.0.0.0/24"}, "ssh_source": f"{A}/32"}, [X]),
        ({"ips": f"{X}/24,{Y}/24"}, [X, Y]),
        ({"head_public_ip": A, "head_private_ip": Y, "private_ips": [X, Y]}, [A, X]),
        ({"head_public_ip": A, "private_ips": {"w1": X, "head": Y}}, [A, X]),
        ({"master_ip": Y, "public_ips": [A, B], "private_ips": [X, Y]}, [B, A]),
        ({"head_public_ip": A, "head_private_ip": X, "private_ips": [Y]}, [A, Y]),
        ({"vms": {"head": {"public_ip": A}, "a": {"private_ip": X}}}, [A, X]),
        ({"vms": {"a": {"ip": A, "private_ip": X}, "b": {"ip": B, "private_ip": X}}}, [A, B]),
    ],
)
def test_a_machine_with_several_addresses_is_one_node(read, values, hosts):
    inventory = read(json.dumps(outputs(**values)))
    assert [node.login.host for node in inventory.nodes] == hosts
    assert inventory.head.login.host == hosts[0]


@pytest.mark.parametrize(
    ("values", "advice"),
    [
        ({"ipv4_addresses": [[LO], [X], ["10.244.0.1"]]}, "one address for each machine"),
        ({"ips": [[A, X], [B, Y]]}, "one address for each machine"),
        ({"ips": {"vm1": [A, X], "vm2": [B, Y]}}, "one address for each machine"),
        ({"nodes": [{"ip": A, "storage_ip": X}]}, "one address for each machine"),
        ({"head_public_ip": A, "private_ips": [X, Y]}, "`head_private_ip`"),
        ({"cluster": {"head": A, "private_ips": [X, Y]}}, "`head_private_ip`"),
        ({"master_ip": X, "public_ips": [A, B]}, "public address of master_ip"),
        ({"master_dns": "a.example.org", "ips": [A, B]}, "public address of master_dns"),
        ({"ips": [A], "username": "ann", "admin_user": "bo"}, "`ssh_user`"),
    ],
)
def test_outputs_that_can_be_read_in_two_ways_are_refused_with_advice(refusal, values, advice):
    assert advice in refusal(json.dumps(outputs(**values)))
