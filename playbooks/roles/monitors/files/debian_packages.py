"""`debian_packages.py MIRROR FOLDER PACKAGE...`: unpack Debian 12's packages, without apt or dpkg.

Their libraries come too, down to the C library and its loader, so they run on any Linux. A point
release replaces files, so none is pinned: the mirror's release file has the hash of the package
list, and that has the hash of each package. The release file itself is trusted through TLS.
"""

import hashlib
import io
import lzma
import platform
import re
import sys
import tarfile
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import requests

SUITE = "bookworm"
# Where Debian moves a release some years after its end.
ARCHIVES = {"https://deb.debian.org/debian": "https://archive.debian.org/debian"}
ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
TIMEOUT_SECONDS = (15, 60)  # To connect, and between two reads.

# The other dependencies serve the packages' installation scripts and system services.
_NEEDED_TO_RUN = re.compile(r"(?!libpam|libdb|libaudit|libcap2-bin)(lib|zlib|fonts-)")
_FIELD = re.compile(r"^([\w-]+): (.*)", re.MULTILINE)
_AR_START, _AR_HEADER, _AR_SIZE = len(b"!<arch>\n"), 60, slice(48, 58)

Package = Mapping[str, str]


class MirrorError(Exception):
    """The message says what the mirror lacks or got wrong."""


def download(url: str, sha256: str | None = None) -> bytes:
    response = requests.get(url, timeout=TIMEOUT_SECONDS)
    response.raise_for_status()
    if sha256 and hashlib.sha256(response.content).hexdigest() != sha256:
        raise MirrorError(f"{url} does not have the hash that the mirror lists for it")
    return response.content


def find_release(mirror: str) -> tuple[str, str]:
    """The mirror that has the release now, and its release file."""
    try:
        return mirror, download(f"{mirror}/dists/{SUITE}/Release").decode()
    except requests.HTTPError:
        if mirror not in ARCHIVES:
            raise
        return find_release(ARCHIVES[mirror])


def package_list(mirror: str, release: str) -> dict[str, str]:
    """Each package's paragraph, by its name."""
    path = f"main/binary-{ARCHITECTURES[platform.machine()]}/Packages.xz"
    if not (listed := re.search(rf"^ (\w{{64}}) +\d+ {re.escape(path)}$", release, re.MULTILINE)):
        raise MirrorError(f"{mirror} does not list {path} of {SUITE}")
    text = lzma.decompress(download(f"{mirror}/dists/{SUITE}/{path}", listed[1])).decode()
    return {each.split(maxsplit=2)[1]: each for each in text.strip().split("\n\n")}


def with_libraries(names: Iterable[str], paragraphs: Mapping[str, str]) -> list[Package]:
    found: dict[str, Package] = {}
    pending = list(names)
    while pending:
        if (name := pending.pop()) in found:
            continue
        if name not in paragraphs:
            raise MirrorError(f"the mirror has no package {name}")
        found[name] = package = dict(_FIELD.findall(paragraphs[name]))
        depends = f"{package.get('Pre-Depends', '')},{package.get('Depends', '')}"
        first_choices = re.findall(r"(?:^|,) *([\w.+-]+)", depends)
        pending += filter(_NEEDED_TO_RUN.match, first_choices)
    return list(found.values())


def unpack(deb: bytes, folder: Path) -> None:
    """A package is an ar archive, with its files in the member data.tar."""
    offset = _AR_START
    while not deb.startswith(b"data.tar", offset):
        size = int(deb[offset:][_AR_SIZE])
        offset += _AR_HEADER + size + size % 2
    content = deb[offset + _AR_HEADER :][: int(deb[offset:][_AR_SIZE])]
    with tarfile.open(fileobj=io.BytesIO(content)) as archive:
        archive.extractall(folder, filter="tar")


def first_cause(error: BaseException) -> BaseException:
    return first_cause(error.__context__) if error.__context__ else error


def main(mirror: str, folder: str, *names: str) -> None:
    mirror, release = find_release(mirror.rstrip("/"))
    packages = with_libraries(names, package_list(mirror, release))
    urls = [f"{mirror}/{package['Filename']}" for package in packages]
    with ThreadPoolExecutor(4) as pool:
        for deb in pool.map(download, urls, [package["SHA256"] for package in packages]):
            unpack(deb, Path(folder))


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except (requests.ConnectionError, requests.Timeout) as error:
        sys.exit(f"{sys.argv[1]} cannot be reached: {first_cause(error)}")
    except (MirrorError, OSError) as error:  # The errors of requests are among the second.
        sys.exit(str(error))
