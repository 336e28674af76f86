"""An OpenSSH configuration as a node list: each `Host` that is no pattern is a node."""

import glob
import re
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from provision.inventory.listing import ListedNode, ListError, Listing
from provision.inventory.logins import route
from provision.inventory.ssh_arguments import MAX_HOPS, local_path, split_words, with_arguments
from provision.node import Login
from rayrig_common.text import read_text

# A plain list may have a host that is called "host", and so may an Ansible inventory.
_SIGN = re.compile(r"(?i)host(name)?(\s+|\s*=\s*)(?!(head|worker)$)[^\s=:#][^=]*?(\s#.*)?")
_NAMING = re.compile(r"(?i)\s*(host|include)(?:\s*=\s*|\s+)(.*?)(\s#.*)?")
_ONLY_FOR_MACOS = re.compile(r"(?im)^[ \t]*UseKeychain\b.*")
_CODE_HOST = re.compile(r"(.+\.)?(github\.com|gitlab\.com|bitbucket\.org|codeberg\.org|hf\.co)")
_ANY_OTHER = "any-other.invalid"


def is_ssh_config(lines: list[str]) -> bool:
    return any(map(_SIGN.fullmatch, lines))


def read_ssh_config(text: str, folder: Path) -> Listing:
    lines: dict[str, int] = {}
    for name, number in _names(text):
        lines.setdefault(name, number)
    logins = _logins(text, [*lines, _ANY_OTHER], folder)
    jumps = {route(jump) for login in logins.values() for jump in _jumps(login)}
    entries: dict[object, ListedNode] = {}
    notices = []
    for name, number in lines.items():
        login = logins[name]
        entry = ListedNode(name, login, number, no_node=_no_node(login, route(login) in jumps))
        first = entries.setdefault(route(login), entry)
        if first.line != number:
            notices.append(f"{name} is left out: it is the same machine as {first.name}.")
    if not entries:
        raise ListError(
            "this SSH configuration has only patterns, and names no host. List the nodes in"
            " another file, with a line of `ssh -F FILE user@host` for each."
        )
    return Listing("SSH configuration", list(entries.values()), notices=tuple(notices))


def _names(text: str, depth: int = 0) -> Iterator[tuple[str, int]]:
    """With their lines, or that of the `Include` which leads to them."""
    for number, line in enumerate(text.splitlines(), start=1):
        if not (match := _NAMING.fullmatch(line)):
            continue
        for word in split_words(match[2]):
            if match[1].lower() == "host":
                yield from [] if re.search("[*?!]", word) else [(word, number)]
            elif depth < MAX_HOPS:  # OpenSSH reports a circle.
                pattern = str(local_path(word, Path.home() / ".ssh"))
                for file in filter(Path.is_file, map(Path, sorted(glob.glob(pattern)))):  # noqa: PTH207
                    included = _names(read_text(file, "an SSH configuration"), depth + 1)
                    yield from ((name, number) for name, _ in included)


def _logins(text: str, names: list[str], folder: Path) -> dict[str, Login]:
    """OpenSSH reads a copy, since it takes neither standard input nor every encoding."""
    with tempfile.TemporaryDirectory() as temp:
        copy = Path(temp, "config").resolve()
        copy.write_text(_ONLY_FOR_MACOS.sub("", text), encoding="utf-8")
        try:
            logins = {n: with_arguments(Login(n), ["-F", str(copy)], folder) for n in names}
        except ListError as error:
            place = re.escape(str(copy))
            raise ListError(re.sub(f"{place}:? ?", "", str(error))) from None
    return {name: _with_named_jump(login, logins) for name, login in logins.items()}


def _with_named_jump(login: Login, logins: Mapping[str, Login]) -> Login:
    """A ProxyCommand may name another `Host` of the file."""
    if not (login.jump and (named := logins.get(login.jump.host))):
        return login
    own = login.jump
    port, user, key = own.port or named.port, own.user or named.user, own.key or named.key
    return replace(login, jump=replace(named, port=port, user=user, key=key))


def _jumps(login: Login) -> list[Login]:
    return [login.jump, *_jumps(login.jump)] if login.jump else []


def _no_node(login: Login, is_jump: bool) -> str | None:
    if login.user == "git" or _CODE_HOST.fullmatch(login.host):
        return "it is a Git server"
    return "it is a jump host" if is_jump else None
