"""Ansible's INI and YAML inventories, read by Ansible's own parsers."""

import io
import re
from bisect import bisect_left
from collections.abc import Mapping
from contextlib import redirect_stderr
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError
from ansible.inventory.data import InventoryData
from ansible.inventory.helpers import get_group_vars, sort_groups
from ansible.plugins.inventory import ini, yaml

from provision.inventory.listing import ListedNode, ListError, Listing

MAX_RANGE = 10_000


def read_ini(text: str, path: Path) -> Listing:
    def complaint(line_count: int) -> str | None:
        try:
            _entries(ini.InventoryModule(), _Source("\n".join(lines[:line_count])), path)
        except ListError as error:
            return str(error)
        return None

    lines = text.splitlines()
    _refuse_huge_ranges(lines)
    try:
        return Listing(
            "Ansible INI inventory", _entries(ini.InventoryModule(), _Source(text), path)
        )
    except ListError as error:
        message = str(error)
    # Ansible does not say where. The line at fault ends the shortest start with the same fault.
    line = bisect_left(range(len(lines)), True, key=lambda count: complaint(count) == message)
    if "pass" in lines[line - 1].lower():  # Ansible's message would quote the password.
        message = "expected `host key=value ...`. Quote values that hold spaces."
    elif re.fullmatch(r"\s*\[[^]]*", lines[line - 1]):
        message = "the bracket is never closed. Write a group's name as [workers]."
    raise ListError(message, line)


def read_yaml(text: str, groups: Mapping[str, object], path: Path) -> Listing:
    _refuse_huge_ranges(text.splitlines())
    plugin = yaml.InventoryModule()
    plugin.set_options = lambda: None  # Its one option is about file name extensions.
    return Listing("Ansible YAML inventory", _entries(plugin, _Source(text, groups), path))


class _Source:
    """Stands in for Ansible's loader, to hand it a file that is already decoded."""

    def __init__(self, text: str, document: object = None) -> None:
        self._text = text
        self._document = document

    def _get_file_contents(self, _path: str) -> tuple[bytes, bool]:
        return self._text.encode(), False

    def load_from_file(self, *_arguments: object, **_options: object) -> object:
        return self._document


class _Strict:
    """Stands in for Ansible's display. What it would skip with a warning may be half the nodes."""

    def warning(self, message: str) -> None:
        cause = re.sub(r"^Skipping |, it is a .*", "", message)
        raise ListError(f"not a valid Ansible inventory: {cause}. Hosts go under `hosts:`.")

    def vvv(self, message: str) -> None:
        if not re.search(r"key \((hosts|vars|children)\)", message):
            self.warning(message.replace("empty", "unexpected"))


class _Hosts(InventoryData):  # type: ignore[misc]
    """Refuses a host that is defined twice, where Ansible lets the last definition win."""

    def add_host(self, host: str, group: str | None = None, port: object = None) -> Any:
        if host in self.hosts and self.hosts[host] in self.groups[group].hosts:
            raise ListError(f"{host} is a duplicate: group {group} lists it twice. Remove one.")
        return super().add_host(host, group, port)

    def set_variable(self, entity: str, varname: str, value: object) -> None:
        if entity in self.hosts and varname in ("ansible_host", "ansible_ssh_host"):
            earlier = self.hosts[entity].vars.get(varname, value)
            if earlier != value:
                raise ListError(
                    f"{entity} is a duplicate: it names both {earlier} and {value}. Rename one."
                )
        super().set_variable(entity, varname, value)


def _entries(plugin: Any, source: _Source, path: Path) -> list[ListedNode]:
    hosts = _Hosts()
    plugin.display = _Strict()
    try:
        with redirect_stderr(io.StringIO()):  # Its remarks on the style of group names.
            plugin.parse(hosts, source, str(path.resolve()))
            hosts.reconcile_inventory()
    except (AnsibleError, TypeError, ValueError, RecursionError) as error:
        cause = error.__cause__ or error
        if isinstance(cause, ListError):
            raise cause from None
        # What follows the first line is a value from the file, and may be a password.
        summary = str(cause).partition("\n")[0].removesuffix(" and got:").rstrip(".")
        raise ListError(f"not a valid Ansible inventory: {summary}.") from None
    return [
        ListedNode(
            name=str(host.name),
            groups=tuple(group.name for group in sort_groups(host.get_groups())),
            group_variables=get_group_vars(host.get_groups()),
            host_variables=host.vars,
        )
        for host in hosts.hosts.values()
    ]


def _refuse_huge_ranges(lines: list[str]) -> None:
    for number, line in enumerate(lines, start=1):
        size = 1
        for first, last in re.findall(r"\[(\d{0,20}):(\d{1,20})[]:]", line.partition("#")[0]):
            size *= int(last) - int(first or 0) + 1
            if size < 1:
                raise ListError(f"the range {first}:{last} runs backwards.", number)
        if size > MAX_RANGE:
            raise ListError(f"this range makes {size:,} hosts. Check its bounds.", number)
