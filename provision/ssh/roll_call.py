"""Whether a node answers, asked with Fabric on OpenSSH's reading of the same configuration."""

import logging
import re
import shlex
from pathlib import Path
from typing import Any

from provision.ssh.remote import Remote

Settings = dict[str, list[str]]

PATIENCE_SECONDS = 3  # Short, since OpenSSH tries next.

# Without a handler, paramiko's threads print tracebacks for what is reported here anyway.
logging.getLogger("paramiko").addHandler(logging.NullHandler())


def check_answers(remote: Remote) -> None:
    """Raises UnreachableError, with cause and fix, if the node cannot be logged in to."""
    settings = remote.config.resolve(remote.node.login)
    # OpenSSH has the last word. It alone pins keys, asks for passphrases and knows every kind of
    # key, and it can tell which hop failed.
    is_connected = any(Path(path).exists() for path in settings.get("controlpath", []))
    if is_connected or not _fabric_logs_in(remote, settings):
        remote.run(["true"])


def fabric_connection(remote: Remote, settings: Settings) -> Any:
    """A `fabric.Connection` that accepts only the pinned host key."""
    import fabric
    import paramiko

    host, port = settings["hostname"][0], settings["port"][0]
    keys = [Path(name).expanduser() for name in settings.get("identityfile", [])]
    connection = fabric.Connection(
        host,
        user=settings["user"][0],
        port=int(port),
        config=fabric.Config(lazy=True, ssh_config=paramiko.SSHConfig()),
        gateway=_proxy_command(remote, settings, host, port),
        connect_timeout=PATIENCE_SECONDS,
        connect_kwargs={
            "key_filename": [str(key) for key in keys if key.is_file()],
            "look_for_keys": False,
            "banner_timeout": PATIENCE_SECONDS,
        },
    )
    connection.client.set_missing_host_key_policy(paramiko.RejectPolicy())
    connection.client.load_system_host_keys(str(remote.config.known_hosts))
    return connection


def _fabric_logs_in(remote: Remote, settings: Settings) -> bool:
    if "hostname" not in settings or not remote.config.known_hosts.exists():
        return False
    try:
        with fabric_connection(remote, settings) as connection:
            connection.open()
    except Exception:  # paramiko's errors have no common base.
        return False
    return True


def _proxy_command(remote: Remote, settings: Settings, host: str, port: str) -> str | None:
    if jumps := settings.get("proxyjump"):
        *earlier, last = jumps[0].split(",")
        options = ["-J", ",".join(earlier)] if earlier else []
        config = str(remote.config.file(remote.node.login))
        return shlex.join(
            ["ssh", "-F", config, *options, "-W", f"[{host}]:{port}", f"ssh://{last}"]
        )
    if commands := settings.get("proxycommand"):
        tokens = {"%h": host, "%p": port, "%r": settings["user"][0], "%%": "%"}
        return re.sub("%[hpr%]", lambda token: tokens[token[0]], commands[0])
    return None
