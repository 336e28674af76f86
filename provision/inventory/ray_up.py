"""The cluster configuration of `ray up`, for its local provider."""

from dataclasses import replace
from pathlib import Path

import msgspec

from provision.inventory.endpoint import checked_user, is_address, parse_endpoint
from provision.inventory.listing import ListedNode, Listing
from provision.inventory.ssh_arguments import local_path, with_arguments
from provision.node import Login
from rayrig_common.yaml_files import YamlFile

_UNUSED = (
    *("docker", "file_mounts", "initialization_commands"),
    *("setup_commands", "head_setup_commands", "worker_setup_commands"),
)


class _Provider(msgspec.Struct):
    head_ip: str | None = None
    worker_ips: list[str] | None = None
    external_head_ip: str | None = None


class _Auth(msgspec.Struct):
    ssh_user: str | int | None = None
    ssh_private_key: str | None = None
    ssh_proxy_command: str | None = None


def read_ray_up(file: YamlFile) -> Listing:
    if str(kind := file.data["provider"].get("type")).lower() != "local":
        raise file.error(
            f'provider.type is "{kind}", and only "local" lists machines. '
            "Start the machines, then list their addresses.",
            *("provider", "type"),
        )
    provider, folder = file.convert(_Provider, "provider"), file.path.resolve().parent
    auth = file.convert(_Auth, "auth") if file.data.get("auth") else _Auth()
    if not provider.head_ip:
        raise file.error("provider.head_ip is missing. Give the head's address there.", "provider")

    # With an external address, the others are private: `ray up` reaches them from the head.
    external = provider.external_head_ip
    head = _login(external or provider.head_ip, auth, folder)
    entries = []
    for index, host in enumerate([provider.head_ip, *(provider.worker_ips or [])]):
        login = _login(host, auth, folder) if index else head
        entries.append(
            ListedNode(
                name=host,
                login=replace(login, jump=head) if index and external else login,
                address=host if external and is_address(host) else None,
                groups=("workers" if index else "head",),
            )
        )
    unused = ", ".join(key for key in _UNUSED if file.data.get(key))
    notices = (f"only the nodes and the login are used, not {unused}.",) if unused else ()
    return Listing("`ray up` configuration", entries, notices=notices)


def _login(host: str, auth: _Auth, folder: Path) -> Login:
    login = parse_endpoint(host)
    if auth.ssh_user:
        login = replace(login, user=checked_user(auth.ssh_user))
    if auth.ssh_private_key:
        login = replace(login, key=local_path(auth.ssh_private_key, folder))
    if auth.ssh_proxy_command:
        login = with_arguments(login, ["-o", f"ProxyCommand={auth.ssh_proxy_command}"], folder)
    return login
