"""The minimal root file system that every node's disk starts from, built once and cached."""

import hashlib
import shutil
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from provision.lab import host
from provision.lab.options import PASSWORD, USER, USER_ID, System
from rayrig_common.files import atomic_write

CACHE = Path("/var/cache/rayrig/lab")
RECIPE = Path(__file__).with_name("build-image.sh")
SUITES = {
    System.DEBIAN_11: "bullseye",
    System.DEBIAN_12: "bookworm",
    System.DEBIAN_13: "trixie",
    System.UBUNTU_20_04: "focal",
    System.UBUNTU_22_04: "jammy",
    System.UBUNTU_24_04: "noble",
    System.UBUNTU_26_04: "resolute",
    System.NO_APT: "bullseye",
}


def base_image(system: System, announce: Callable[[str], None]) -> Path:
    """The folder that holds the system's root, which is built if this is its first use."""
    recipe_hash = hashlib.sha256(RECIPE.read_bytes()).hexdigest()[:8]
    image = CACHE / f"{system}-{recipe_hash}"
    CACHE.mkdir(mode=0o700, parents=True, exist_ok=True)
    with FileLock(f"{image}.lock"):
        if not image.is_dir():
            announce(f"Building the {system} image in {CACHE}. This takes a minute, once.")
            _build(system, image)
    return image


def _build(system: System, image: Path) -> None:
    with atomic_write(image) as draft:
        host.run(
            f"build the {system} image",
            *("unshare", "--mount", "--uts", "--ipc", "--pid", "--kill-child", "--mount-proc"),
            *("sh", RECIPE, draft, system, SUITES[system], _mirror(SUITES[system])),
            *(USER, str(USER_ID), PASSWORD),
        )


def _mirror(suite: str) -> str:
    """Where this machine's apt gets that release; empty for debootstrap's own default."""
    if not shutil.which("apt-get"):
        return ""
    query = ("indextargets", "--format", "$(ORIGIN) $(REPO_URI)", f"Codename: {suite}")
    for line in host.run("read apt's settings", "apt-get", *query).splitlines():
        origin, _, address = line.partition(" ")
        if origin in ("Debian", "Ubuntu") and address.startswith("http"):
            return address
    return ""
