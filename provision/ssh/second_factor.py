"""Logins that take more than a key: all commands share one connection that the user has opened.

rayrig's own control path for the login becomes a link to that connection's socket. So Ansible,
jumps through the host and later commands use it too, with the configuration that they always have.
"""

import logging
import os
import re
import subprocess
import threading
from contextlib import ExitStack, suppress
from pathlib import Path

from provision.node import Login
from provision.ssh.config import SshConfig
from provision.ssh.failures import describe

_log = logging.getLogger("rayrig.ssh")
_lock = threading.Lock()  # One question at a time.


def borrow_connection(config: SshConfig, login: Login) -> bool:
    """Use the master connection that the user has open, if there is one."""
    if not (theirs := _users_control_path(login)) or not _is_open(theirs):
        return False
    with _lock:
        _link(_control_path(config, login), theirs)
    return True


def ask_user(config: SshConfig, login: Login) -> bool:
    """Let the user answer the host's questions, and keep that connection open."""
    with _lock, ExitStack() as stack:
        link = _control_path(config, login)
        if _is_open(link):  # Another thread has asked meanwhile.
            return True
        if config.has_failed_to_ask or not (_has_terminal() or _has_askpass()):
            return False
        _log.warning("%s asks for more than a key. Answer once.", describe(login))
        socket = link.with_name(f"asked-{link.name[:12]}{link.name[-12:]}")
        socket.unlink(missing_ok=True)
        # Duo's menu and other instructions are printed as errors. No pipe of ours may stay open.
        screen = stack.enter_context(Path("/dev/tty" if _has_terminal() else os.devnull).open("w"))
        options = ["-F", config.file(login, asks=True), "-S", socket, "-MNf"]
        quiet = subprocess.DEVNULL
        command = ["ssh", *map(str, options), "--", login.host]
        if subprocess.run(command, stdin=quiet, stdout=quiet, stderr=screen).returncode:
            config.has_failed_to_ask = True  # Wrong answers for many nodes could lock the account.
            return False
        _link(link, socket)
        return True


def has_shared_connection(config: SshConfig, login: Login) -> bool:
    """Whether the login's connection is one that rayrig could not open again by itself."""
    link = _control_path(config, login)
    return link.is_symlink() and _is_open(link)


def _control_path(config: SshConfig, login: Login) -> Path:
    return Path(config.resolve(login)["controlpath"][0])


def _users_control_path(login: Login) -> Path | None:
    own = Path.home() / ".ssh/config"
    options = {
        "-F": own.is_file() and own,
        "-S": login.control_path,
        "-l": login.user,
        "-p": login.port,
    }
    words = [str(word) for pair in options.items() if pair[1] for word in pair]
    result = subprocess.run(["ssh", "-GT", *words, "--", login.host], capture_output=True)
    found = re.search(rb"(?m)^controlpath (.+)", result.stdout)
    return Path(os.fsdecode(found[1])).absolute() if found else None


def _is_open(socket: Path) -> bool:
    path = str(socket).replace("%", "%%")
    check = ["ssh", "-F", os.devnull, "-S", path, "-O", "check", "any"]
    return subprocess.run(check, capture_output=True).returncode == 0


def _link(link: Path, socket: Path) -> None:
    if link.resolve() != socket.resolve():
        link.unlink(missing_ok=True)
        with suppress(FileExistsError):  # Another rayrig was quicker.
            link.symlink_to(socket)


def _has_terminal() -> bool:
    """In the background, a question would stop this process."""
    try:
        with Path("/dev/tty").open() as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False


def _has_askpass() -> bool:
    """Where OpenSSH would not start it, it would send empty answers."""
    is_forced = os.environ.get("SSH_ASKPASS_REQUIRE") == "force"
    return bool(os.environ.get("SSH_ASKPASS") and (is_forced or os.environ.get("DISPLAY")))
