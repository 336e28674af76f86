import re

import pytest

from provision.node import Login

GENI = "http://www.geni.net/resources/rspec/3"


def manifest(*parts, attributes='type="manifest"'):
    proxy = 'xmlns:p="http://jfed.iminds.be/proxy/1.0"'
    return f'<rspec xmlns="{GENI}" {proxy} {attributes}>{"".join(parts)}</rspec>'


def node(name, *services, **interfaces):
    cards = "".join(
        f'<interface client_id="{name}:{card}"><ip address="{address}" netmask=""/></interface>'
        for card, address in interfaces.items()
    )
    return f'<node client_id="{name}"><services>{"".join(services)}</services>{cards}</node>'


def login(user, host, port=22):
    return f'<login authentication="ssh-keys" hostname="{host}" port="{port}" username="{user}"/>'


def link(*interfaces):
    return "<link>" + "".join(f'<interface_ref client_id="{i}"/>' for i in interfaces) + "</link>"


def test_the_namespace_may_have_any_prefix(read):
    text = manifest(node("a", login("ann", "pc1")))
    prefixed = re.sub(r"<(/?)", r"<\1g:", text).replace("xmlns=", "xmlns:g=")
    assert read(prefixed).head.login == Login("pc1", 22, "ann")


def test_a_gateway_listed_as_the_first_login_is_not_the_node(read):
    proxy = '<p:proxy proxy="relay@door:2222" for="ann@pc1:22"/>'
    logins = login("relay", "door", 2222), login("bo", "pc1"), login("ann", "pc1")
    inventory = read(manifest(node("a", *logins, proxy)))
    assert inventory.head.login == Login("pc1", 22, "ann", jump=Login("door", 2222, "relay"))
    assert inventory.notices == ()


def test_root_is_passed_over_for_the_user(read):
    inventory = read(manifest(node("a", login("root", "pc1"), login("ann", "pc1"))))
    assert (inventory.head.login.user, inventory.notices) == ("ann", ())


def test_among_colleagues_the_user_is_known_or_the_guess_is_announced(read, write, monkeypatch):
    text = manifest(node("a", *(login(user, "pc1") for user in ("bo", "cy", "ann"))))
    assert "logins for bo, cy, ann; using bo" in read(text).notices[0]

    monkeypatch.setenv("LOGNAME", "ann")
    assert (read(text).head.login.user, read(text).notices) == ("ann", ())

    write("group_vars/all.yml", "ansible_user: cy")
    assert (read(text).head.login.user, read(text).notices) == ("cy", ())


def test_a_key_beside_the_manifest_opens_the_gateway_too(read, write):
    key = write("ann.pem", "")
    write("group_vars/all.yml", "ansible_ssh_private_key_file: ann.pem")
    proxy = '<p:proxy proxy="ann@door:22" for="ann@pc1:22"/>'
    result = read(manifest(node("a", login("ann", "pc1"), proxy))).head.login
    assert (result.key, result.jump.key) == (key, key)


def test_nodes_may_share_a_host_and_differ_by_port(read):
    text = manifest(node("a", login("ann", "pc1", 25010)), node("b", login("ann", "pc1", 25011)))
    assert [each.login.port for each in read(text).nodes] == [25010, 25011]


def test_the_lan_is_the_link_that_joins_all_nodes(read):
    nodes = (
        node("a", login("ann", "pc1"), loose="172.16.0.1", side="10.1.0.1", lan="10.2.0.1"),
        node("b", login("ann", "pc2"), side="10.1.0.2", lan="10.2.0.2"),
        node("c", login("ann", "pc3"), lan="10.2.0.3"),
    )
    side, lan = link("a:side", "b:side"), link("a:lan", "b:lan", "c:lan")
    addresses = [str(each.address) for each in read(manifest(*nodes, side, lan)).nodes]
    assert addresses == ["10.2.0.1", "10.2.0.2", "10.2.0.3"]

    without = read(manifest(*nodes, side))
    assert [each.address for each in without.nodes] == [None] * 3
    assert "no link joins all nodes" in without.notices[0]


def test_a_file_with_logins_is_read_whatever_its_type_says(read):
    text = manifest(node("a", login("ann", "pc1")), node("disk"), attributes='type="request"')
    inventory = read(text)
    assert [each.name for each in inventory.nodes] == ["a"]
    assert "disk has no login" in inventory.notices[0]


def test_an_ended_reservation_gets_a_notice(read):
    text = manifest(
        node("a", login("ann", "pc1")), attributes='expires="2020-01-02T03:04:05+01:00"'
    )
    assert "ended on 2020-01-02 at 02:04 UTC" in read(text).notices[0]


def test_a_name_cannot_leave_its_folder(read):
    assert read(manifest(node("../my node", login("ann", "pc1")))).head.name == "my-node"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (manifest(node("a"), attributes='type="request"'), "a request RSpec with no logins"),
        (manifest(node("a", login("u", "p")), node("b", login("u", "p"))), "is a duplicate of a"),
        (manifest(node("a", login("u", "p")), node("a", login("u", "q"))), "the same name"),
        (manifest(node("a", login("-oX", "p"))), 'node a: "-oX" is not a user name'),
        (manifest(node("a", login("u", "p")))[:-4], "line 1: invalid XML"),
        ('<!DOCTYPE r [<!ENTITY e "x">]>' + manifest(node("&e;")), "entities"),
        ('<!DOCTYPE r [<!ENTITY e SYSTEM "nodes">]>' + manifest("&e;"), "entities"),
        ("<html><body>Please log in</body></html>", "not an RSpec"),
    ],
)
def test_a_bad_manifest_is_named_with_its_cause(refusal, text, cause):
    assert cause in refusal(text)
