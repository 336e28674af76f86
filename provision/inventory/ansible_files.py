"""The files that Ansible reads beside an inventory. They count for every kind of list."""

import configparser
import os
import subprocess
from functools import cached_property
from pathlib import Path

from provision.inventory.listing import ListedNode, ListError, Variables
from provision.inventory.ssh_arguments import local_path
from rayrig_common.errors import InputError
from rayrig_common.text import read_text
from rayrig_common.yaml_files import YamlFile

# Where ansible.cfg sets a default for an inventory variable.
_DEFAULTS = {
    ("defaults", "remote_user"): "ansible_user",
    ("defaults", "remote_port"): "ansible_port",
    ("defaults", "private_key_file"): "ansible_ssh_private_key_file",
    ("ssh_connection", "ssh_args"): "ansible_ssh_args",
    ("ssh_connection", "ssh_common_args"): "ansible_ssh_common_args",
}
_SUFFIXES = ("", ".yml", ".yaml", ".json")


class AnsibleFiles:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._read: dict[tuple[str, str], Variables] = {}

    def layers(self, entry: ListedNode) -> list[Variables]:
        """A node's variables from each source, the weakest first, in Ansible's order."""
        groups = dict.fromkeys(("all", *entry.groups))
        return [
            entry.group_variables,
            *(self._variables("group_vars", group) for group in groups),
            entry.host_variables,
            self._variables("host_vars", entry.name),
        ]

    @cached_property
    def defaults(self) -> Variables:
        """What `ansible.cfg` says about logging in."""
        return {
            variable: self._config.get(*place)
            for place, variable in _DEFAULTS.items()
            if self._config.has_option(*place)
        }

    @property
    def named_inventory(self) -> str | None:
        return self._setting("inventory") or self._setting("hostfile")

    def decrypt(self, ciphertext: str) -> str:
        from playbooks.controller.ansible_internals import vault_decrypt

        if (text := vault_decrypt(ciphertext, self._vault_password)) is None:
            raise ListError("the vault password does not open its encrypted values.")
        return text

    @cached_property
    def _vault_password(self) -> bytes:
        if name := os.environ.get("ANSIBLE_VAULT_PASSWORD_FILE"):
            file = local_path(name, Path.cwd())
        elif name := self._setting("vault_password_file"):
            file = local_path(name, self.folder)
        else:
            raise ListError("it needs a vault password. Set ANSIBLE_VAULT_PASSWORD_FILE.")
        try:
            is_script = os.access(file, os.X_OK)
            return (subprocess.check_output([file]) if is_script else file.read_bytes()).strip()
        except (OSError, subprocess.CalledProcessError):
            raise ListError(f"cannot get the vault password from {file}.") from None

    def _setting(self, name: str) -> str | None:
        return self._config.get("defaults", name, fallback=None)

    @cached_property
    def _config(self) -> configparser.ConfigParser:
        parser = configparser.ConfigParser(
            interpolation=None, strict=False, inline_comment_prefixes=(";",)
        )
        if (path := self.folder / "ansible.cfg").is_file():
            try:
                parser.read_string(read_text(path, "Ansible's configuration"))
            except configparser.Error:
                raise InputError(f"{path}: expected [sections] and `key = value` lines.") from None
        return parser

    def _variables(self, kind: str, name: str) -> Variables:
        if (kind, name) not in self._read:
            self._read[kind, name] = {
                key: value
                for file in self._files(self.folder / kind, name)
                for key, value in self._load(file).items()
            }
        return self._read[kind, name]

    def _files(self, folder: Path, name: str) -> list[Path]:
        names = {name + suffix for suffix in _SUFFIXES}
        found = sorted(path for path in folder.glob("*") if path.name in names)
        return [
            file
            for path in found
            for file in (sorted(path.rglob("[!.]*")) if path.is_dir() else [path])
            if file.is_file() and (file is path or file.suffix in _SUFFIXES)
        ]

    def _load(self, file: Path) -> Variables:
        text = read_text(file, "a file of variables")
        try:
            text = self.decrypt(text) if text.startswith("$ANSIBLE_VAULT") else text
        except ListError as error:
            raise error.in_file(file) from None
        variables = YamlFile(file, text).data
        if not isinstance(variables, dict | None):
            raise InputError(f"{file}: expected `name: value` lines.")
        return variables or {}
