"""The addresses in Terraform's outputs, and what the names around each say about it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from ipaddress import ip_address, ip_interface
from pathlib import Path

from provision.inventory.endpoint import checked_port, checked_user, is_address, parse_endpoint
from provision.inventory.listing import ListError
from provision.inventory.ssh_arguments import login_from_command, split_words
from provision.node import Login

Keys = tuple[str | int, ...]  # From an output's name down to a value in it.

# The words of names, each without a plural's s.
PUBLIC = {"public", "external", "floating", "elastic", "eip", "fip"}
PRIVATE = {"private", "internal", "lan", "fixed", "local"}
HEAD = {"head", "master", "controller", "control", "leader", "manager"}
JUMP = {"bastion", "jump", "jumphost", "jumpbox"}
_ADDRESS = {"ip", "ipv4", "ipv6", "v4", "v6", "address", "addr", "dn", "fqdn", "hostname"}
_SSH = {"ssh", "ansible"}
_COMMAND = {*_SSH, "command", "cmd", "connect", "connection", "string"}
_MACHINE = {"host", "node", "instance", "vm", "server", "machine", "droplet", "ec2", "cluster"}
_NO_NODE = {
    *("lb", "alb", "elb", "nlb", "balancer", "loadbalancer", "vip", "gateway", "router", "switch"),
    *("nat", "db", "database", "rd", "sql", "postgre", "mysql", "redi", "cache", "nf", "bucket"),
    *("endpoint", "nameserver", "subnet", "netmask", "cidr", "firewall", "vpn", "allowed"),
    *("version", "gw", "range", "source"),
}
_OF_ANY_MACHINE = PUBLIC | PRIVATE | _ADDRESS | _COMMAND | _MACHINE | {"name", "all", "list"}
_FITS_A_HOST = _ADDRESS | _COMMAND | _MACHINE | HEAD | {"worker"}
_SETTINGS = {"user": "user", "username": "user", "port": "port"}
_OF_ANY_SETTING = {*_SETTINGS, "admin", "login", "default"}
_HOST = re.compile(r"([\w.-]+@)?(([\w-]+\.)+[A-Za-z][\w-]*|\d+(\.\d+){3})")


@dataclass(frozen=True)
class Value:
    keys: Keys
    text: str

    @property
    def output(self) -> str:
        return str(self.keys[0])

    @property
    def place(self) -> str:
        return ".".join(map(str, self.keys))

    @property
    def words(self) -> set[str]:
        return {word for key in self.keys for word in _words(key)}


@dataclass(frozen=True)
class Address(Value):
    login: Login

    @property
    def is_command(self) -> bool:
        return self.text.startswith("ssh ")

    @property
    def is_service(self) -> bool:
        start = _words(self.output)[:2]
        is_own = start[:1] == ["my"] and len(self.keys) == 1 and not self.words & _MACHINE
        return bool(self.words & _NO_NODE) or start == ["dn", "server"] or is_own

    @property
    def machine(self) -> tuple[Keys, Keys]:
        """The same for each address of a machine."""
        return _machine_names(self.keys), subject(self.keys)

    @property
    def merit(self) -> tuple[bool, ...]:
        """As the way to log in to its machine."""
        host, words = self.login.host, self.words
        is_public, is_private = bool(words & PUBLIC), bool(words & PRIVATE)
        return self.is_command, is_public, not is_private, ":" not in host, is_address(host)


@dataclass(frozen=True)
class _Setting(Value):
    """A user or a port, of the machines that its name and place are about."""

    field: str
    machine: tuple[Keys, Keys]

    @property
    def is_for_ssh(self) -> bool:
        return bool(self.words & _SSH)

    @property
    def rank(self) -> tuple[int, bool, int]:
        return sum(map(len, self.machine)), self.is_for_ssh, len(self.keys)

    def applies_to(self, address: Address) -> bool:
        """A `server_port` or an `app.port` is more likely a service's."""
        is_in_reach = self.output == address.output if self.keys[1:] else self.field == "user"
        parts = zip(self.machine, address.machine, strict=True)
        return (self.is_for_ssh or is_in_reach) and all(
            its[: len(own)] == own for own, its in parts
        )


