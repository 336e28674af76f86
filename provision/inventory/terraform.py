"""The outputs of Terraform or OpenTofu, as JSON. Their names say which addresses are nodes'."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from ipaddress import ip_address
from pathlib import Path

from provision.inventory.endpoint import checked_user, is_address, parse_endpoint
from provision.inventory.listing import ListedNode, ListError, Listing
from provision.inventory.ssh_arguments import login_from_command, split_words
from provision.node import Login

Keys = tuple[str | int, ...]  # From an output's name down to a value in it.

# The words of names, each without a plural's s.
_PUBLIC = {"public", "external", "floating", "elastic", "eip", "fip"}
_PRIVATE = {"private", "internal", "lan", "fixed", "local"}
_ADDRESS = {"ip", "ipv4", "ipv6", "v4", "v6", "address", "addr", "dn", "fqdn", "hostname"}
_COMMAND = {"ssh", "command", "cmd", "connect", "connection", "string"}
_MACHINE = {"host", "node", "instance", "vm", "server", "machine", "droplet", "ec2", "cluster"}
_HEAD = {"head", "master", "controller", "control", "leader", "manager"}
_JUMP = {"bastion", "jump", "jumphost", "jumpbox"}
_NO_NODE = {
    *("lb", "alb", "elb", "nlb", "balancer", "loadbalancer", "vip", "gateway", "router", "switch"),
    *("nat", "db", "database", "rd", "sql", "postgre", "mysql", "redi", "cache", "nf", "bucket"),
    *("endpoint", "nameserver", "subnet", "netmask", "cidr", "firewall", "vpn", "allowed"),
    "version",
}
_OF_ANY_MACHINE = _PUBLIC | _PRIVATE | _ADDRESS | _COMMAND | _MACHINE | {"name", "all", "list"}
_USER = re.compile(r"((ssh|admin|login|vm|instance|default)_)?user(name)?")
_HOST = re.compile(r"([\w.-]+@)?(([\w-]+\.)+[A-Za-z][\w-]*|\d+(\.\d+){3})")


@dataclass(frozen=True)
class _Address:
    keys: Keys
    login: Login
    is_command: bool

    @property
    def words(self) -> set[str]:
        return {word for key in self.keys for word in _words(key)}

    @property
    def is_service(self) -> bool:
        start = _words(self.keys[0])[:2]
        is_own = start[:1] == ["my"] and len(self.keys) == 1 and not self.words & _MACHINE
        return bool(self.words & _NO_NODE) or start == ["dn", "server"] or is_own

    @property
    def merit(self) -> tuple[bool, ...]:
        """As the way to log in to its machine."""
        host, words = self.login.host, self.words
        is_public, is_private = bool(words & _PUBLIC), bool(words & _PRIVATE)
        return self.is_command, is_public, not is_private, ":" not in host, is_address(host)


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
    found = {name: _machines(name, value, folder) for name, value in outputs.items()}
    found = {name: machines for name, machines in found.items() if machines}
    usable = {name: [each for each in found[name] if not each.is_service] for name in found}
    chosen = [each for machines in _best(usable) for each in machines]
    nodes: dict[object, _Address] = {}
    for each in sorted(chosen, key=lambda each: not each.words & _HEAD):
        if not each.words & _JUMP:
            nodes.setdefault((each.login.host, each.login.port), each)
    if not nodes:
        raise ListError(
            "none of these Terraform outputs holds the address of a node. Add an output such as"
            " `worker_ips`, and apply it."
        )
    users = [value for name, value in outputs.items() if _USER.fullmatch(name)]
    user = checked_user(users[0]) if users and isinstance(users[0], str) else None
    ways_in = [each for each in chosen if each.words & _JUMP]
    ways_in += [each for each in nodes.values() if each.words & _PUBLIC]
    entries = [_entry(each, user, ways_in[0] if ways_in else None) for each in nodes.values()]
    used = list(dict.fromkeys(str(each.keys[0]) for each in nodes.values()))
    notices = []
    if unused := [name for name in found if name not in used]:
        notices.append(
            f"the nodes are those of {', '.join(used)}, and not of {', '.join(unused)}. To choose,"
            " give one output alone: `terraform output -json NAME`."
        )
    notices += [
        f"{'.'.join(map(str, each.keys))} is left out: by its name it is no node."
        for name in used
        for each in found[name]
        if each.is_service
    ]
    return Listing("Terraform output", entries, notices=tuple(notices))


def holds_addresses(value: object, folder: Path) -> bool:
    return bool(_machines("nodes", value, folder))


def _is_output(value: object) -> bool:
    return isinstance(value, dict) and "value" in value and bool({"type", "sensitive"} & {*value})


def _best(found: Mapping[str, Sequence[_Address]]) -> list[Sequence[_Address]]:
    """One of each set of outputs that are about the same machines, as public and private ones."""
    alike = defaultdict(list)
    for name in filter(found.get, found):
        alike[_subject((name,))].append(found[name])
    return [max(each, key=lambda one: (len(one), one[0].merit)) for each in alike.values()]


def _machines(output: str, value: object, folder: Path) -> list[_Address]:
    """The best address of each."""
    addresses = defaultdict(list)
    for keys, text in _texts(value, (output,)):
        is_command = text.startswith("ssh ")
        if is_command:
            login = login_from_command(split_words(text)[1:], folder)
        elif _is_host(text, keys):
            login = parse_endpoint(text)
        else:
            continue
        names = tuple(key for key in keys[1:] if _names_a_machine(key))
        addresses[names, _subject(keys)].append(_Address(keys, login, is_command))
    return [max(each, key=lambda address: address.merit) for each in addresses.values()]


def _texts(value: object, keys: Keys) -> Iterator[tuple[Keys, str]]:
    if isinstance(value, str) and re.fullmatch(r"[\d.]+([,\s]+[\d.]+)+", value.strip()):
        yield from _texts(value.replace(",", " ").split(), keys)  # As `join` makes of a list.
    elif isinstance(value, str):
        yield keys, value.strip()
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _texts(item, (*keys, key))


def _is_host(text: str, keys: Keys) -> bool:
    """An instance type or a file has a dot too, so a host name counts only under a fitting name."""
    if is_address(text):
        return not ip_address(text).is_unspecified
    names = [key for key in keys if isinstance(key, str)]
    if len(names) > 1 and re.search(r"\d$", names[-1]):  # A machine's name, as a map's key.
        names.pop()
    words = [word for word in _words(names[-1]) if word not in ("name", "list")]
    is_fitting = bool({*words[-1:]} & (_ADDRESS | _COMMAND | _MACHINE | _HEAD | {"worker"}))
    return is_fitting and bool(_HOST.fullmatch(text))


def _names_a_machine(key: str | int) -> bool:
    """In a map, vm-1 and node-1 are two machines, but vm_ip and node_dns are about one."""
    words = set(_words(key)) & _OF_ANY_MACHINE
    return bool(words) and words <= _MACHINE - {"host"}


def _subject(keys: Keys) -> Keys:
    """What is left of the keys without the words that say which kind of address it is."""
    parts = (_words(key) if isinstance(key, str) else [key] for key in keys)
    return tuple(word for part in parts for word in part if word not in _OF_ANY_MACHINE)


def _words(key: str | int) -> list[str]:
    words = re.findall("[a-z0-9]+", re.sub("(?<=[a-z])(?=[A-Z])", "_", str(key)).lower())
    return [re.sub("(?<=ss)es$|(?<!s)s$", "", word) for word in words]


def _entry(address: _Address, user: str | None, way_in: _Address | None) -> ListedNode:
    login, words = replace(address.login, user=address.login.user or user), address.words
    is_direct = words & _PUBLIC or address.is_command
    if way_in and not is_direct and (words & _PRIVATE or way_in.words & _JUMP):
        login = replace(login, jump=replace(way_in.login, user=way_in.login.user or user))
    name = login.host if login.port in (None, 22) else f"{login.host}-{login.port}"
    return ListedNode(name, login, groups=("masters",) if words & _HEAD else ())
