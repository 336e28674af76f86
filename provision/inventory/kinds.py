"""Recognise what `-i` may name besides a node list: a Ray address, a Slurm file, a wrong file."""

import re
import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from provision.inventory.section import Section
from rayrig_common.errors import InputError
from rayrig_common.text import read_text
from rayrig_common.yaml_files import YamlFile

ANSIBLE_KEYS = frozenset({"hosts", "children", "vars"})

SLURM_FORM = "A Slurm file starts with `slurm:`, and its settings are indented below it."
_CLOUD_FORM = "A cloud file has `provider: ec2` or `provider: openstack`, and no key is indented."
_RAY_FORM = "A running Ray's file starts with `ray:`, and its `address` is indented below it."
# The keys that give each kind away.
_SIGNS = {
    "This is a flow. Run it with `rayrig flow`.": {"steps"},
    _CLOUD_FORM: {"provider", "ec2", "aws", "openstack", "region", "image", "size"},
    SLURM_FORM: {"slurm", "partition", "account", "qos", "login", "cpus", "time"},
    _RAY_FORM: {"ray", "address", "token_file"},
}
# As a Path, an address has lost one of its two slashes.
_ADDRESS = re.compile(r"(https?|ray):/+(.*)", re.IGNORECASE | re.DOTALL)
_HEADING = re.compile(r"""^\{?\s*["']?(slurm|ray)["']?\s*:(\s|$)""", re.MULTILINE)
_BACKENDS = {"ray": "a running Ray", "slurm": "a Slurm cluster"}


def address_in(given: str | Path) -> str | None:
    """The address that `-i` was given, unless it names a file."""
    match = _ADDRESS.fullmatch(str(given))
    return f"{match[1].lower()}://{match[2].rstrip('/')}" if match else None


def backend_section(path: Path) -> Section | None:
    """The settings below `ray:` or `slurm:`. None for any other file."""
    return section_in(read_text(path, "a node list"), path) if path.is_file() else None


def section_in(text: str, path: Path) -> Section | None:
    if not _HEADING.search(text := textwrap.dedent(text)):
        return None
    file = YamlFile(path, text, as_typed=True)
    if not isinstance(file.data, dict) or not file.data.keys() & _BACKENDS:
        return None
    return None if has_ansible_group(file.data) else Section(file)  # A group may be called ray.


def refuse_other_backends(path: Path) -> None:
    """For commands that need a list of nodes."""
    if address := address_in(path):
        name = "ray"
    elif section := backend_section(path):
        name = section.name
    else:
        return
    raise InputError(
        f"{address or path} is {_BACKENDS[name]}, whose nodes rayrig does not manage. "
        "Give it as the only -i of `sweep`, `flow`, `scale`, `check` or `status`."
    )


def advice_for(document: Mapping[Any, Any]) -> str | None:
    """What the writer of YAML with no nodes probably meant. None if it may be an inventory."""
    filled = {str(key).lower(): value for key, value in document.items() if value is not None}
    if has_ansible_group(document):
        return None
    return next((advice for advice, signs in _SIGNS.items() if signs & filled.keys()), None)


def has_ansible_group(document: Mapping[Any, Any]) -> bool:
    return any(isinstance(each, dict) and each.keys() & ANSIBLE_KEYS for each in document.values())