def addresses_in(outputs: Mapping[str, object], folder: Path) -> tuple[list[Address], list[str]]:
    """Each with its user and port. Also the notices."""
    values = [each for name, value in outputs.items() for each in _values(value, (name,))]
    found = [address for value in values if (address := _address(value, folder))]
    settings = [setting for value in values if (setting := _setting(value))]
    reachable = [each for each in found if not each.is_service]
    notices: dict[bool, str] = {}  # One of each kind.
    for each in settings:
        is_used = any(map(each.applies_to, reachable))
        if each.field == "user" or each.text == "22":
            continue
        if is_used and not each.is_for_ssh:
            notices[is_used] = (
                f"{each.place} is read as an SSH port. If it is none, add `ssh_port`."
            )
        elif not is_used and (each.is_for_ssh or each.words == {"port"}):
            notices[is_used] = (
                f"{each.place} is not used. If it is the nodes' SSH port, write it as `ssh_port`."
            )
    addresses = [each if each.is_service else _with_settings(each, settings) for each in found]
    return addresses, list(notices.values())


def subject(keys: Keys) -> Keys:
    """What is left of the keys without the words that say which kind of address it is."""
    parts = (_words(key) if isinstance(key, str) else [key] for key in keys)
    return tuple(word for part in parts for word in part if word not in _OF_ANY_MACHINE)


def _values(value: object, keys: Keys) -> Iterator[Value]:
    if isinstance(value, str) and re.fullmatch(r"[\d./]+([,\s]+[\d./]+)+", value.strip()):
        yield from _values(value.replace(",", " ").split(), keys)  # As `join` makes of a list.
    elif isinstance(value, str | int) and not isinstance(value, bool):
        yield Value(keys, str(value).strip())
    elif isinstance(value, float) and value.is_integer():
        yield Value(keys, str(int(value)))
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _values(item, (*keys, key))


def _address(value: Value, folder: Path) -> Address | None:
    text = _without_prefix_length(value.text) if value.words & _FITS_A_HOST else value.text
    if text.startswith("ssh "):
        return Address(value.keys, text, login_from_command(split_words(text)[1:], folder))
    return Address(value.keys, text, parse_endpoint(text)) if _is_host(text, value.keys) else None


def _without_prefix_length(text: str) -> str:
    """10.0.0.1/24 is a machine's address, but 10.0.0.0/24 is a network."""
    try:
        interface = ip_interface(text)
    except ValueError:
        return text
    is_network = interface.network.num_addresses > 2 and interface.ip == interface.network[0]
    return text if is_network else text.partition("/")[0]


def _is_host(text: str, keys: Keys) -> bool:
    """An instance type or a file has a dot too, so a host name counts only under a fitting name."""
    if is_address(text):
        return not ip_address(text).is_unspecified
    names = [key for key in keys if isinstance(key, str)]
    if len(names) > 1 and re.search(r"\d$", names[-1]):  # A machine's name, as a map's key.
        names.pop()
    words = [word for word in _words(names[-1]) if word not in ("name", "list")]
    return bool({*words[-1:]} & _FITS_A_HOST and _HOST.fullmatch(text))


def _setting(value: Value) -> _Setting | None:
    """A list or a map of them counts only if it is named for SSH: `users` may be any accounts."""
    for key in value.keys if value.words & _SSH else value.keys[-1:]:
        last = [word for word in _words(key) if word != "name"][-1:]
        field = _SETTINGS.get("".join(last))
        if field and value.text and (field == "user" or value.text.isdecimal()):
            about = tuple(word for word in subject(value.keys) if word not in _OF_ANY_SETTING)
            names = tuple(name for name in _machine_names(value.keys) if name != key)
            return _Setting(value.keys, value.text, field, (names, about))
    return None


def _with_settings(address: Address, settings: Sequence[_Setting]) -> Address:
    def nearest(field: str) -> str | None:
        own = [each for each in settings if each.field == field and each.applies_to(address)]
        best = max(own, key=lambda each: each.rank, default=None)
        for other in own:
            if best and other.rank == best.rank and other.text != best.text:
                raise ListError(
                    f"both {best.place} and {other.place} may be the SSH {field} of"
                    f" {address.place}. Write one of them alone as `ssh_{field}`."
                )
        return best.text if best else None

    login = address.login
    user, port = login.user or nearest("user"), login.port or checked_port(nearest("port"))
    return replace(address, login=replace(login, user=user and checked_user(user), port=port))


def _machine_names(keys: Keys) -> Keys:
    """In a map, vm-1 and node-1 are two machines, but vm_ip and node_dns are about one."""
    words = {key: set(_words(key)) & _OF_ANY_MACHINE for key in keys[1:]}
    return tuple(key for key in keys[1:] if words[key] and words[key] <= _MACHINE - {"host"})


def _words(key: str | int) -> list[str]:
    words = re.findall("[a-z0-9]+", re.sub("(?<=[a-z])(?=[A-Z])", "_", str(key)).lower())
    return [re.sub("(?<=ss)es$|(?<!s)s$", "", word) for word in words]
