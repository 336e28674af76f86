"""Solving a node's conda packages here, so that no node downloads conda-forge's index."""

import os
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import platformdirs
import rattler
import yaml
from rattler.package_streaming import download_and_extract

from rayrig_common.coroutines import run_coroutine

CHANNEL = "conda-forge"
PLATFORMS = {"x86_64": "linux-64", "aarch64": "linux-aarch64"}
# Those of RHEL 8, the oldest system supported, so that one environment runs on them all.
VIRTUAL_PACKAGES = {"__unix": "0", "__linux": "4.18", "__glibc": "2.28"}

_MACOS = {"__unix": "0", "__osx": "13.0"}
_CUDA = {"__cuda": "12.9"}  # Any driver for CUDA 12 runs these builds.
_SETTINGS_FILES = (
    "/etc/conda/.condarc",
    "/etc/conda/condarc",
    "~/.config/conda/.condarc",
    "~/.conda/.condarc",
    "~/.condarc",
    "~/.mambarc",
)


def channel_url() -> str:
    """conda-forge, or the mirror of it that this machine's conda settings name."""
    settings: dict[str, Any] = {}
    for name in (*_SETTINGS_FILES, os.environ.get("CONDARC", "")):
        if (path := Path(name).expanduser()).is_file():
            settings |= yaml.safe_load(path.read_bytes()) or {}
    if mirrors := settings.get("mirrored_channels", {}).get(CHANNEL):
        return str(mirrors[0])
    base = (
        settings.get("custom_channels", {}).get(CHANNEL)
        or os.environ.get("CONDA_CHANNEL_ALIAS")
        or settings.get("channel_alias")
    )
    return f"{base.rstrip('/')}/{CHANNEL}" if base else rattler.Channel(CHANNEL).base_url


def public_channel_url() -> str:
    """Without a mirror's password or token, so that it may be stored."""
    return re.sub(r"(?<=//)[^/]+@|/t/[^/]+(?=/)", "", channel_url())


def explicit_list(specs: Sequence[str], machine: str) -> str:
    """The packages' addresses and checksums, as `micromamba create --file` reads them."""
    return explicit(solve(specs, machine))


def explicit(records: Sequence[Any]) -> str:
    lines = [f"{record.url}#{(record.sha256 or record.md5).hex()}" for record in records]
    return "\n".join(["@EXPLICIT", *lines, ""])


def micromamba(machine: str) -> Path:
    """The program for a node, which has nothing to fetch or unpack it with. Kept for next time."""
    program = platformdirs.user_cache_path("rayrig") / f"micromamba-{machine}"
    if not program.exists():
        program.parent.mkdir(parents=True, exist_ok=True)
        record = next(r for r in solve(["micromamba>=2"], machine) if r.name == "micromamba")
        with tempfile.TemporaryDirectory(dir=program.parent) as folder:
            client = rattler.Client.authenticated_client()
            run_coroutine(download_and_extract(client, record.url, Path(folder), record.sha256))
            Path(folder, "bin/micromamba").replace(program)
    return program


def solve(
    specs: Sequence[str], machine: str, channels: Sequence[str] = (), *, cuda: bool = False
) -> list[Any]:
    """`machine` is as `uname -m` prints it on Linux, or conda's name for a platform."""
    platform = PLATFORMS.get(machine, machine)
    system = _MACOS if platform.startswith("osx") else VIRTUAL_PACKAGES | (_CUDA if cuda else {})
    virtual = [
        rattler.GenericVirtualPackage(
            rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0")
        )
        for name, version in system.items()
    ]
    platforms = [rattler.Subdir(platform), rattler.Subdir("noarch")]
    sources = [
        channel_url() if each == CHANNEL else each for each in dict.fromkeys([*channels, CHANNEL])
    ]
    # As in conda itself, a later channel may give what an earlier one has in no fitting version.
    priority = rattler.ChannelPriority.Disabled if channels else rattler.ChannelPriority.Strict
    return run_coroutine(
        rattler.solve(
            sources, specs, platforms=platforms, virtual_packages=virtual, channel_priority=priority
        )
    )
