"""Telling the kinds of node list apart, by content. Only TOML goes by its file name."""

import re
import textwrap
from pathlib import Path

from provision.inventory.ansible_files import AnsibleFiles
from provision.inventory.assembly import assemble
from provision.inventory.cloud_file import read_cloud_file
from provision.inventory.kinds import ANSIBLE_KEYS, advice_for, refuse_other_backends
from provision.inventory.listing import ListError, Listing
from provision.inventory.plain import read_plain
from provision.inventory.ray_up import read_ray_up
from provision.inventory.rspec import read_rspec
from provision.node import Inventory
from rayrig_common.errors import InputError
from rayrig_common.text import read_text
from rayrig_common.yaml_files import YamlFile

_USUAL_NAMES = ("ansible-hosts", "inventory.yml", "inventory.yaml", "inventory.ini", "hosts")
_SAVE_DYNAMIC = "Save its hosts with `ansible-inventory -i FILE --list --yaml > nodes.yml`."
_HOST_AND_PORT = re.compile(r"[\w.-]+:\d+")
_YAML_START = re.compile(r"""---|%YAML|\{|["']?[\w.-]+["']?\s*:(\s|$)""")
_INI_LINE = re.compile(
    r"""\[[^]:]+(:[a-z]+)?\]\s*([#;].*)?$       # A section,
      | (?!(\$\s+)?ssh\s)[^\s#]+\s+\w+=         # a host with a variable,
      | [^\s@#]*\[\w*:\w+(:\d+)?\]              # or a range of hosts.
    """,
    re.VERBOSE,
)


def read_inventory(path: Path) -> Inventory:
    """Read a node list of any kind, or the folder of an export. Connects to nothing."""
    refuse_other_backends(path)
    if _HOST_AND_PORT.fullmatch(str(path)) and not path.exists():
        raise InputError(f"{path}: no such file. For a running Ray, write http://{path}.")
    file = _list_in(path) if path.is_dir() else path
    try:
        return assemble(_listing(read_text(file, "a node list"), file), file)
    except ListError as error:
        raise error.in_file(file) from None


def _list_in(folder: Path) -> Path:
    for name in filter(None, (AnsibleFiles(folder).named_inventory, *_USUAL_NAMES)):
        if (folder / name).is_file():
            return folder / name
    raise InputError(f"{folder} is a folder. Give the file in it that lists the nodes.")


def _listing(text: str, path: Path) -> Listing:
    folder = path.resolve().parent
    lines = [line for line in map(str.strip, text.splitlines()) if line and line[0] not in "#;"]
    first = lines[0] if lines else ""
    if first.startswith("-----BEGIN"):
        raise ListError("this is a key or a certificate, not a node list.")
    if text.startswith("#!"):
        raise ListError(f"this is a script, and rayrig runs none. {_SAVE_DYNAMIC}")
    if path.suffix.lower() == ".toml":
        from provision.inventory import ansible

        return ansible.read_toml(text, path)
    if first.startswith("<"):
        return read_rspec(text)
    if _YAML_START.match(first):
        return _yaml_listing(text, path)
    if any(map(_INI_LINE.match, lines)):
        from provision.inventory import ansible  # Half a second that other kinds need not wait.

        return ansible.read_ini(text, path)
    return read_plain(text, folder)


def _yaml_listing(text: str, path: Path) -> Listing:
    file = YamlFile(path, textwrap.dedent(text))
    if not isinstance(document := file.data, dict):
        raise ListError("this YAML has neither Ansible's groups nor a `ray up` provider.")
    if isinstance(document.get("plugin"), str):
        raise ListError(f"it is for an inventory plug-in, and rayrig runs none. {_SAVE_DYNAMIC}")
    provider = document.get("provider")
    if isinstance(provider, str):
        return read_cloud_file(file)
    if isinstance(provider, dict) and not provider.keys() & ANSIBLE_KEYS:
        return read_ray_up(file)
    if advice := advice_for(document):
        raise ListError(f"it lists no nodes. {advice}")
    from provision.inventory import ansible

    return ansible.read_yaml(text, document, path)
