import json
import os
import subprocess
import sys

import pytest

from playbooks.agent import health, processes, services
from playbooks.agent.prefix import Prefix
from playbooks.lookup_plugins.agent_program import LookupModule


@pytest.fixture
def prefix(tmp_path):
    """With the agent as a node gets it, and this Python in place of the environment's."""
    prefix = Prefix(tmp_path)
    prefix.services.mkdir(parents=True)
    prefix.agent.parent.mkdir()
    os.replace(*LookupModule().run([]), prefix.agent)  # noqa: PTH105
    in_env = tmp_path / "bin/in-env"
    in_env.write_text(f'#!/bin/sh\nshift\nRAYRIG_PREFIX={tmp_path} exec {sys.executable} "$@"\n')
    for program in (prefix.agent, in_env):
        program.chmod(0o755)
    return prefix


def ask(prefix, *arguments):
    return json.loads(subprocess.check_output([prefix.agent, *arguments]))


def drift(prefix):
    return [fault for fault in ask(prefix, "look")["faults"] if fault.endswith("has changed")]


def test_the_packed_agent_is_the_same_each_time(prefix):
    (again,) = LookupModule().run([])
    subprocess.run(["cmp", again, prefix.agent], check=True)


def test_a_changed_file_or_mode_and_a_lost_folder_are_drift(prefix):
    for name in ("a", "b", "c"):
        (prefix.etc / name).write_text(name)
    prefix.logs.mkdir()
    health.record(prefix, digest="", folders=["logs"], packages=[], boot="none", base_only=False)
    assert drift(prefix) == []

    (prefix.etc / "a").write_text("edited")
    (prefix.etc / "b").chmod(0o777)
    prefix.logs.rmdir()
    assert drift(prefix) == ["etc/a has changed", "etc/b has changed", "logs has changed"]


def test_a_service_is_stale_once_a_file_that_it_reads_changes_and_restart_ends_it(prefix):
    os.mkfifo(started := prefix.root / "started")
    (prefix.services / "demo.sh").write_text("# Reads: etc/demo\necho >started\nexec sleep 100\n")
    with subprocess.Popen([prefix.agent, "run", "demo"]) as service:
        try:
            started.read_text()
            (prefix.etc / "other").touch()
            assert ask(prefix, "check_services")["stale"] == []
            (prefix.etc / "demo").touch()
            assert ask(prefix, "check_services")["stale"] == ["demo"]
            ask(prefix, "restart", "demo")
            assert processes.identity(service.pid) is None
            assert services.state(prefix, "demo") == "stopped"
        finally:
            service.kill()
