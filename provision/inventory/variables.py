"""One node's variables: merged, under one name each, with references filled in."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from difflib import get_close_matches

from provision.inventory.listing import ListError, Variables
from rayrig_common.yaml_files import Encrypted, Verbatim

ALIASES = {
    "ansible_ssh_host": "ansible_host",
    "ansible_ssh_port": "ansible_port",
    "ansible_ssh_user": "ansible_user",
    "ansible_private_key_file": "ansible_ssh_private_key_file",
    "ansible_ssh_pass": "ansible_password",
    "ansible_ssh_password": "ansible_password",
    "ansible_become_pass": "ansible_become_password",
    "ansible_sudo_pass": "ansible_become_password",
    "ansible_sudo_password": "ansible_become_password",
}
_UNDERSTOOD = (
    *ALIASES.values(),
    *("ansible_ssh_args", "ansible_ssh_common_args", "rayrig_address", "rayrig_head"),
    "rayrig_exclude",
)
MAX_DEPTH = 10

# Only these forms are filled in, since a full template can run commands.
_REFERENCE = re.compile(
    r"""\{\{\s*(?:
        (?P<name>[A-Za-z_]\w*)
      | lookup\(\s*['"](?:ansible\.builtin\.)?env['"]\s*,\s*['"](?P<environment>\w+)['"]\s*\)
    )\s*\}\}""",
    re.VERBOSE,
)


class NodeVariables(Mapping[str, object]):
    """A value is worked out when it is asked for: an unrelated secret needs no vault password."""

    def __init__(self, layers: Iterable[Variables], decrypt: Callable[[str], str]) -> None:
        self._decrypt = decrypt
        self._raw: dict[str, object] = {}
        for layer in layers:
            for name, value in layer.items():
                self._raw[str(name)] = self._raw[ALIASES.get(name, str(name))] = value

    def __getitem__(self, name: str) -> object:
        return self._plain(self._raw[name], depth=0)

    def __iter__(self) -> Iterator[str]:
        return (name for name in self._raw if name not in ALIASES)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def text(self, name: str) -> str | None:
        """A setting of the login, or None if it is empty."""
        value = self.get(name)
        if value is None or value == "":
            return None
        if "{{" in str(value) or "{%" in str(value):
            raise ListError(
                f"{name} holds a template that is not filled in. Write the value itself, or use"
                " {{ variable }} or {{ lookup('env', 'NAME') }}."
            )
        return str(value)

    def misspelt(self) -> Iterator[tuple[str, str]]:
        """Names that are a slip away from one which decides a login, and that one."""
        for name in self:
            if name not in _UNDERSTOOD:
                for meant in get_close_matches(name.lower(), _UNDERSTOOD, n=1, cutoff=0.92):
                    yield name, meant

    def _plain(self, value: object, depth: int) -> object:
        """The value in Python's own types, where Ansible's parsers give subclasses."""
        if depth > MAX_DEPTH:
            raise ListError("its variables refer to each other in a circle.")
        match value:
            case Encrypted():
                return self._decrypt(value).removesuffix("\n")
            case Verbatim():
                return "".join(value)
            case str():
                return self._filled("".join(value), depth + 1)
            case Mapping():
                return {"".join(str(k)): self._plain(v, depth + 1) for k, v in value.items()}
            case list() | tuple():
                return [self._plain(item, depth + 1) for item in value]
            case bool() | None:
                return value
            case int():
                return int(value)
            case float():
                return float(value)
        return str(value)

    def _filled(self, text: str, depth: int) -> object:
        def value_of(reference: re.Match[str]) -> object:
            if reference["environment"]:
                return os.environ.get(reference["environment"], "")
            if reference["name"] in self._raw:
                return self._plain(self._raw[reference["name"]], depth)
            return reference[0]

        if whole := _REFERENCE.fullmatch(text):
            return value_of(whole)
        return _REFERENCE.sub(lambda reference: str(value_of(reference)), text)
