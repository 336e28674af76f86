"""Unpacking Debian's packages without apt, from a mirror of packages that dpkg-deb has made."""

import hashlib
import lzma
import platform
import shutil
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from playbooks.roles.monitors.files import debian_packages
from playbooks.roles.monitors.files.debian_packages import ARCHITECTURES, MirrorError, main

pytestmark = pytest.mark.skipif(not shutil.which("dpkg-deb"), reason="dpkg-deb is not installed")

DEPENDS = {
    "tool": "libone (>= 1) | libother, adduser",
    "libone": "libc6:any",
    "libc6": "libone",
    "libother": "libc6",
    "adduser": "libc6",
}
LIST = f"main/binary-{ARCHITECTURES.get(platform.machine())}/Packages.xz"


def sha256(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def publish(folder, version):
    """As a point release does, it leaves none of the earlier files."""
    shutil.rmtree(folder, ignore_errors=True)
    paragraphs = []
    for name, depends in DEPENDS.items():
        (control := folder / f"sources/{name}/DEBIAN/control").parent.mkdir(0o755, parents=True)
        control.write_text(f"Package: {name}\nVersion: {version}\nArchitecture: all\n")
        (folder / "sources" / name / name).write_text(version)
        deb = folder / f"{name}_{version}.deb"
        command = ["dpkg-deb", "-Zxz", "-z0", "--build", control.parents[1], deb]
        subprocess.run(command, check=True, capture_output=True)
        fields = f"Depends: {depends}\nFilename: {deb.name}\nSHA256: {sha256(deb)}\n"
        paragraphs.append(control.read_text() + fields)
    (listing := folder / "dists/bookworm" / LIST).parent.mkdir(parents=True)
    listing.write_bytes(lzma.compress("\n".join(paragraphs).encode(), preset=0))
    (folder / "dists/bookworm/Release").write_text(f"SHA256:\n {sha256(listing)}   99 {LIST}\n")


@pytest.fixture
def server(tmp_path):
    publish(tmp_path / "debian", "1")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def unpacked(mirror, folder):
    main(mirror, str(folder), "tool")
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_a_package_comes_with_its_libraries_also_after_a_point_release(server, tmp_path):
    names = ("tool", "libone", "libc6")
    assert unpacked(f"{server}/debian/", tmp_path / "a") == dict.fromkeys(names, "1")
    publish(tmp_path / "debian", "2")
    assert unpacked(f"{server}/debian", tmp_path / "b") == dict.fromkeys(names, "2")


def test_a_release_that_has_moved_is_found_in_the_archive(server, tmp_path, monkeypatch):
    monkeypatch.setattr(debian_packages, "ARCHIVES", {f"{server}/emptied": f"{server}/debian"})
    assert "tool" in unpacked(f"{server}/emptied", tmp_path / "a")


@pytest.mark.parametrize("name", ["libc6_1.deb", f"dists/bookworm/{LIST}"])
def test_a_changed_file_is_refused(server, tmp_path, name):
    with (tmp_path / "debian" / name).open("ab") as file:
        file.write(bytes(4))
    with pytest.raises(MirrorError, match=f"{name} does not have the hash"):
        unpacked(f"{server}/debian", tmp_path / "a")
    assert not (tmp_path / "a/libc6").exists()
