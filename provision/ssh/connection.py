"""A Fabric connection to a node, by the same route, keys and pinned host key as OpenSSH uses."""

import logging
import re
import shlex
import socket
import subprocess
from pathlib import Path

import fabric
import paramiko
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from paramiko.hostkeys import HostKeyEntry

from provision.errors import UnreachableError
from provision.ssh import agent, failures
from provision.ssh.config import SshConfig, known_hosts_name
from provision.ssh.remote import Remote

# paramiko raises ValueError for a key file of a kind that it does not read.
_LOGIN_ERRORS = (paramiko.SSHException, OSError, EOFError, ValueError)

# Without a handler, paramiko's threads print tracebacks for errors that are raised here anyway.
logging.getLogger("paramiko").addHandler(logging.NullHandler())


class NodeConnection(fabric.Connection):  # type: ignore[misc]
    """Logs in at its first use, and raises UnreachableError with cause and fix if it cannot.

    `host` is the node's name. Fabric tells connections apart by it and names the folders of
    `Group.get` after it, whereas nodes may share a host name or a private address.
    """

    # Fabric stores an attribute that the class lacks in its configuration.
    role = hostname = ""
    _remote: Remote = None  # type: ignore[assignment]
    _proxy: subprocess.Popen[bytes] | None = None

    def __init__(self, remote: Remote) -> None:
        settings = remote.config.resolve(remote.node.login)
        if not settings:
            remote.check_login()  # Raises with OpenSSH's error about its configuration.
        overrides = {
            "run": {"in_stream": False},  # Several nodes cannot share one terminal's input.
            "sudo": {"password": remote.node.variables.get("ansible_become_password")},
        }
        super().__init__(
            remote.node.name,
            user=settings["user"][0],
            port=int(settings["port"][0]),
            config=fabric.Config(overrides=overrides, ssh_config=paramiko.SSHConfig()),
            gateway=False,
            forward_agent=False,
        )
        self._remote, self.role, self.hostname = remote, remote.node.role, settings["hostname"][0]

    def open(self) -> None:
        if self.is_connected:
            return None
        try:
            return self._log_in()
        except _LOGIN_ERRORS:
            # OpenSSH can tell which hop failed and why, and asks for a key's passphrase.
            self._remote.check_login()
            agent.unlock(self._remote.key_files(self._remote.node.login))
        try:
            return self._log_in()
        except _LOGIN_ERRORS as error:
            raise UnreachableError(
                f"{self.host} lets OpenSSH log in, but not Fabric: {str(error).rstrip('.')}. "
                "Add your key to the agent with `ssh-add`, and try again."
            ) from None

    def close(self) -> None:
        super().close()
        self.client.close()  # Fabric does that only after a login that succeeded.
        if proxy := self._proxy:
            proxy.kill()
            proxy.wait()

    def _log_in(self) -> None:
        self.close()
        login = self._remote.node.login
        settings = self._remote.config.resolve(login)
        self._trust_pinned_key(settings)
        keys = self._remote.key_files(login)
        self.connect_kwargs = {
            "sock": self._socket(settings),
            "pkey": next(filter(None, map(_pem_key, keys)), None),
            "key_filename": list(map(str, keys)),
            "look_for_keys": False,
            "banner_timeout": int(settings["connecttimeout"][0]),
        }
        try:
            super().open()
        except paramiko.BadHostKeyException:
            self.close()
            raise self._unreachable("Host key verification failed") from None
        except BaseException:
            self.close()
            raise

    def _trust_pinned_key(self, settings: dict[str, list[str]]) -> None:
        config, name = self._remote.config, known_hosts_name(settings)
        pinned = config.pinned_keys(settings)
        self.client.get_host_keys().clear()
        own_name = self.host if self.port == 22 else f"[{self.host}]:{self.port}"
        for entry in filter(None, map(HostKeyEntry.from_line, pinned)):
            self.client.get_host_keys().add(own_name, entry.key.get_name(), entry.key)
        policy = paramiko.RejectPolicy() if pinned else _PinNewKey(config, name)
        self.client.set_missing_host_key_policy(policy)

    def _socket(self, settings: dict[str, list[str]]) -> socket.socket:
        if command := self._proxy_command(settings):
            # Not paramiko's ProxyCommand, which spins when its process ends.
            ours, theirs = socket.socketpair()
            with theirs:
                self._proxy = subprocess.Popen(
                    ["sh", "-c", f"exec {command}"],
                    stdin=theirs.fileno(),
                    stdout=theirs.fileno(),
                    stderr=subprocess.DEVNULL,
                )
            return ours
        try:
            seconds = int(settings["connecttimeout"][0])
            direct = socket.create_connection((self.hostname, self.port), seconds)
        except TimeoutError:  # OpenSSH would wait as long again to say the same.
            raise self._unreachable("timed out") from None
        direct.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return direct

    def _proxy_command(self, settings: dict[str, list[str]]) -> str | None:
        """Jump hosts are left to OpenSSH, so all nodes share one login to each."""
        login = self._remote.node.login
        if jumps := settings.get("proxyjump"):
            *earlier, last = jumps[0].split(",")
            options = ["-F", str(self._remote.config.file(login))]
            options += ["-J", ",".join(earlier)] if earlier else []
            target = f"[{self.hostname}]:{self.port}"
            return shlex.join(["ssh", *options, "-W", target, f"ssh://{last}"])
        if commands := settings.get("proxycommand"):
            tokens = {"h": self.hostname, "p": self.port, "r": self.user, "n": login.host, "%": "%"}
            return re.sub("%([hprn%])", lambda token: str(tokens[token[1]]), commands[0])
        return None

    def _unreachable(self, error_text: str) -> UnreachableError:
        explanation = failures.explain(self._remote.node.login, error_text)
        return UnreachableError(f"{self.host} {explanation}")


def _pem_key(path: Path) -> paramiko.RSAKey | None:
    """paramiko cannot read a key that follows a certificate, as in a testbed's login file."""
    try:
        key = load_pem_private_key(path.read_bytes(), password=None)
    except (ValueError, TypeError):  # Another format, or a key with a passphrase.
        return None
    return paramiko.RSAKey(key=key) if isinstance(key, RSAPrivateKey) else None


class _PinNewKey(paramiko.MissingHostKeyPolicy):
    """OpenSSH's `StrictHostKeyChecking accept-new`."""

    def __init__(self, config: SshConfig, name: str) -> None:
        self._config, self._name = config, name

    def missing_host_key(self, client: object, hostname: str, key: paramiko.PKey) -> None:
        with self._config.known_hosts.open("a") as known_hosts:
            known_hosts.write(f"{self._name} {key.get_name()} {key.get_base64()}\n")
