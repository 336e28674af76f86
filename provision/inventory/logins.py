"""A node's login, as Ansible's connection variables give it or change it."""

import os
from dataclasses import replace
from ipaddress import ip_address
from pathlib import Path

from provision.inventory.endpoint import (
    checked_host,
    checked_port,
    checked_user,
    is_address,
    parse_endpoint,
)
from provision.inventory.grid5000 import with_gateway
from provision.inventory.listing import ListedNode
from provision.inventory.ssh_arguments import local_path, split_words, with_arguments
from provision.inventory.variables import NodeVariables
from provision.node import Login

JFED_SSH_CONFIG = "ssh-config"
_ARGUMENTS = ("ansible_ssh_args", "ansible_ssh_common_args", "ansible_ssh_extra_args")


def login_of(entry: ListedNode, variables: NodeVariables, folder: Path) -> Login:
    if entry.login:
        login = _adjusted_login(entry.login, variables, folder)
    else:
        login = _ansible_login(entry.name, variables, folder)
    return login if "ProxyJump=none" in " ".join(_words(variables)) else with_gateway(login)


def route(login: Login | None) -> object:
    """Equal for two logins that lead to the same machine."""
    if login is None:
        return None
    host = ip_address(login.host) if is_address(login.host) else login.host.lower().rstrip(".")
    return host, login.port or 22, route(login.jump), dict(login.options).get("proxycommand")


def _ansible_login(name: str, variables: NodeVariables, folder: Path) -> Login:
    """The login of a host in an Ansible inventory."""
    login = _overridden(parse_endpoint(variables.text("ansible_host") or name), variables, folder)
    words = _words(variables)
    if (folder / JFED_SSH_CONFIG).is_file():
        words = ["-F", JFED_SSH_CONFIG, *words]
    by_host = with_arguments(login, words, folder)
    if by_host.jump or login.host == name or not any(word.startswith("-F") for word in words):
        return by_host
    # jFed's configuration knows a node by its name in the experiment, not by its host's name.
    by_name = with_arguments(replace(login, host=name), words, folder)
    return by_name if by_name.host.lower() == login.host.lower() else by_host


def _adjusted_login(listed: Login, variables: NodeVariables, folder: Path) -> Login:
    """The login of a node in any other list. A testbed's gateway takes the same key and user."""
    login = _overridden(listed, variables, folder)
    if host := variables.text("ansible_host"):
        login = replace(login, host=checked_host(host))
    if jump := login.jump:
        user = login.user if jump.user == listed.user else jump.user
        login = replace(login, jump=replace(jump, user=user, key=jump.key or login.key))
    return with_arguments(login, _words(variables), folder)


def _overridden(login: Login, variables: NodeVariables, folder: Path) -> Login:
    user, key = variables.text("ansible_user"), variables.text("ansible_ssh_private_key_file")
    return replace(
        login,
        port=checked_port(variables.text("ansible_port")) or login.port,
        user=checked_user(user) if user else login.user,
        key=local_path(os.path.expandvars(key), folder) if key else login.key,
    )


def _words(variables: NodeVariables) -> list[str]:
    return [word for name in _ARGUMENTS for word in split_words(variables.text(name) or "")]
