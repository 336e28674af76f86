"""The node list's `rayrig_*` variables, checked against the roles' defaults before any login."""

import difflib
import hashlib
import json
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import yaml

import playbooks
from provision.node import Inventory, Node
from rayrig_common.errors import InputError

PLAYBOOKS = Path(playbooks.__file__).parent

_TRUTH = {"true": True, "yes": True, "on": True, "1": True}
_TRUTH |= {"false": False, "no": False, "off": False, "0": False}
_PACKAGE = re.compile(r"[A-Za-z0-9][\w+.:-]*(=[\w+.:~-]+)?")


def settings_of(inventory: Inventory) -> dict[str, dict[str, object]]:
    """Each node's settings, in the types of their defaults. Raises InputError with all problems."""
    settings: dict[str, dict[str, object]] = {node.name: {} for node in inventory.nodes}
    problems: dict[str, list[str]] = {}
    for node in inventory.nodes:
        for name in (name for name in node.variables if name.startswith("rayrig_")):
            try:
                settings[node.name] |= _setting(name, node.variables[name], inventory.path.parent)
            except ValueError as error:
                problems.setdefault(f"{name} {error}", []).append(node.name)
    if problems:
        lines = (f"{inventory.path}, {', '.join(on)}: {text}" for text, on in problems.items())
        raise InputError("\n".join(lines))
    return settings


def settings_in_effect(inventory: Inventory) -> dict[str, dict[str, object]]:
    """Each node's own settings, and the defaults of all others."""
    return {name: defaults() | own for name, own in settings_of(inventory).items()}


def digest_of(inventory: Inventory, settings: Mapping[str, Mapping[str, object]]) -> str:
    """Changes whenever the playbooks might do something else with the same nodes."""
    digest = hashlib.sha256()

    def describe(node: Node) -> object:
        own = settings[node.name]
        requirements = own.get("rayrig_requirements")
        extras = requirements and Path(str(requirements)).read_bytes().hex()
        return [node.name, node.role, str(node.address), own, extras]

    digest.update(json.dumps(list(map(describe, inventory.nodes)), sort_keys=True).encode())
    for path in sorted(PLAYBOOKS.rglob("*")):
        if path.is_file() and path.suffix != ".pyc":
            digest.update(path.read_bytes())
    return digest.hexdigest()


@cache
def defaults() -> dict[str, object]:
    files = sorted(PLAYBOOKS.glob("roles/*/defaults/main.yml"))
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    pairs = (pair for file in files for pair in yaml.load(file.read_bytes(), loader).items())
    return {name: value for name, value in pairs if name.startswith("rayrig_")}


def _setting(name: str, value: object, folder: Path) -> dict[str, object]:
    if name not in defaults():
        closest = difflib.get_close_matches(name, defaults(), n=1, cutoff=0)[0]
        raise ValueError(f"is not a setting. Did you mean {closest}?")
    if value is None or value == "":
        return {}
    value = _typed(value, defaults()[name])
    if name == "rayrig_requirements":
        value = str((folder / Path(str(value)).expanduser()).resolve())
        if not Path(value).is_file():
            raise ValueError(f"names {value}, which is not a file.")
    if name == "rayrig_apt_packages" and isinstance(value, list):
        for package in (package for package in value if not _PACKAGE.fullmatch(package)):
            raise ValueError(f'has "{package}", which is not the name of a package.')
    return {name: value}


def _typed(value: object, default: object) -> object:
    text = str(value).strip()
    if isinstance(default, bool) or default == "auto":
        allowed = _TRUTH | ({"auto": "auto"} if default == "auto" else {})
        if text.lower() not in allowed:
            choices = "true, false or auto" if default == "auto" else "true or false"
            raise ValueError(f'is "{text}". Write {choices}.')
        return allowed[text.lower()]
    if isinstance(default, int):
        if not text.isdecimal() or not int(text):
            raise ValueError(f'is "{text}". Write a whole number above 0.')
        return int(text)
    if isinstance(default, list) and isinstance(value, str | list):
        return value.split() if isinstance(value, str) else list(map(str, value))
    if not isinstance(value, type(default)):
        kind = {"list": "a list", "dict": "a mapping"}.get(type(default).__name__, "text")
        raise ValueError(f'is "{text}". Write {kind}.')
    return value
