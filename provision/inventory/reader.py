"""Telling the kinds of node list apart, by content. Only TOML goes by its file name."""

import json
import re
import textwrap
from pathlib import Path

from provision.inventory.ansible_files import AnsibleFiles
from provision.inventory.assembly import assemble
from provision.inventory.cloud_file import read_cloud_file
from provision.inventory.host_file import read_host_file
from provision.inventory.joining import join
from provision.inventory.kinds import (
    ANSIBLE_KEYS,
    advice_for,
    has_ansible_group,
    refuse_other_backends,
)
from provision.inventory.listing import ListError, Listing
from provision.inventory.other_formats import SAVE_DYNAMIC, other_format
from provision.inventory.plain import read_plain
from provision.inventory.ray_up import read_ray_up
from provision.inventory.rspec import read_rspecs, rspecs_in
from provision.inventory.saved import Source, sources_in
from provision.inventory.ssh_config import is_ssh_config, read_ssh_config
from provision.inventory.terraform import holds_addresses, outputs_in, read_terraform
from provision.node import Inventory
from rayrig_common.errors import InputError
from rayrig_common.text import read_text
from rayrig_common.yaml_files import YamlFile

_USUAL_NAMES = ("ansible-hosts", "inventory.yml", "inventory.yaml", "inventory.ini", "hosts")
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
    if sources := sources_in(path):
        return join([read_source(each, alone=len(sources) == 1) for each in sources], path)
    return _read_file(path, alone=True)


def read_source(source: Source, *, alone: bool) -> Inventory:
    """One of several lists, or one from a pipe."""
    if source.text is None:
        listed = _read_file(source.file, alone=alone)
    else:
        listed = _read(source.text, source.file, alone=alone)
    if listed.cloud:  # Its machines are found again by the path of its file.
        raise InputError(f"{source.file} is a cloud file. Give it as a file, and as the only -i.")
    return listed


def _read_file(path: Path, *, alone: bool) -> Inventory:
    refuse_other_backends(path)
    if _HOST_AND_PORT.fullmatch(str(path)) and not path.exists():
        raise InputError(f"{path}: no such file. For a running Ray, write http://{path}.")
    file = _list_in(path) if path.is_dir() else path
    return _read(read_text(file, "a node list"), file, alone=alone)


def _read(text: str, path: Path, *, alone: bool) -> Inventory:
    try:
        return assemble(_named_if_refused(text, path), path, alone=alone)
    except ListError as error:
        raise error.in_file(path) from None


def _list_in(folder: Path) -> Path:
    for name in filter(None, (AnsibleFiles(folder).named_inventory, *_USUAL_NAMES)):
        if (folder / name).is_file():
            return folder / name
    raise InputError(f"{folder} is a folder. Give the file in it that lists the nodes.")


def _named_if_refused(text: str, path: Path) -> Listing:
    try:
        return _listing(text, path)
    except (ListError, InputError) as error:
        if path.suffix.lower() != ".toml" and (refusal := other_format(text)):
            raise ListError(refusal, getattr(error, "line", None)) from None
        raise


def _listing(text: str, path: Path) -> Listing:
    folder = path.resolve().parent
    lines = [line for line in map(str.strip, text.splitlines()) if line and line[0] not in "#;"]
    first = lines[0] if lines else ""
    if first.startswith("-----BEGIN"):
        raise ListError("this is a key or a certificate, not a node list.")
    if text.startswith("#!"):
        raise ListError(f"this is a script, and rayrig runs none. {SAVE_DYNAMIC}")
    if path.suffix.lower() == ".toml":
        from provision.inventory import ansible

        return ansible.read_toml(text, path)
    if first.startswith("<"):
        return read_rspecs([text])
    if first.startswith(("{", "[", '"')) and (listing := _json_listing(text, folder)):
        return listing
    if _YAML_START.match(first):
        return _yaml_listing(text, path)
    if listing := read_host_file(text):
        return listing
    if is_ssh_config(lines):
        return read_ssh_config(text, folder)
    if any(map(_INI_LINE.match, lines)):
        from provision.inventory import ansible  # Half a second that other kinds need not wait.

        return ansible.read_ini(text, path)
    return read_plain(text, folder)


def _json_listing(text: str, folder: Path) -> Listing | None:
    """None if it is not JSON, or is for the readers of YAML."""
    try:
        document = json.loads(re.sub(r"(?m)^[ \t]*#.*", "", text))
    except json.JSONDecodeError as error:
        if re.search('"sensitive"|<rspec', text):
            raise ListError(f"invalid JSON: {error.msg}. Save it again.", error.lineno) from None
        return None
    except (ValueError, RecursionError):
        return None
    if rspecs := rspecs_in(document):
        return read_rspecs(rspecs)
    if (outputs := outputs_in(document)) is not None:
        return read_terraform(outputs, folder)
    if isinstance(document, dict) and (has_ansible_group(document) or advice_for(document)):
        return None
    if refusal := other_format(text):  # A cloud's own listing has addresses too, of all sorts.
        raise ListError(refusal)
    if holds_addresses(document, folder):  # As `terraform output -json NAME` prints it.
        return read_terraform({"nodes": document}, folder)
    if isinstance(document, dict) and document:
        return None
    raise ListError("this JSON holds no address of a node, no RSpec and no Ansible inventory.")


def _yaml_listing(text: str, path: Path) -> Listing:
    file = YamlFile(path, textwrap.dedent(text))
    if not isinstance(document := file.data, dict):
        raise ListError("this YAML has neither Ansible's groups nor a `ray up` provider.")
    if isinstance(document.get("plugin"), str):
        raise ListError(f"it is for an inventory plug-in, and rayrig runs none. {SAVE_DYNAMIC}")
    provider = document.get("provider")
    if isinstance(provider, str):
        return read_cloud_file(file)
    if isinstance(provider, dict) and not provider.keys() & ANSIBLE_KEYS:
        return read_ray_up(file)
    if advice := advice_for(document):
        raise ListError(f"it lists no nodes. {advice}")
    from provision.inventory import ansible

    return ansible.read_yaml(text, document, path)
