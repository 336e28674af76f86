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
