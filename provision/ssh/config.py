"""The SSH configuration of one node list, and the host keys pinned for it."""

import hashlib
import os
import shlex
import shutil
import subprocess
import threading
from pathlib import Path

import platformdirs

from provision.node import Login
from rayrig_common.errors import InputError
from rayrig_common.files import atomic_write

CONNECT_SECONDS = 10
# For a connection that the user opens by answering questions, and would not like to open again.
_FOR_ASKING = {
    "BatchMode": "no",
    "LogLevel": "INFO",
    "ControlPersist": "8h",
    "ServerAliveCountMax": 24,
}


class SshConfig:
    """Files that tell OpenSSH how to reach each login, ahead of the user's own configuration.

    Each login has a file of its own and keeps its host's name on the command line. One file with
    an alias per node would hide that name from the `Host` blocks of `~/.ssh/config`.
    """

    def __init__(self, inventory_path: Path) -> None:
        # Per node list, because different testbeds use the same private addresses.
        self._id = _digest(str(inventory_path.resolve()))
        self._folder = platformdirs.user_state_path("rayrig") / "ssh" / self._id
        self.known_hosts = self._folder / "known_hosts"
        self.accepts_changed_keys = False
        self.has_failed_to_ask = False
        self._unpinning = threading.Lock()

    def command(self, login: Login, *options: str) -> list[str]:
        """The `ssh` command line that logs in."""
        return ["ssh", "-F", str(self.file(login)), *options, "--", login.host]

    def file(self, login: Login, *, asks: bool = False) -> Path:
        text = self._render(login, asks)
        path = self._folder / f"{_digest(text)}.conf"
        if not path.exists():
            self._folder.mkdir(parents=True, exist_ok=True, mode=0o700)
            with atomic_write(path) as draft:
                draft.touch(mode=0o600)
                draft.write_text(text)
        return path

    def resolve(self, login: Login) -> dict[str, list[str]]:
        """OpenSSH's own reading of the configuration: the values of each lower-case keyword."""
        result = subprocess.run(self.command(login, "-G"), capture_output=True, text=True)
        settings: dict[str, list[str]] = {}
        for line in result.stdout.splitlines():
            keyword, _, value = line.partition(" ")
            settings.setdefault(keyword, []).append(value)
        return settings

    def pinned_keys(self, settings: dict[str, list[str]]) -> list[str]:
        """The `known_hosts` lines that OpenSSH goes by, for what `resolve` gave."""
        lines = []
        for file in (str(self.known_hosts), *settings["globalknownhostsfile"][0].split()):
            search = ["ssh-keygen", "-F", known_hosts_name(settings), "-f", file]
            lines += subprocess.run(search, capture_output=True, text=True).stdout.splitlines()
        return [line for line in lines if not line.startswith(("#", "@"))]

    def forget_host_keys(self) -> None:
        """Let the next login pin whichever key each host then has."""
        self.known_hosts.unlink(missing_ok=True)

    def unpin(self, login: Login) -> None:
        """Forget one host's key. The other pins, such as the testbed's gateway's, stay."""
        name = known_hosts_name(self.resolve(login))
        with self._unpinning:
            subprocess.run(["ssh-keygen", "-R", name, "-f", self.known_hosts], capture_output=True)

    def _render(self, login: Login, asks: bool) -> str:
        if not shutil.which("ssh"):
            raise InputError("There is no `ssh` command on this machine. Install OpenSSH's client.")
        own = {
            "Port": login.port,
            "User": login.user and _quote(login.user),
            "IdentityFile": login.key and _quote_path(login.key),
            "ProxyCommand": login.jump and self._proxy_command(login.jump),
        }
        sockets = _socket_folder() / f"{_digest(self._id + repr(login))}-"
        shared = {
            "UserKnownHostsFile": _quote_path(self.known_hosts),
            "StrictHostKeyChecking": "accept-new",
            "HashKnownHosts": "no",
            "CheckHostIP": "no",
            "UpdateHostKeys": "no",
            "ForwardAgent": "no",
            "ForwardX11": "no",
            "ClearAllForwardings": "yes",
            "BatchMode": "yes",
            "LogLevel": "ERROR",
            "RequestTTY": "no",
            "RemoteCommand": "none",
            "ConnectTimeout": CONNECT_SECONDS,
            "ServerAliveInterval": 5,
            "ServerAliveCountMax": 4,
            "ControlMaster": "auto",
            "ControlPath": f'"{sockets}%C"',
            "ControlPersist": 60,
            **(_FOR_ASKING if asks else {}),
        }
        lines = [f"Host {_quote(login.host)}"]
        lines += [f"  {keyword} {value}" for keyword, value in own.items() if value]
        lines += [f"  {keyword} {value}" for keyword, value in login.options]
        lines += ["Host *"]
        lines += [f"  {keyword} {value}" for keyword, value in shared.items()]
        lines += [f"Include {_quote(str(Path.home() / '.ssh/config'))} /etc/ssh/ssh_config"]
        return "\n".join(lines) + "\n"

    def _proxy_command(self, jump: Login) -> str:
        *start, host = (shlex.quote(word).replace("%", "%%") for word in self.command(jump))
        return " ".join([*start[:-1], "-W", "'[%h]:%p'", "--", host])


def known_hosts_name(settings: dict[str, list[str]]) -> str:
    host, port = settings["hostname"][0], settings["port"][0]
    return settings.get("hostkeyalias", [host if port == "22" else f"[{host}]:{port}"])[0]


def _socket_folder() -> Path:
    # Not under TMPDIR or HOME: a socket's path holds about 100 bytes, and NFS holds no socket.
    folder = Path(f"/tmp/rayrig-ssh-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    if folder.lstat().st_uid != os.getuid():
        raise InputError(f"{folder} belongs to another user. Have it removed.")
    return folder


def _quote(text: str) -> str:
    if not text.isprintable() or '"' in text:
        raise InputError(f"SSH cannot use {text!r}, which has a quote or a control character.")
    return f'"{text}"'


def _quote_path(path: Path) -> str:
    return _quote(str(path).replace("%", "%%"))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]
