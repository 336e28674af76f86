"""Grid'5000's node files name no gateway, though its nodes are reached only through one."""

import shutil
import socket
from dataclasses import replace

from provision.inventory.summary import with_own_config
from provision.node import Login

_DOMAIN = ".grid5000.fr"
_GATEWAY = f"access{_DOMAIN}"


def with_gateway(login: Login) -> Login:
    """For a node of Grid'5000, unless this machine is there too or the user has a way in."""
    if not login.host.endswith(_DOMAIN) or login.host == _GATEWAY or _is_inside():
        return login
    own = with_own_config(login)
    if own.jump or "proxycommand" in dict(own.options):
        return login
    return replace(login, jump=Login(_GATEWAY, user=login.user, key=login.key))


def _is_inside() -> bool:
    """A frontend's host name has no domain."""
    return socket.gethostname().endswith(_DOMAIN) or bool(shutil.which("oarsub"))
