"""What `-i` may name other than a list of nodes: a running Ray, or a Slurm cluster."""

import re
import textwrap
from collections.abc import Callable
from pathlib import Path

from provision.inventory.listing import ListError
from provision.inventory.mistaken import ANSIBLE_KEYS
from provision.inventory.section import Section
from provision.inventory.text import read_text
from provision.inventory.yaml_text import load_yaml
from provision.ray_jobs.address import RayAddress, parse_address, read_ray
from provision.slurm.cluster import SlurmCluster, read_slurm
from rayrig_common.errors import InputError

Destination = RayAddress | SlurmCluster

# As a Path, an address has lost one of its two slashes.
_ADDRESS = re.compile(r"(https?|ray):/+(.*)", re.IGNORECASE | re.DOTALL)
_HEADING = re.compile(r"""^\{?\s*["']?(slurm|ray)["']?\s*:(\s|$)""", re.MULTILINE)
_READERS: dict[str, Callable[[Section], Destination]] = {"ray": read_ray, "slurm": read_slurm}


def address_in(given: str | Path) -> str | None:
    """The address that `-i` was given, unless it names a file."""
    match = _ADDRESS.fullmatch(str(given))
    return f"{match[1].lower()}://{match[2].rstrip('/')}" if match else None


def read_place(given: str | Path) -> Destination | None:
    """None for what is to be read as a list of nodes. Connects to nothing."""
    if address := address_in(given):
        return parse_address(address)
    path = Path(given)
    if not path.is_file() or not _HEADING.search(text := textwrap.dedent(read_text(path))):
        return None
    try:
        return _place_in(text, path)
    except ListError as error:
        raise error.in_file(path) from None


def refuse_place(given: str | Path) -> None:
    """For work that needs a list of nodes."""
    if destination := read_place(given):
        kind = "a running Ray" if isinstance(destination, RayAddress) else "a Slurm cluster"
        raise InputError(
            f"{address_in(given) or given} is {kind}, whose nodes rayrig does not manage. "
            "Use it with `sweep`, `flow`, `scale`, `check` or `status`."
        )


def _place_in(text: str, path: Path) -> Destination | None:
    document = load_yaml(text)
    if not isinstance(document, dict) or not document.keys() & _READERS:
        return None
    groups = (each for each in document.values() if isinstance(each, dict))
    if any(group.keys() & ANSIBLE_KEYS for group in groups):
        return None  # An Ansible group may have such a name too.
    section = Section.only_one_in(text, path)
    return _READERS[section.name](section)
