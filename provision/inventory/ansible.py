"""Ansible's INI, YAML and TOML inventories: its own plug-ins read them, and this names the line."""

import re
import tomllib
from bisect import bisect_left
from collections.abc import Mapping
from pathlib import Path

from playbooks.controller.ansible_internals import Format, InventoryError, parse_inventory
from provision.inventory.listing import ListedNode, ListError, Listing

MAX_RANGE = 10_000


def read_ini(text: str, path: Path) -> Listing:
    def error_in_first(line_count: int) -> str | None:
        try:
            _listing("INI", path, "\n".join(lines[:line_count]))
        except ListError as error:
            return str(error)
        return None

    lines = text.splitlines()
    _refuse_huge_ranges(text)
    try:
        return _listing("INI", path, text)
    except ListError as error:
        message = str(error)
    # Ansible does not say where. The line at fault ends the shortest start with the same fault.
    line = bisect_left(range(len(lines)), True, key=lambda count: error_in_first(count) == message)
    if "pass" in lines[line - 1].lower():  # Ansible's message would quote the password.
        message = "expected `host key=value ...`. Quote values that hold spaces."
    elif re.fullmatch(r"\s*\[[^]]*", lines[line - 1]):
        message = "the bracket is never closed. Write a group's name as [workers]."
    raise ListError(message, line)


def read_yaml(text: str, groups: Mapping[str, object], path: Path) -> Listing:
    _refuse_huge_ranges(text)
    return _listing("YAML", path, text, groups)


def read_toml(text: str, path: Path) -> Listing:
    _refuse_huge_ranges(text)
    try:
        tomllib.loads(text)  # Ansible would drop the line from its message.
    except tomllib.TOMLDecodeError as error:
        raise ListError(f"invalid TOML: {error}.") from None
    return _listing("TOML", path, text)


def _listing(kind: Format, path: Path, text: str, document: object = None) -> Listing:
    try:
        hosts = parse_inventory(kind, path, text, document)
    except InventoryError as error:
        raise ListError(str(error)) from None
    return Listing(f"Ansible {kind} inventory", [ListedNode(**vars(host)) for host in hosts])


def _refuse_huge_ranges(text: str) -> None:
    for number, line in enumerate(text.splitlines(), start=1):
        size = 1
        for first, last in re.findall(r"\[(\d{0,20}):(\d{1,20})[]:]", line.partition("#")[0]):
            size *= int(last) - int(first or 0) + 1
            if size < 1:
                raise ListError(f"the range {first}:{last} runs backwards.", number)
        if size > MAX_RANGE:
            raise ListError(f"this range makes {size:,} hosts. Check its bounds.", number)
