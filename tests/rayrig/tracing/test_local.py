import os
import re
import shutil
import subprocess
import sys
import time

import psutil
import pytest

import monitoring.local
from rayrig import record, traces
from rayrig.secret_arguments import has_secret_arguments
from rayrig.tracing import local_monitors
from tests.command_line import rayrig
from tests.lab.nodes import wait_until
from tests.monitoring.recorded import needs_monitors

UNTIL_NETDATA_HAS_SAMPLES = """
import sys, time
from pathlib import Path
import monitoring.collect
import rayrig.tracing.local as local
local.COLLECT_SECONDS = 1
with local.local_monitors(Path(sys.argv[1]), "local"):
    while not Path(sys.argv[1], "traces/local/netdata.csv").exists():
        time.sleep(0.2)
"""
FOR_EVER = """
import sys
from pathlib import Path
from rayrig.tracing import local_monitors
with local_monitors(Path(sys.argv[1]), "local"):
    sys.stdin.read()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="atop runs on Linux")
@pytest.mark.monitors
def test_without_atop_and_netdata_there_are_traces_and_their_source_is_named(
    tmp_path, monkeypatch, caplog
):
    monkeypatch.setattr(monitoring.local, "find_program", lambda _: None)
    monkeypatch.setattr("rayrig.tracing.local.COLLECT_SECONDS", 0.5)
    with record(out=tmp_path):
        wait_until((tmp_path / "traces/local/psutil.csv").exists)
    assert "apt install atop" in caplog.text
    assert traces(tmp_path, "psutil")["cpu_percent"].between(0, 100).all()
    assert traces(tmp_path).empty
    assert 'no rows of local, whose traces are in "psutil"' in caplog.text
    assert "The traces are from psutil." in (tmp_path / "report.html").read_text()


@needs_monitors
@pytest.mark.parametrize(
    ("option", "is_secret"),
    [("--notify=json://127.0.0.1:9/a", True), ("--env=TOKEN=hunter2", True), ("--env=N=1", False)],
)
def test_another_commands_secret_keeps_the_raw_logs_out(tmp_path, monkeypatch, option, is_secret):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    only_atop = {"atop": monitoring.local.find_program("atop")}
    monkeypatch.setattr(monitoring.local, "find_program", only_atop.get)
    with local_monitors(tmp_path, "local"):
        rayrig("sweep", tmp_path / "none.csv", option, status=2)
    assert (tmp_path / "traces/no-raw-logs.txt").exists() == is_secret
    assert not has_secret_arguments(since=time.time()), "a later sweep has its raw logs"


def test_a_launcher_that_was_there_first_counts_until_it_has_gone(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    script = "import rayrig.secret_arguments as s; s.announce_secret_arguments(); input('.')"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as launcher:
        launcher.stdout.read(1)
        assert has_secret_arguments(since=time.time())
        launcher.kill()
    assert not has_secret_arguments(since=time.time())


@needs_monitors
@pytest.mark.skipif(os.geteuid() or not shutil.which("strace"), reason="needs root and strace")
@pytest.mark.monitors
def test_monitors_call_nobody_and_listen_on_loopback_alone(tmp_path):
    # The namespace has no route out, but strace shows each attempt all the same.
    isolated = ["unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    calls = "trace=connect,sendto,sendmsg,sendmmsg,bind,acct"
    traced = ["strace", "-f", "--seccomp-bpf", "-e", calls, "-o", tmp_path / "calls"]
    script = [sys.executable, "-c", UNTIL_NETDATA_HAS_SAMPLES, tmp_path]
    subprocess.run([*isolated, *traced, *script], check=True, timeout=120)
    log = (tmp_path / "calls").read_text()
    addresses = re.findall(r'(?:inet_addr\(|AF_INET6, )"([^"]+)"', log)
    assert set(addresses) - {"::1"} == {"127.0.0.1"}
    assert "htons(53)" not in log
    assert "acct(" not in log


@needs_monitors
@pytest.mark.monitors
def test_monitors_end_when_rayrig_is_killed(tmp_path):
    def monitors():
        children = psutil.Process(rayrig.pid).children(recursive=True)
        found = [child for child in children if child.name() in ("atop", "netdata")]
        return found if len({child.name() for child in found}) == 2 else None

    def has_ended(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    command, environment = [sys.executable, "-c", FOR_EVER, tmp_path], {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, stdin=subprocess.PIPE, env=os.environ | environment) as rayrig:
        started = wait_until(monitors)
        rayrig.kill()
    wait_until(lambda: all(map(has_ended, started)))
