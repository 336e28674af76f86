import socket
import subprocess
import threading

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from playbooks.agent import files, monitors, sharing
from playbooks.agent.prefix import Prefix
from playbooks.controller import parcel


@pytest.fixture
def prefix(tmp_path):
    return Prefix(tmp_path)


def test_install_changes_only_what_differs_and_removes_what_a_role_dropped(prefix):
    wanted = {"role": "r", "files": {"bin/a": "#!/bin/sh", "b": "b"}, "secrets": {"token": "t"}}
    assert files.install(prefix, **wanted, dry_run=True)["changed"]
    assert not any(prefix.root.iterdir())
    files.install(prefix, **wanted)
    modes = [(prefix.root / name).stat().st_mode & 0o777 for name in ("bin/a", "b", "token")]
    assert modes == [0o755, 0o644, 0o600]
    assert not files.install(prefix, **wanted)["changed"]

    (prefix.root / "token").chmod(0o644)
    assert list(files.drifted(prefix)) == ["token"]
    del wanted["files"]["b"]
    assert files.install(prefix, **wanted)["details"] == ["token", "b"]
    assert not (prefix.root / "b").exists()
    assert not list(files.drifted(prefix))


def test_the_oldest_atop_logs_go_first(tmp_path):
    for time in (1000, 2000, 3000):
        (tmp_path / f"{time}.atop").write_bytes(bytes(40))
    monitors.prune(tmp_path, limit=100)
    assert sorted(path.stem for path in tmp_path.iterdir()) == ["2000", "3000"]


def test_a_bundle_goes_only_to_the_holder_of_the_ticket(tmp_path):
    def fetch(ticket):
        with socket.create_connection(address) as connection, connection.makefile("rb") as reader:
            connection.sendall(ticket)
            return reader.read()

    (tmp_path / "pack").write_bytes(b"software")
    server = socket.create_server(("127.0.0.1", 0))
    address = server.getsockname()
    sender = threading.Thread(target=sharing.send_once, args=[server, tmp_path / "pack", b"right"])
    sender.start()
    assert [fetch(b"wrong"), fetch(b"right")] == [b"", b"software"]
    sender.join()


@settings(max_examples=25)
@given(st.text(st.characters(exclude_characters="\0", codec="utf-8")))
def test_a_scripts_variables_stay_text(text):
    content = parcel.pack('printf %s "$one${many[1]}" >&2', {"one": text, "many": ["", text]}, {})
    result = subprocess.run(parcel.OPEN_AND_RUN, shell=True, input=content, capture_output=True)
    assert result.stderr.decode() == text * 2
