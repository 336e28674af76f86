"""The controller's way to packages (indexes, certificates, proxy), for a node to use."""

import configparser
import multiprocessing
import os
import random
import re
import ssl
import sys
import urllib.request
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

_UV_VARIABLES = ("UV_INDEX", "UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL")
_CERTIFICATE_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")


@dataclass(frozen=True)
class Route:
    """How a node's downloads leave it."""

    variables: dict[str, str]
    ssh_options: tuple[str, ...] = ()  # If they pass through the controller.


def direct_route() -> Route:
    proxies = _proxies()
    return Route(
        {f"{key}_proxy": proxies[key] for key in ("http", "https", "no") if key in proxies}
    )


def route_through_controller(port: int, sources: Sequence[str]) -> Route:
    """Lead a port on the node's loopback to the controller's proxy, or else to SSH's own."""
    # Its own connection, since a shared one would keep the way out open after the script.
    options = ["-S", "none", "-oClearAllForwardings=no"]
    if proxy := controller_proxy():
        parts = urlsplit(proxy)
        credentials, at, _ = parts.netloc.rpartition("@")
        url = f"{parts.scheme}://{credentials}{at}127.0.0.1:{port}"
        options += ["-R", "127.0.0.1:{}:[{}]:{}".format(port, *endpoint(proxy))]
    else:
        url = f"socks5h://127.0.0.1:{port}"
        # Anyone on the node can use the port, so it leads only to web ports and the sources.
        allowed = ["*:80", "*:443", *("[{}]:{}".format(*endpoint(each)) for each in sources)]
        options += ["-oIgnoreUnknown=PermitRemoteOpen", f"-oPermitRemoteOpen={' '.join(allowed)}"]
        options += ["-R", f"127.0.0.1:{port}"]
    return Route({"http_proxy": url, "https_proxy": url, "no_proxy": ""}, tuple(options))


def tunnel_port() -> int:
    return random.SystemRandom().randrange(21000, 32000)  # Above Ray's, below the kernel's.


def first_hops(sources: Sequence[str]) -> list[str]:
    """What a node must reach to download by itself, as HOST/PORT for bash's /dev/tcp."""
    proxy = controller_proxy()
    return ["{}/{}".format(*endpoint(url)) for url in ([proxy] if proxy else sources)]


def index_urls() -> list[str]:
    return re.findall(r"https?://\S+", " ".join(index_variables().values()))


def controller_proxy() -> str | None:
    proxies = _proxies()
    proxy = proxies.get("https") or proxies.get("http")
    return proxy if not proxy or "://" in proxy else f"http://{proxy}"


def endpoint(url: str) -> tuple[str, int]:
    parts = urlsplit(url)
    return parts.hostname or "", parts.port or (443 if parts.scheme == "https" else 80)


def index_variables() -> dict[str, str]:
    """pip's and uv's indexes, as uv's variables. Folders of this machine mean nothing to a node."""
    settings = _pip_settings()
    found = {
        "UV_INDEX_URL": settings.get("index-url", ""),
        "UV_EXTRA_INDEX_URL": settings.get("extra-index-url", ""),
        **{name: os.environ[name] for name in _UV_VARIABLES if name in os.environ},
    }
    remote = {
        name: " ".join(url for url in urls.split() if "http://" in url or "https://" in url)
        for name, urls in found.items()
    }
    remote["UV_INSECURE_HOST"] = " ".join(settings.get("trusted-host", "").split())
    return {name: value for name, value in remote.items() if value}


def local_index_variables() -> dict[str, str]:
    """pip's folders of wheels, as uv's variable. Only this machine can resolve with them."""
    folders = _pip_settings().get("find-links", "").split()
    usable = [each for each in folders if "://" in each or Path(each).exists()]
    return (
        {"UV_FIND_LINKS": ",".join(usable)} if usable and "UV_FIND_LINKS" not in os.environ else {}
    )


def certificates() -> bytes:
    """Every authority that this machine's tools trust, since a company's may be in any of them."""
    names = [os.environ.get(name) for name in _CERTIFICATE_VARIABLES]
    names += [_pip_settings().get("cert"), ssl.get_default_verify_paths().cafile]
    paths = dict.fromkeys(Path(name).expanduser() for name in names if name)
    return b"\n".join(path.read_bytes() for path in paths if path.is_file())


def _proxies() -> dict[str, str]:
    """macOS kills a forked process, as Ansible's workers are, that asks for the system's."""
    if multiprocessing.parent_process():
        return urllib.request.getproxies_environment()
    return urllib.request.getproxies()


def _pip_settings() -> dict[str, str]:
    """As pip reads them, since rayrig's own environment need not have pip."""
    home = Path.home()
    shared = os.environ.get("XDG_CONFIG_DIRS", "/etc/xdg").split(os.pathsep)
    folders = [
        *(Path(folder, "pip") for folder in shared),
        Path("/etc"),
        home / ".pip",
        home / "Library/Application Support/pip",
        Path(os.environ.get("XDG_CONFIG_HOME", home / ".config"), "pip"),
        Path(sys.prefix),
    ]
    parser = configparser.RawConfigParser(strict=False)
    if (chosen := os.environ.get("PIP_CONFIG_FILE", "")) != os.devnull:
        parser.read([*(folder / "pip.conf" for folder in folders), chosen])
    pairs = [
        pair for name in ("global", "install") if name in parser for pair in parser.items(name)
    ]
    pairs += [(key[4:].lower(), text) for key, text in os.environ.items() if key.startswith("PIP_")]
    return {key.replace("_", "-"): value for key, value in pairs}
