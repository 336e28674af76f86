"""Ansible's INI and YAML inventories, read by Ansible's own parsers."""

import io
import re
from collections.abc import Mapping
from contextlib import redirect_stderr
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError
from ansible.inventory.data import InventoryData
from ansible.inventory.helpers import get_group_vars, sort_groups
from ansible.plugins.inventory import ini, yaml

from provision.inventory.listing import Entry, ListError, Listing

MAX_RANGE = 10_000


def read_ini(text: str, path: Path) -> Listing:
    return _read("Ansible INI inventory", ini.InventoryModule(), _Source(text), path)


def read_yaml(text: str, groups: Mapping[str, object], path: Path) -> Listing:
    plugin = yaml.InventoryModule()
    plugin.set_options = lambda: None  # Its one option is about file name extensions.
    return _read("Ansible YAML inventory", plugin, _Source(text, groups), path)


class _Source:
    """Stands in for Ansible's loader, to hand it a file that is already decoded."""

    def __init__(self, text: str, document: object = None) -> None:
        self.text = text
        self._document = document

    def _get_file_contents(self, _path: str) -> tuple[bytes, bool]:
        return self.text.encode(), False

    def load_from_file(self, *_arguments: object, **_options: object) -> object:
        return self._document


class _Strict:
    """Stands in for Ansible's display. What it would skip with a warning may be half the nodes."""

    def warning(self, message: str) -> None:
        cause = re.sub(r"^Skipping |, it is a .*", "", message)
        raise ListError(f"not a valid Ansible inventory: {cause}. Hosts go under `hosts:`.")

    def vvv(self, _message: str) -> None:
        pass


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


def _read(kind: str, plugin: Any, source: _Source, path: Path) -> Listing:
    _refuse_huge_ranges(source.text)
    hosts = _Hosts()
    plugin.display = _Strict()
    try:
        with redirect_stderr(io.StringIO()):  # Its remarks on the style of group names.
            plugin.parse(hosts, source, str(path.resolve()))
            hosts.reconcile_inventory()
    except (AnsibleError, TypeError, ValueError, RecursionError) as error:
        raise _explained(error, source.text) from None
    entries = [
        Entry(
            name=str(host.name),
            groups=tuple(group.name for group in sort_groups(host.get_groups())),
            group_variables=get_group_vars(host.get_groups()),
            host_variables=host.vars,
        )
        for host in hosts.hosts.values()
    ]
    return Listing(kind, entries)


def _refuse_huge_ranges(text: str) -> None:
    for number, line in enumerate(text.splitlines(), start=1):
        size = 1
        for first, last in re.findall(r"\[(\d{0,20}):(\d{1,20})[]:]", line.partition("#")[0]):
            size *= int(last) - int(first or 0) + 1
            if size < 1:
                raise ListError(f"the range {first}:{last} runs backwards.", number)
        if size > MAX_RANGE:
            raise ListError(f"this range makes {size:,} hosts. Check its bounds.", number)


def _explained(error: Exception, text: str) -> ListError:
    line = getattr(getattr(error, "obj", None), "line_num", None)
    cause = error.__cause__ or error
    if isinstance(cause, ListError):
        return ListError(str(cause), line)
    if line and "pass" in text.splitlines()[line - 1].lower():
        # Ansible's message would quote the password.
        return ListError("expected `host key=value ...`. Quote values that hold spaces.", line)
    return ListError(f"not a valid Ansible inventory: {str(cause).rstrip('.')}.", line)
