"""The host files of MPI and of batch systems, which say how many processes each host takes.

Those of OAR and PBS only repeat a host for each core, and are read as plain lists.
"""

import re
from collections import Counter
from dataclasses import replace

from provision.inventory.endpoint import parse_endpoint
from provision.inventory.listing import ListedNode, ListError, Listing

_OPEN_MPI = re.compile(r"(?P<host>[^\s=\[]+)(?P<settings>(\s+[\w-]+\s*=\s*\S+)*)")
_MPICH = re.compile(r"(?P<host>[\w.@-]+)(:\d+)?(?P<settings>([\s:]+\w+=\S+)*)")
_GRID_ENGINE = re.compile(r"(?P<host>[\w.-]+)\s+\d+\s+\S+@\S+\s+\S+(?P<settings>)")
# Each form of line, and what at least one line of such a file has.
_FORMS = {
    _MPICH: re.compile(r"[\s:](ifhn|binding)="),
    _OPEN_MPI: re.compile(r"\s(slots|max[-_]slots|np)\s*="),
    _GRID_ENGINE: _GRID_ENGINE,
}
_FOR_ANSIBLE = re.compile(r"\s(ansible|rayrig)_")
_SETTING = re.compile(r"([\w-]+)\s*=\s*([^\s:]+)")
_VARIABLES = {"user": "ansible_user", "username": "ansible_user", "port": "ansible_port"}


def read_host_file(text: str) -> Listing | None:
    """None if it is no such file."""
    numbered = enumerate((line.partition("#")[0].strip() for line in text.splitlines()), start=1)
    lines = {number: line for number, line in numbered if line}
    if any(map(_FOR_ANSIBLE.search, lines.values())):
        return None
    for form, sign in _FORMS.items():
        found = {n: match for n, line in lines.items() if (match := form.fullmatch(line))}
        if len(found) == len(lines) and any(map(sign.search, lines.values())):
            entries = _each_once([_entry(match, number) for number, match in found.items()])
            notice = "its counts of processes are not used. To limit a node's trials, use --slots."
            return Listing("MPI host file", entries, notices=(notice,))
    return None


def _each_once(entries: list[ListedNode]) -> list[ListedNode]:
    """One host with several ports leads to several machines."""
    nodes: dict[tuple[str, str], ListedNode] = {}
    for entry in entries:
        nodes.setdefault((entry.name, str(entry.host_variables.get("ansible_port", 22))), entry)
    ports = Counter(host for host, _ in nodes)
    return [
        replace(
            node,
            name=f"{host}-{port}",
            host_variables={**node.host_variables, "ansible_host": host},
        )
        if ports[host] > 1
        else node
        for (host, port), node in nodes.items()
    ]


def _entry(line: re.Match[str], number: int) -> ListedNode:
    """As Ansible would read the line, so that `ansible.cfg` counts for it."""
    try:
        port = parse_endpoint(line["host"]).port
    except ListError as error:
        raise ListError(str(error), number) from None
    settings = _SETTING.findall(line["settings"])
    variables = {_VARIABLES[name]: value for name, value in settings if name in _VARIABLES}
    if port:
        variables["ansible_port"] = port
    name = line["host"].removesuffix(f":{port}")
    return ListedNode(name, line=number, host_variables=variables)
