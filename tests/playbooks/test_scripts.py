"""The roles' scripts that can run without a node, and how scripts travel."""

import hashlib
import random
import socket
import subprocess
import sys

import jinja2
from hypothesis import given, settings
from hypothesis import strategies as st

from playbooks.controller import scripts
from provision.converge.settings import PLAYBOOKS

ROLES = PLAYBOOKS / "roles"


def test_the_oldest_atop_logs_go_first(tmp_path):
    (logs := tmp_path / "monitors/atop").mkdir(parents=True)
    for time in (1000, 2000, 3000):
        (logs / f"{time}.atop").write_bytes(bytes(400_000))
    script = jinja2.Template((ROLES / "monitors/templates/atop.sh.j2").read_text()).render(
        rayrig_node={"prefix": tmp_path}, rayrig_atop_megabytes=1, rayrig_atop_interval=5
    )
    result = subprocess.run(["sh", "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert "bin/atop" in result.stderr  # There is none here, which ends the loop.
    assert sorted(path.stem for path in logs.iterdir()) == ["2000", "3000"]


def test_a_pack_goes_whole_and_signed_to_each_holder_of_the_latest_ticket(tmp_path):
    def offer():
        command = [sys.executable, ROLES / "software/files/send.py", build, *map(str, address), "2"]
        with (tmp_path / "pack").open("rb") as stdin:
            lines = subprocess.check_output(command, stdin=stdin, cwd=tmp_path).decode().split()
        return dict(line.split("=") for line in lines)

    def fetch(offered, part):
        with socket.create_connection(address) as connection, connection.makefile("rb") as reader:
            connection.sendall(f"{offered['ticket']} {part}\n".encode())
            return reader.read()

    for folder in (build := tmp_path / "bundles/env-1", tmp_path / "run", tmp_path / "logs"):
        folder.mkdir(parents=True)
    (build / "manifest").write_text("8 pack")
    (tmp_path / "zstd.tar").write_text("zstd")
    (tmp_path / "pack").write_bytes(pack := random.Random(0).randbytes(5_000_000))
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = free.getsockname()
    interrupted, latest = offer(), offer()
    signature = hashlib.blake2b(latest["key"].encode() + pack).hexdigest().encode()

    assert fetch(interrupted, "build") == b""
    for _ in range(2):
        assert fetch(latest, "zstd") == b"zstd"
        assert fetch(latest, "build") == pack
        assert fetch(latest, "signature") == signature


def test_the_base_has_the_versions_of_the_whole_lock():
    def pins(name):
        lines = (ROLES / "environment/files" / name).read_text().splitlines()
        return {line.split()[0] for line in lines if line[0].isalpha()}

    assert pins("base.lock") < pins("requirements.lock")


@settings(max_examples=15)
@given(st.dictionaries(st.sampled_from(["a", "b c", "it's"]), st.binary()))
def test_a_scripts_files_arrive_whole(files):
    script = 'for name in "${names[@]}"; do cat "$name"; echo; done >&2'
    content = scripts.pack(script, {"names": list(files)}, files)
    result = subprocess.run(scripts.OPEN_AND_RUN, shell=True, input=content, capture_output=True)
    assert result.stderr == b"".join(each + b"\n" for each in files.values())


@settings(max_examples=25)
@given(st.text(st.characters(exclude_characters="\0", codec="utf-8")))
def test_a_scripts_variables_stay_text(text):
    content = scripts.pack('printf %s "$one${many[1]}" >&2', {"one": text, "many": ["", text]}, {})
    result = subprocess.run(scripts.OPEN_AND_RUN, shell=True, input=content, capture_output=True)
    assert result.stderr.decode() == text * 2
