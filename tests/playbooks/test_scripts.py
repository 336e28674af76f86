"""The roles' scripts that can run without a node, and how scripts travel."""

import json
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


def test_a_build_goes_only_to_the_holder_of_the_latest_ticket(tmp_path):
    def offer():
        command = [sys.executable, ROLES / "software/files/send.py", build, *map(str, address)]
        return json.loads(subprocess.check_output(command))["ticket"].encode()

    def fetch(ticket):
        with socket.create_connection(address) as connection, connection.makefile("rb") as reader:
            connection.sendall(ticket)
            return reader.read()

    (build := tmp_path / "bundles/env-1").mkdir(parents=True)
    (tmp_path / "run").mkdir()
    for name, text in {"pack": "software", "checksum": "", "manifest": "8 pack"}.items():
        (build / name).write_text(text)
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = free.getsockname()
    interrupted, latest = offer(), offer()
    assert [fetch(interrupted), fetch(latest)] == [b"", b"software"]


@settings(max_examples=25)
@given(st.text(st.characters(exclude_characters="\0", codec="utf-8")))
def test_a_scripts_variables_stay_text(text):
    content = scripts.pack('printf %s "$one${many[1]}" >&2', {"one": text, "many": ["", text]}, {})
    result = subprocess.run(scripts.OPEN_AND_RUN, shell=True, input=content, capture_output=True)
    assert result.stderr.decode() == text * 2
