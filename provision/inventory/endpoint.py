"""`user@host:port`, read and checked."""

import re
from ipaddress import ip_address

from provision.inventory.listing import ListError
from provision.node import Login

# Neither may start with a dash, which ssh would take for an option.
_HOST = re.compile(r"\w[\w.-]*")
_USER = re.compile(r"\w[\w.@+\\-]*\$?")
_SCOPED_IPV6 = re.compile(r"[\da-fA-F:.]+(%[\w.-]+)?")


def parse_endpoint(text: str) -> Login:
    """The user and the port are optional. An IPv6 address with a port is in brackets."""
    user, at, host = text.removeprefix("ssh://").rstrip("/").rpartition("@")
    port = None
    if match := re.fullmatch(r"\[(.*)\](?::(.*))?|([^:]*):([^:]*)", host):
        host, port = match[1] or match[3] or "", match[2] or match[4]
    return Login(checked_host(host), checked_port(port), checked_user(user) if at else None)


def checked_host(value: object) -> str:
    host = str(value).strip()
    if host.startswith("[") and host.endswith("]"):
        host = host[1:-1]
    if ":" in host or re.fullmatch(r"[\d.]+", host):
        valid = bool(_SCOPED_IPV6.fullmatch(host)) and is_address(host)
    else:
        valid = bool(_HOST.fullmatch(host))
    if not valid:
        raise ListError(f'"{host}" is neither a host name nor an IP address.')
    return host


def checked_port(value: object) -> int | None:
    if value is None or value == "":
        return None
    text = str(value).strip()
    if not (re.fullmatch("[0-9]{1,5}", text) and 0 < int(text) < 65536):
        raise ListError(f'the port "{text}" is not a number from 1 to 65535.')
    return int(text)


def checked_user(value: object) -> str:
    user = str(value).strip()
    if ":" in user:
        raise ListError("the user name holds a colon. If a password follows it, use a key instead.")
    if not _USER.fullmatch(user):
        raise ListError(f'"{user}" is not a user name.')
    return user


def is_address(host: str) -> bool:
    try:
        ip_address(host)
    except ValueError:
        return False
    return True
