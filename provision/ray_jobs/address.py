"""Where a running Ray takes jobs, and the token that it may ask for."""

import os
import re
from dataclasses import dataclass
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import urlsplit

from provision.inventory.endpoint import checked_host, is_address
from provision.inventory.listing import ListError
from provision.inventory.section import Section
from provision.inventory.ssh_arguments import local_path
from rayrig_common.errors import InputError
from rayrig_common.text import read_text

_EXAMPLE = "such as http://127.0.0.1:8265"


@dataclass(frozen=True)
class RayAddress:
    url: str
    token_file: Path | None = None
    folder: str = "/tmp"  # For a sweep's working files, on every node.
    pip_packages: tuple[str, ...] = ()

    @property
    def is_loopback(self) -> bool:
        host = urlsplit(self.url).hostname or ""
        return host == "localhost" or (is_address(host) and ip_address(host).is_loopback)

    def token(self) -> tuple[str, str]:
        """The token and where it was found: in the file named, or else where Ray itself looks."""
        if not self.token_file and (token := os.environ.get("RAY_AUTH_TOKEN", "").strip()):
            return _checked(token, "RAY_AUTH_TOKEN")
        if named := self.token_file or os.environ.get("RAY_AUTH_TOKEN_PATH"):
            return _checked(read_text(Path(named), "a token file").strip(), str(named))
        if (usual := Path.home() / ".ray/auth_token").is_file():
            return _checked(read_text(usual, "a token file").strip(), str(usual))
        raise InputError(
            f"The Ray at {self.url} asks for a token. Put it in RAY_AUTH_TOKEN, or in a file that "
            "RAY_AUTH_TOKEN_PATH names."
        )


def parse_address(text: str) -> RayAddress:
    try:
        return RayAddress(_url(text))
    except ListError as error:
        raise InputError(f"-i: {error}") from None


def read_ray(section: Section) -> RayAddress:
    section.allow(("address", "token_file", "folder", "pip_packages"), lists=["pip_packages"])
    if (url := section.value("address", _url)) is None:
        raise ListError(f'"address" is missing. Give that of Ray\'s dashboard, {_EXAMPLE}.')
    beside = section.path.resolve().parent
    return RayAddress(
        url,
        token_file=section.value("token_file", lambda name: local_path(name, beside)),
        folder=section.text("folder", r"/[^\n:]*", "a path that starts with /") or "/tmp",
        pip_packages=section.lines("pip_packages"),
    )


def _url(text: str) -> str:
    if re.search(r"[@?]", text):  # Not quoted back: it would reach logs, as it would the journal.
        raise ListError("an address cannot hold a password or a token. Use RAY_AUTH_TOKEN.")
    try:
        parts = urlsplit(text)
        scheme, host, _ = parts.scheme, parts.hostname, parts.port
    except ValueError:
        scheme = host = ""
    if scheme == "ray":
        raise ListError(f"{text} is for Ray Client. Give the dashboard's address, {_EXAMPLE}.")
    if scheme not in ("http", "https") or not host or not text.isprintable():
        raise ListError(f'"{text}" is not an address. Give that of Ray\'s dashboard, {_EXAMPLE}.')
    checked_host(host)
    return text.partition("#")[0].rstrip("/")  # A browser shows the dashboard at /#/overview.


def _checked(token: str, source: str) -> tuple[str, str]:
    if not re.fullmatch(r"[!-~]+", token):
        raise InputError(f"{source} does not hold a token, which is one word on one line.")
    return token, source
