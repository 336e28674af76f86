"""The cluster configuration of `ray up`, for its local provider."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from provision.inventory.endpoint import checked_user, is_address, parse_endpoint
from provision.inventory.listing import ListedNode, ListError, Listing
from provision.inventory.ssh_arguments import local_path, with_arguments
from provision.node import Login

_UNUSED = (
    *("docker", "file_mounts", "initialization_commands"),
    *("setup_commands", "head_setup_commands", "worker_setup_commands"),
)


def read_ray_up(config: Mapping[str, Any], folder: Path) -> Listing:
    provider, auth = config["provider"], config.get("auth") or {}
    if str(provider.get("type")).lower() != "local":
        raise ListError(
            f'provider.type is "{provider.get("type")}", and only "local" lists machines. '
            "Start the machines, then list their addresses."
        )
    if not provider.get("head_ip"):
        raise ListError("provider.head_ip is missing. Give the head's address there.")
    workers = provider.get("worker_ips") or []
    if not isinstance(workers, list) or not isinstance(auth, Mapping):
        raise ListError("provider.worker_ips must be a list, and auth a mapping.")

    # With an external address, the others are private: `ray up` reaches them from the head.
    door = provider.get("external_head_ip")
    head = _login(door or provider["head_ip"], auth, folder)
    entries = []
    for index, host in enumerate(map(str, [provider["head_ip"], *workers])):
        login = _login(host, auth, folder) if index else head
        entries.append(
            ListedNode(
                name=host,
                login=replace(login, jump=head) if index and door else login,
                address=host if door and is_address(host) else None,
                groups=("workers" if index else "head",),
            )
        )
    unused = ", ".join(key for key in _UNUSED if config.get(key))
    notices = (f"only the nodes and the login are used, not {unused}.",) if unused else ()
    return Listing("`ray up` configuration", entries, notices=notices)


def _login(host: object, auth: Mapping[str, Any], folder: Path) -> Login:
    login = parse_endpoint(str(host))
    if user := auth.get("ssh_user"):
        login = replace(login, user=checked_user(user))
    if key := auth.get("ssh_private_key"):
        login = replace(login, key=local_path(str(key), folder))
    if command := auth.get("ssh_proxy_command"):
        login = with_arguments(login, ["-o", f"ProxyCommand={command}"], folder)
    return login
