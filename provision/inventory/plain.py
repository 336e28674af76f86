"""A plain list: a line for each node, either `user@host:port` or a whole `ssh` command.

The node files of OAR and PBS are such lists, which repeat a host for each of its cores.
"""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

from provision.inventory.endpoint import parse_endpoint
from provision.inventory.listing import ListedNode, ListError, Listing
from provision.inventory.ssh_arguments import login_from_command, split_words
from rayrig_common.messages import listing

_DECORATION = re.compile(r"^\s*([-*$•]|\d+[.)])\s+|(^|\s)#.*|^\s*;.*|[\s,;]+$")
_ROLE = re.compile(r"[\s,;]+(head|worker)$", re.IGNORECASE)
_AS_FOR_MPICH = re.compile(r"(?P<host>[\w.@-]+):(?P<count>[0-9]{1,3})")


def read_plain(text: str, folder: Path) -> Listing:
    entries, counts = [], []
    for number, raw in enumerate(text.splitlines(), start=1):
        if line := _DECORATION.sub("", _DECORATION.sub("", raw)).strip():
            try:
                entries.append(_entry(line, number, folder))
            except ListError as error:
                raise ListError(str(error), number) from None
            if (match := _AS_FOR_MPICH.fullmatch(line)) and match["count"] != "22":
                counts.append(match)
    nodes, notices = _each_once(entries)
    if counts:
        host, count = counts[0].groups()
        notices.append(
            f'":{count}" after {host} is read as its SSH port, but may be a process count, as in'
            f" MPICH's host files. If it is, write `{host} slots={count}`; if it is the port,"
            f" `ssh://{host}:{count}`."
        )
    return Listing("plain list", nodes, notices=tuple(notices))


def _each_once(entries: list[ListedNode]) -> tuple[list[ListedNode], list[str]]:
    nodes: dict[object, ListedNode] = {}
    for entry in entries:
        first = nodes.setdefault(entry.login, entry)
        nodes[entry.login] = replace(first, groups=first.groups or entry.groups)
    times = Counter(entry.login for entry in entries)
    repeated = [node.name for node in nodes.values() if times[node.login] > 1]
    # Where only some are, one may have been typed in place of another.
    is_odd = 0 < len(repeated) < len(nodes)
    notices = [f"hosts that are listed again count once: {listing(repeated)}."] if is_odd else []
    return list(nodes.values()), notices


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
