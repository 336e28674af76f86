"""A plain list: a line for each node, either `user@host:port` or a whole `ssh` command."""

import re
from pathlib import Path

from provision.inventory.endpoint import parse_endpoint
from provision.inventory.listing import ListedNode, ListError, Listing
from provision.inventory.ssh_arguments import login_from_command, split_words

_DECORATION = re.compile(r"^\s*([-*$•]|\d+[.)])\s+|(^|\s)#.*|^\s*;.*|[\s,;]+$")
_ROLE = re.compile(r"[\s,;]+(head|worker)$", re.IGNORECASE)


def read_plain(text: str, folder: Path) -> Listing:
    entries = []
    for number, raw in enumerate(text.splitlines(), start=1):
        if line := _DECORATION.sub("", _DECORATION.sub("", raw)).strip():
            try:
                entries.append(_entry(line, number, folder))
            except ListError as error:
                raise ListError(str(error), number) from None
    return Listing("plain list", entries)


def _entry(line: str, number: int, folder: Path) -> ListedNode:
    role = _ROLE.search(line)
    program, *words = split_words(line[: role.start()] if role else line) or [""]
    if program == "ssh":
        login = login_from_command(words, folder)
    elif words:
        raise ListError(
            "expected one `user@host:port`, then perhaps `head`. Start a comment with #."
        )
    else:
        login = parse_endpoint(program)
    name = login.host if login.port in (None, 22) else f"{login.host}-{login.port}"
    return ListedNode(name, login, number, groups=(role[1].lower(),) if role else ())
