"""Logins from OpenSSH's ways of saying things: arguments, configuration files, ProxyCommand."""

import getopt
import os
import re
import shlex
import subprocess
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from provision.inventory.endpoint import checked_host, checked_port, checked_user, parse_endpoint
from provision.inventory.listing import ListError
from provision.node import Login

Settings = list[tuple[str, str]]  # Lower-case keywords. The first of each counts, as in OpenSSH.

MAX_HOPS = 8
_FLAGS = "46AaCfGgKkMNnqsTtVvXxYyB:b:c:D:E:e:F:I:i:J:L:l:m:O:o:p:Q:R:S:W:w:"
_KEYWORDS = {"-i": "identityfile", "-J": "proxyjump", "-l": "user", "-p": "port", "-F": "-F"}
_KEYWORDS |= {"-S": "controlpath"}
# What it may take to get in. Host key checks, forwarding and sharing are rayrig's to decide.
_KEPT = frozenset(
    {
        *("addressfamily", "bindaddress", "certificatefile", "ciphers", "compression"),
        *("connecttimeout", "gssapiauthentication", "hostkeyalgorithms", "identitiesonly"),
        *("identityagent", "kexalgorithms", "macs", "pkcs11provider", "pubkeyacceptedalgorithms"),
        "pubkeyacceptedkeytypes",
    }
)


def split_words(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError:
        raise ListError("the SSH arguments have a quote that is never closed.") from None


def login_from_command(words: Sequence[str], folder: Path, hops: int = 0) -> Login:
    """The login of an `ssh` command, given the words after `ssh`. Paths start from `folder`."""
    settings, operands = _parse(words)
    if not operands:
        raise ListError("the ssh command names no host.")
    return _apply(parse_endpoint(operands[0]), settings, folder, hops)


def with_arguments(login: Login, words: Sequence[str], folder: Path) -> Login:
    """Fill in what the login leaves open from arguments such as `-J`, `-o` and `-F`."""
    return _apply(login, _parse(words)[0], folder, hops=0)


def local_path(text: str, folder: Path) -> Path:
    try:
        return (folder / Path(text).expanduser()).resolve()
    except RuntimeError:
        raise ListError(f'cannot find the home folder in "{text}".') from None


def _parse(words: Sequence[str]) -> tuple[Settings, list[str]]:
    try:
        flags, operands = getopt.gnu_getopt(list(words), _FLAGS)
    except getopt.GetoptError as error:
        raise ListError(f"in the SSH arguments, {error.msg}.") from None
    settings = []
    for flag, value in flags:
        if flag == "-o":
            keyword, *rest = re.split(r"\s*=\s*|\s+", value.strip(), maxsplit=1)
            settings.append((keyword.lower(), re.sub(r'^"([^"]*)"$', r"\1", "".join(rest))))
        elif flag in _KEYWORDS:
            # A shell would have filled in the $HOME of a pasted command.
            is_path = flag in ("-i", "-F", "-S")
            settings.append((_KEYWORDS[flag], os.path.expandvars(value) if is_path else value))
    return settings, operands


def _apply(login: Login, settings: Settings, folder: Path, hops: int) -> Login:
    if hops > MAX_HOPS:
        raise ListError(f"the jump hosts of {login.host} lead in a circle.")
    if not all(value.isprintable() for _, value in settings):
        raise ListError("the SSH arguments hold a line break or a control character.")
    config = [("-F", value) for keyword, value in settings if keyword == "-F"][-1:]
    if config:
        settings = settings + _read_config(local_path(config[0][1], folder), login, settings)
    first = dict(reversed(settings))
    keys = [_key_path(value, folder) for keyword, value in settings if keyword == "identityfile"]
    if "certificatefile" in first:
        first["certificatefile"] = f'"{local_path(first["certificatefile"], folder)}"'
    options = [(keyword, value) for keyword, value in sorted(first.items()) if keyword in _KEPT]

    jump = None
    proxies = [setting for setting in settings if setting[0] in ("proxyjump", "proxycommand")]
    match proxies[:1]:
        case [(_, "none")]:
            pass
        case [("proxyjump", chain)]:
            for hop in chain.split(","):
                step = _apply(parse_endpoint(hop), config, folder, hops + 1)
                jump = replace(step, jump=jump or step.jump)
        case [("proxycommand", command)]:
            jump = _jump_of(command, folder, hops + 1)
            options += [] if jump else [("proxycommand", command)]

    return Login(
        host=checked_host(first.get("hostname", login.host)),
        port=login.port or checked_port(first.get("port")),
        user=login.user or (checked_user(first["user"]) if "user" in first else None),
        key=login.key or next(filter(Path.is_file, keys), next(iter(keys), None)),
        jump=jump or login.jump,
        options=(*login.options, *options),
        control_path=login.control_path or first.get("controlpath"),
    )


def _jump_of(proxy_command: str, folder: Path, hops: int) -> Login | None:
    """The jump host of a command like `ssh -W %h:%p gateway`, so that its key gets pinned too."""
    words = split_words(proxy_command.replace("%%", "%"))
    forwards = re.search(r"-\w*W\s*\S*%h\S*:%p|\b(nc|netcat)\b.*%h %p", proxy_command)
    if not forwards or Path(words[0]).name != "ssh" or "%r" in proxy_command:
        return None
    ends = [index for index, word in enumerate(words) if Path(word).name in ("nc", "netcat")]
    return login_from_command(words[1 : min(ends, default=None)], folder, hops)


def _key_path(text: str, folder: Path) -> Path:
    tokens = {"%%": "%", "%d": str(Path.home())}
    return local_path(re.sub("%[%d]", lambda match: tokens[match[0]], text), folder)


def _read_config(config: Path, login: Login, given: Settings) -> Settings:
    """What the file says about a host, as OpenSSH itself reads it."""
    if not config.is_file():
        raise ListError(f"the SSH configuration {config} does not exist.")
    defaults = {line for line in _default_lines() if not line.startswith(("hostname ", "user "))}
    # The user and the port are part of what %C, %p and %r stand for.
    first = dict(reversed(given))
    user, port = login.user or first.get("user"), login.port or checked_port(first.get("port"))
    options = [*(["-l", checked_user(user)] if user else []), *(["-p", str(port)] if port else [])]
    lines = [
        line for line in _ssh_reading(str(config), login.host, options) if line not in defaults
    ]
    return [(keyword, value) for keyword, _, value in (line.partition(" ") for line in lines)]


@lru_cache
def _default_lines() -> list[str]:
    return _ssh_reading("/dev/null", "localhost")


def _ssh_reading(config: str, host: str, options: Sequence[str] = ()) -> list[str]:
    command = ["ssh", "-G", "-T", "-F", config, *options, "--", host]
    try:
        result = subprocess.run(command, input="", capture_output=True, text=True, check=False)
    except FileNotFoundError:
        raise ListError("reading it takes the `ssh` command. Install OpenSSH's client.") from None
    if result.returncode:
        raise ListError(f"ssh cannot read its configuration: {result.stderr.splitlines()[0]}")
    return result.stdout.splitlines()
