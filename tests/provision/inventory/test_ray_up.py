from provision.node import Login

CONFIG = """
    provider: {type: local, head_ip: 10.0.0.1, worker_ips: [10.0.0.2]}
    auth:
      ssh_user: ann
      ssh_private_key: ~/.ssh/key
      ssh_proxy_command: ssh -W %h:%p bo@door
    setup_commands: [pip install ray]
"""


def test_nodes_and_login_are_read_and_the_rest_gets_a_notice(read, home):
    key = home / ".ssh/key"
    key.touch()
    inventory = read(CONFIG)
    assert [(node.role, node.login.host) for node in inventory.nodes] == [
        ("head", "10.0.0.1"),
        ("worker", "10.0.0.2"),
    ]
    assert inventory.head.login == Login(
        "10.0.0.1", None, "ann", key, Login("door", None, "bo", key)
    )
    assert inventory.notices[0].endswith("not setup_commands.")


def test_workers_are_reached_through_a_head_with_an_external_address(read):
    inventory = read(CONFIG.replace("local,", "local, external_head_ip: 192.0.2.1,"))
    head, worker = inventory.nodes
    assert (head.login.host, str(head.address)) == ("192.0.2.1", "10.0.0.1")
    assert worker.login.jump.host == "192.0.2.1"


def test_a_cloud_provider_is_refused(refusal):
    assert 'provider.type is "aws"' in refusal(CONFIG.replace("local", "aws"))


def test_the_head_among_the_workers_is_a_duplicate(refusal):
    assert "is a duplicate" in refusal(CONFIG.replace("10.0.0.2", "10.0.0.1"))


def test_a_value_of_the_wrong_shape_is_named_with_its_line(refusal):
    message = refusal(CONFIG.replace("[10.0.0.2]", "10.0.0.2"))
    assert message == "nodes, line 2: worker_ips: expected a list, got text."
