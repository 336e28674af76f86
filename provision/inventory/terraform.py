"""The outputs of Terraform or OpenTofu, as JSON. Their names say which addresses are nodes'."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from ipaddress import ip_address, ip_network
from pathlib import Path

from provision.inventory.endpoint import is_address
from provision.inventory.listing import ListedNode, ListError, Listing
from provision.inventory.terraform_addresses import (
    HEAD,
    JUMP,
    PRIVATE,
    PUBLIC,
    Address,
    addresses_in,
    subject,
)
from provision.node import Login

_LANS = [*map(ip_network, ("10.0.0.0/8", "100.64.0.0/10", "172.16.0.0/12", "192.168.0.0/16"))]
_DOCKER_BRIDGE = re.compile(r"172\.(1[7-9]|2[0-9]|3[01])\.0\.1")
_ONE_EACH = "Write an output with one address for each machine, such as `worker_ips`."


@dataclass
class _Machine:
    listed: list[Address]  # The best address of each mention of it.
    known: list[Address]  # Also its other addresses.

    @property
    def best(self) -> Address:
        return max(self.listed, key=lambda each: (bool(each.login.port), each.merit))

    @property
    def login(self) -> Login:
        users = (each.login.user for each in (self.best, *self.known))
        return replace(self.best.login, user=next(filter(None, users), None))

    def is_named(self, words: set[str]) -> bool:
        return any(each.words & words for each in self.listed)

    def is_also(self, other: "_Machine") -> bool:
        """Within one output, machines of two networks may have the same private address."""
        if any(each.output == other.best.output for each in self.listed):
            return _endpoint(other.best) in map(_endpoint, self.listed)
        ports = {self.best.login.port, other.best.login.port} - {None}
        hosts = {each.login.host for each in self.known}
        return len(ports) < 2 and any(each.login.host in hosts for each in other.known)


def outputs_in(document: object) -> dict[str, object] | None:
    """Of `output -json`, `show -json` or a state file. None for any other JSON."""
    match document:
        case {"terraform_version": _, "values": {"outputs": part}} | {
            "terraform_version": _,
            "outputs": part,
        }:
            return outputs_in(part) or {}
        case dict() if document and all(map(_is_output, document.values())):
            return {name: each["value"] for name, each in document.items()}
    return None


def read_terraform(outputs: Mapping[str, object], folder: Path) -> Listing:
    found, notices = addresses_in(outputs, folder)
    usable = [each for each in found if not (each.is_service or _is_within_a_machine(each))]
    chosen = [machine for machines in _best(_by_output(usable)) for machine in machines]
    for output in dict.fromkeys(each.best.output for each in chosen):
        own = [each.best for each in chosen if each.best.output == output]
        _refuse_interfaces(own, [each for each in found if each.output == output])
    nodes = _each_once([each for each in chosen if not each.is_named(JUMP)])
    if not nodes:
        raise ListError(
            "none of these Terraform outputs holds the address of a node. Add an output such as"
            " `worker_ips`, and apply it."
        )
    _refuse_possible_twins(nodes)
    ways_in = [each for each in chosen if each.is_named(JUMP)]
    ways_in += [each for each in nodes if each.best.words & PUBLIC]
    entries = [_entry(each, ways_in[0] if ways_in else None) for each in nodes]
    used = list(dict.fromkeys(each.best.output for each in nodes))
    if unused := dict.fromkeys(each.output for each in found if each.output not in used):
        notices.append(
            f"the nodes are those of {', '.join(used)}, and not of {', '.join(unused)}. To choose,"
            " give one output alone: `terraform output -json NAME`."
        )
    for each in (each for each in found if each.output in used):
        if each.is_service:
            notices.append(f"{each.place} is left out: by its name it is no node.")
        elif _is_within_a_machine(each):
            notices.append(f"{each.text} is left out: only its own machine can reach it.")
    return Listing("Terraform output", entries, notices=tuple(notices))


def holds_addresses(value: object, folder: Path) -> bool:
    return bool(addresses_in({"nodes": value}, folder)[0])


def _is_output(value: object) -> bool:
    return isinstance(value, dict) and "value" in value and bool({"type", "sensitive"} & {*value})


def _is_within_a_machine(address: Address) -> bool:
    """A loopback address with a port of its own is forwarded to a machine."""
    host = address.login.host
    if not is_address(host) or address.is_command:
        return False
    is_loopback = ip_address(host).is_loopback and address.login.port in (None, 22)
    return is_loopback or ip_address(host).is_link_local or bool(_DOCKER_BRIDGE.fullmatch(host))


def _by_output(addresses: Sequence[Address]) -> dict[str, list[_Machine]]:
    machines: dict[str, dict[object, list[Address]]] = defaultdict(lambda: defaultdict(list))
    for each in addresses:
        machines[each.output][each.machine].append(each)

    def machine(output: str, own: list[Address]) -> _Machine:
        """A place in one list is the same machine as in another only if both are complete."""
        key = own[0].machine
        is_by_place = any(isinstance(each, int) for each in own[0].keys)
        alike = (each for each in machines.values() if key in each)
        known = [each[key] for each in alike if not is_by_place or {*each} == {*machines[output]}]
        return _Machine([max(own, key=lambda each: each.merit)], [a for k in known for a in k])

    return {name: [machine(name, own) for own in machines[name].values()] for name in machines}


def _best(outputs: Mapping[str, list[_Machine]]) -> list[list[_Machine]]:
    """One of each set of outputs that are about the same machines, as public and private ones."""
    alike = defaultdict(list)
    for name, machines in outputs.items():
        alike[subject((name,))].append(machines)
    return [max(each, key=lambda one: (len(one), one[0].best.merit)) for each in alike.values()]


def _refuse_interfaces(nodes: Sequence[Address], output: Sequence[Address]) -> None:
    """An output may list all interfaces of its machines, of which each has one loopback."""
    inner = Counter(each.text for each in output if _is_within_a_machine(each))
    if inner and len({*map(_endpoint, nodes)}) > max(inner.values()):
        raise ListError(
            f"{nodes[0].output} holds {next(iter(inner))}, so it lists network interfaces, and"
            f" does not tell which of them are one machine's. {_ONE_EACH}"
        )
    firsts: dict[object, Address] = {}
    for each in nodes:
        # The first item of a list, or the first key such as vm1.
        numbered = (n for n, key in enumerate(each.keys) if n and _is_numbered(key))
        first = firsts.setdefault(each.keys[: next(numbered, len(each.keys)) + 1], each)
        if _endpoint(first) != _endpoint(each):
            raise ListError(
                f"{first.place} and {each.place} may be two machines, or two addresses of one."
                f" {_ONE_EACH}"
            )


def _is_numbered(key: str | int) -> bool:
    return any(str(word)[-1].isdigit() for word in subject((key,))[-1:])


def _each_once(mentions: Sequence[_Machine]) -> list[_Machine]:
    """The head comes first."""
    machines: list[_Machine] = []
    for each in sorted(mentions, key=lambda each: not each.is_named(HEAD)):
        if same := next((machine for machine in machines if machine.is_also(each)), None):
            same.listed += each.listed
            same.known += each.known
        else:
            machines.append(each)
    return machines


def _refuse_possible_twins(machines: Sequence[_Machine]) -> None:
    """A list that names no role may hold the head again, under an address of another kind."""
    general = [each for each in machines if any(map(_names_no_role, each.listed))]
    for machine in (each for each in machines if each not in general):
        own = machine.best
        for other in general:
            listed = other.best
            is_beside = listed.output == own.output and not isinstance(listed.keys[-1], int)
            if not (is_beside or {*map(_kind, machine.known)} & {*map(_kind, other.known)}):
                raise ListError(
                    f"{own.place} may also be in {listed.output}, under its {_kind(listed)}."
                    f" Write the {_kind(listed)} of {own.place} as an output too, named as in"
                    " `head_public_ip` and `head_private_ip`. Or list the workers alone, as in"
                    " `worker_private_ips`."
                )


def _names_no_role(address: Address) -> bool:
    is_of_several = len(address.keys) > 1 and not subject(address.keys[:1])
    return is_of_several and not address.words & {*HEAD, "worker", "agent"}


def _kind(address: Address) -> str:
    if not is_address(host := address.login.host):
        return "host name"
    if ":" in host:
        return "IPv6 address"
    return "private address" if any(ip_address(host) in lan for lan in _LANS) else "public address"


def _endpoint(address: Address) -> tuple[str, int]:
    return address.login.host, address.login.port or 22


def _entry(machine: _Machine, way_in: _Machine | None) -> ListedNode:
    login, words = machine.login, machine.best.words
    is_direct = words & PUBLIC or machine.best.is_command
    if way_in and not is_direct and (words & PRIVATE or way_in.is_named(JUMP)):
        login = replace(login, jump=way_in.login)
    name = login.host if login.port in (None, 22) else f"{login.host}-{login.port}"
    return ListedNode(name, login, groups=("masters",) if machine.is_named(HEAD) else ())
