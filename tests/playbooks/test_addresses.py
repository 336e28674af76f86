import pytest

from playbooks.controller.addresses import choose_addresses, is_public


def node(interfaces, given="", current=""):
    """A node's facts. The first interface is the one that SSH arrives on."""
    control = interfaces.split("/")[0]
    return {
        "interfaces": interfaces,
        "control": control,
        "given_address": given,
        "current_address": current,
    }


CASES = {
    "the LAN, not the control network": (
        [node("10.2.0.1/20 192.168.0.1/24"), node("10.2.0.2/20 192.168.0.2/24")],
        ["192.168.0.1", "192.168.0.2"],
    ),
    "a lone head takes its LAN, for the workers to come": (
        [node("10.2.0.1/20 192.168.0.1/24")],
        ["192.168.0.1"],
    ),
    "the control network where no LAN is common to all": (
        [node("10.2.0.1/20 10.9.0.1/24"), node("10.2.0.2/20 10.9.0.2/24"), node("10.2.0.3/20")],
        ["10.2.0.1", "10.2.0.2", "10.2.0.3"],
    ),
    "the head stays where it is when the worker without a LAN is away": (
        [node("10.2.0.1/20 10.9.0.1/24", current="10.2.0.1"), node("10.2.0.2/20 10.9.0.2/24")],
        ["10.2.0.1", "10.2.0.2"],
    ),
    "a new node without the LAN does not move the others": (
        [
            node("10.2.0.1/20 10.9.0.1/24", current="10.9.0.1"),
            node("10.2.0.2/20 10.9.0.2/24"),
            node("10.2.0.3/20"),
        ],
        ["10.9.0.1", "10.9.0.2", "10.2.0.3"],
    ),
    "two experiments' LANs are not one, though they are numbered alike": (
        [node(f"10.{site}.0.{n}/20 10.9.0.{n}/24") for site in (2, 3) for n in (1, 2)],
        ["10.2.0.1", "10.2.0.2", "10.3.0.1", "10.3.0.2"],
    ),
    "a bridge that every node has is no LAN": (
        [node("10.2.0.1/20 172.17.0.1/16"), node("10.2.0.2/20 172.17.0.1/16")],
        ["10.2.0.1", "10.2.0.2"],
    ),
    "routed addresses where the nodes share no network": (
        [node("10.1.0.1/24 10.8.0.1/24"), node("10.2.0.1/24 10.9.0.1/24")],
        ["10.1.0.1", "10.2.0.1"],
    ),
    "IPv4 though the login is over IPv6": (
        [node("2001:db8::1/64 10.2.0.1/20"), node("2001:db8::2/64 10.2.0.2/20")],
        ["10.2.0.1", "10.2.0.2"],
    ),
    "IPv6 where there is nothing else": (
        [node("2001:db8::1/64"), node("2001:db8::2/64")],
        ["2001:db8::1", "2001:db8::2"],
    ),
    "the workers follow the head's given address": (
        [node("10.2.0.1/20 10.9.0.1/24", given="10.2.0.1"), node("10.2.0.2/20 10.9.0.2/24")],
        ["10.2.0.1", "10.2.0.2"],
    ),
}


@pytest.mark.parametrize(("nodes", "expected"), CASES.values(), ids=CASES)
def test_ray_uses(nodes, expected):
    facts = {f"node{number}": own for number, own in enumerate(nodes)}
    assert list(choose_addresses(facts, "node0").values()) == expected


def test_only_a_public_address_calls_for_tls():
    addresses = ["10.0.0.1", "fd00::1", "100.64.0.1", "128.110.0.1", "2001:6a8::1"]
    assert list(map(is_public, addresses)) == [False, False, False, True, True]
