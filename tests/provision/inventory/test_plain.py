import pytest

from provision.node import Login


@pytest.mark.parametrize(
    ("line", "login"),
    [
        ("pc1", Login("pc1")),
        ("ann@pc1:2222", Login("pc1", 2222, "ann")),
        ("ann@uni.example@pc1", Login("pc1", user="ann@uni.example")),
        ("2001:db8::1", Login("2001:db8::1")),
        ("[2001:db8::1]:2222", Login("2001:db8::1", 2222)),
        ("ssh://ann@pc1:2222/", Login("pc1", 2222, "ann")),
        ("- ann@pc1,  # the big one", Login("pc1", user="ann")),
        ("$ ssh -p 2222 -l ann pc1", Login("pc1", 2222, "ann")),
        ("ssh ann@pc1 -oPort=2222 -A", Login("pc1", 2222, "ann")),
        ("ssh -J a,bo@b:2 pc1", Login("pc1", jump=Login("b", 2, "bo", jump=Login("a")))),
    ],
)
def test_a_line_gives_its_login(read, line, login):
    assert read(line).head.login == login


def test_the_command_that_jfed_shows_gives_key_and_gateway(read, write):
    key = write("my key.pem", "")
    proxy = "ssh -i 'my key.pem' -oPort=22 ann@door -W %h:%p"
    inventory = read(f"ssh -i '{key}' ann@pc1 -oPort=22 -oProxyCommand=\"{proxy}\"")
    assert inventory.head.login == Login("pc1", 22, "ann", key, jump=Login("door", 22, "ann", key))


@pytest.mark.parametrize(
    ("text", "head"), [("a\nb\nc", "a"), ("a\nb Head\nc", "b"), ("a\nhead", "head")]
)
def test_the_head_is_the_marked_node_else_the_first(read, text, head):
    assert read(text).head.name == head


def test_nodes_that_share_a_host_are_named_by_port(read):
    assert [node.name for node in read("pc1\npc1:2201\npc1:2202").nodes] == [
        *("pc1", "pc1-2201", "pc1-2202")
    ]


def test_variables_beside_the_list_apply_to_it(read, write):
    write("group_vars/all.yml", "ansible_user: ann\nansible_become_pass: 1234\nrayrig_prefix: /a")
    write("host_vars/pc2.yml", "rayrig_prefix: /b\nrayrig_address: 10.0.0.2")
    first, second = read("pc1\npc2").nodes
    assert first.login.user == "ann"
    assert first.variables == {"ansible_become_password": "1234", "rayrig_prefix": "/a"}
    assert (second.variables["rayrig_prefix"], str(second.address)) == ("/b", "10.0.0.2")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a\nann@A:22", "nodes, line 2: A (A) is a duplicate of line 1: both have the same host"),
        ("a head\nb head", "nodes, line 2: a and b are each marked as the head"),
        ("a\n\nb:70000", 'nodes, line 3: the port "70000" is not a number'),
        ("10.0.0.256", 'nodes, line 1: "10.0.0.256" is neither a host name nor an IP address'),
        ("ann@-oProxyCommand", 'nodes, line 1: "-oProxyCommand" is neither'),
        ("a;reboot", 'nodes, line 1: "a;reboot" is neither'),
        ("ann:secret@a", "nodes, line 1: the user name holds a colon"),
        ("a b", "nodes, line 1: expected one `user@host:port`"),
        ("CPU", "nodes, line 1: node CPU: a node cannot have this name"),
    ],
)
def test_a_bad_line_is_named_with_its_cause(refusal, text, message):
    assert refusal(text).startswith(message)
    assert "secret" not in refusal(text)
