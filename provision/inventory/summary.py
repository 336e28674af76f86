"""Each node as SSH will reach it, with what the user's own SSH configuration adds to the list."""

from dataclasses import dataclass, replace
from pathlib import Path

from provision.inventory.listing import ListError
from provision.inventory.ssh_arguments import with_arguments
from provision.node import Inventory, Login, Role
from provision.ssh.failures import describe
from rayrig_common.errors import InputError


@dataclass(frozen=True)
class NodeSummary:
    name: str
    role: Role
    host: str | None  # None in a cloud file, whose machines get theirs as they are made.
    port: int
    user: str | None
    jump: str | None
    address: str | None


def summarize(inventory: Inventory) -> list[NodeSummary]:
    summaries = []
    for node in inventory.nodes:
        login = with_own_config(node.login)
        summaries.append(
            NodeSummary(
                name=node.name,
                role=node.role,
                host=None if inventory.cloud else login.host,
                port=login.port or 22,
                user=login.user,
                jump=_chain(login.jump) if login.jump else None,
                address=str(node.address) if node.address else None,
            )
        )
    return summaries


def with_own_config(login: Login) -> Login:
    config = Path.home() / ".ssh" / "config"
    if not config.is_file():
        return login
    try:
        own = with_arguments(login, ["-F", str(config)], Path.cwd())
    except ListError as error:
        raise InputError(f"{config}: {error}") from None
    return replace(own, jump=with_own_config(login.jump)) if login.jump else own


def _chain(jump: Login) -> str:
    """As `ssh -J` takes it."""
    last = describe(replace(jump, port=jump.port or 22))
    return f"{_chain(jump.jump)},{last}" if jump.jump else last
