"""All use of Ansible beyond its documented plug-in interfaces. pyproject.toml caps its version.

Importing this takes half a second, so rayrig does so only when it needs it.
"""

import io
import re
import shlex
from collections.abc import Mapping, Sequence
from contextlib import redirect_stderr
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from ansible import constants, context
from ansible.errors import AnsibleError
from ansible.inventory.data import InventoryData
from ansible.inventory.helpers import get_group_vars, sort_groups
from ansible.parsing.vault import VaultLib, VaultSecret
from ansible.plugins.become import sudo
from ansible.plugins.inventory import ini, toml, yaml

Format = Literal["INI", "YAML", "TOML"]

# Named here, since Ansible's own choice of plug-in would run a file that is executable.
_STATIC_PLUGINS = {"INI": ini, "YAML": yaml, "TOML": toml}

# For a plug-in of our own to extend. Ansible reads a plug-in's options from its documentation.
Sudo: Any = sudo.BecomeModule
SUDO_DOCUMENTATION: str = sudo.DOCUMENTATION


class InventoryError(Exception):
    """What is wrong with an inventory, in a sentence that quotes none of its values."""


@dataclass(frozen=True)
class InventoryHost:
    name: str
    groups: tuple[str, ...]  # From the most general to the most specific.
    group_variables: Mapping[str, object]
    host_variables: Mapping[str, object]


def parse_inventory(kind: Format, path: Path, text: str, document: object) -> list[InventoryHost]:
    """Parse a file that is already decoded, and for YAML also loaded as `document`."""
    plugin, inventory = _STATIC_PLUGINS[kind].InventoryModule(), _StrictInventory()
    plugin.display = _StrictDisplay()
    plugin.set_options = lambda: None  # The only option is about file name extensions.
    try:
        with redirect_stderr(io.StringIO()):  # Its remarks on the style of group names.
            plugin.parse(inventory, _TextDataLoader(text, document), str(path.resolve()))
            inventory.reconcile_inventory()
    except (AnsibleError, TypeError, ValueError, RecursionError) as error:
        cause = error.__cause__ or error
        if isinstance(cause, InventoryError):
            raise cause from None
        # What follows the first line is a value from the file, and may be a password.
        summary = str(cause).partition("\n")[0].removesuffix(" and got:").rstrip(".")
        raise InventoryError(f"not a valid Ansible inventory: {summary}.") from None
    return [
        InventoryHost(
            name=str(host.name),
            groups=tuple(group.name for group in sort_groups(host.get_groups())),
            group_variables=get_group_vars(host.get_groups()),
            host_variables=host.vars,
        )
        for host in inventory.hosts.values()
    ]


class _TextDataLoader:
    """Stands in for Ansible's DataLoader, which reads only UTF-8."""

    def __init__(self, text: str, document: object) -> None:
        self._get_file_contents = lambda _path: (text.encode(), False)
        self.get_text_file_contents = lambda _path: text
        self.load_from_file = lambda _path, **_options: document
        self.path_dwim, self.path_exists = str, bool


class _StrictDisplay:
    """What Ansible would skip with a warning may be half the nodes."""

    def warning(self, message: str) -> None:
        cause = re.sub(r"^Skipping |, it is a .*", "", message)
        raise InventoryError(f"not a valid Ansible inventory: {cause}. Hosts go under `hosts:`.")

    def vvv(self, message: str) -> None:
        if not re.search(r"key \((hosts|vars|children)\)", message):
            self.warning(message.replace("empty", "unexpected"))


class _StrictInventory(InventoryData):  # type: ignore[misc]
    """Refuses a host that is defined twice, where Ansible lets the last definition win."""

    def add_host(self, host: str, group: str | None = None, port: object = None) -> Any:
        if host in self.hosts and self.hosts[host] in self.groups[group].hosts:
            raise InventoryError(
                f"{host} is a duplicate: group {group} lists it twice. Remove one."
            )
        return super().add_host(host, group, port)

    def set_variable(self, entity: str, varname: str, value: object) -> None:
        if entity in self.hosts and varname in ("ansible_host", "ansible_ssh_host"):
            earlier = self.hosts[entity].vars.get(varname, value)
            if earlier != value:
                raise InventoryError(
                    f"{entity} is a duplicate: it names both {earlier} and {value}. Rename one."
                )
        super().set_variable(entity, varname, value)


def vault_encrypt(text: str, password: str) -> str:
    return str(VaultLib().encrypt(text, VaultSecret(password.encode())).decode())


def vault_decrypt(ciphertext: str, password: bytes) -> str | None:
    """None if the password does not open it."""
    try:
        return str(VaultLib([("default", VaultSecret(password))]).decrypt(ciphertext).decode())
    except AnsibleError:
        return None


def become_password_was_asked() -> bool:
    return any(map(context.CLIARGS.get, ("become_ask_pass", "become_password_file")))


def local_temp_folder() -> Path:
    """This run's own, which Ansible deletes at its end."""
    return Path(constants.DEFAULT_LOCAL_TMP)


def read_role_file(action: Any, name: str) -> bytes:
    return Path(action._find_needle("files", name)).read_bytes()


def add_ssh_options(action: Any, options: Sequence[str]) -> None:
    before = action._connection.get_option("ssh_extra_args") or ""
    action._connection.set_option("ssh_extra_args", f"{shlex.join(options)} {before}")


def run_without_python(action: Any, command: str, stdin: bytes) -> dict[str, Any]:
    """As the module `raw` does, but with standard input. Gives `rc`, `stdout` and `stderr`."""
    return dict(action._low_level_execute_command(command, in_data=stdin))
