"""Real atop and Netdata, on one recording of a known load. The GPUs are a stand-in."""

import os
import signal
import subprocess
import sys
import time
from dataclasses import replace
from types import SimpleNamespace

import psutil
import pytest

from monitoring import local
from monitoring.clock import Span
from monitoring.collect import collect
from monitoring.netdata import fetch
from rayrig_common.scratch import scratch_folder
from tests.lab.nodes import wait_until
from tests.monitoring.recorded import NVIDIA_SMI, needs_monitors, read_series, read_table, times

pytestmark = [pytest.mark.monitors, needs_monitors]

# It outlives its work, since atop sees a process only while that lives.
LOAD = """
import os, sys, threading, time
block = b"x" * (500 * 2**20)
with open(sys.argv[1], "wb") as file:
    file.write(block[: 50 * 2**20])
    os.fsync(file.fileno())
def spin():
    while time.process_time() < 5: pass
threading.Thread(target=spin).start()
spin()
print(flush=True)
sys.stdin.read()
"""


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recorded")
    (folder / "nvidia-smi").write_text(NVIDIA_SMI)
    (folder / "nvidia-smi").chmod(0o700)
    traces, span = folder / "traces", Span(time.time())

    def netdata_reaches(moment):
        time.sleep(1)
        collect(traces, monitors, span)
        return max(times(read_table(traces, "netdata")), default=0) >= moment

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(folder), prepend=os.pathsep)
        patch.setattr(local, "ATOP_SECONDS", 1)
        with scratch_folder() as scratch, local.running_monitors(scratch) as monitors:
            wait_until(lambda: netdata_reaches(span.since + 3))
            command = [sys.executable, "-c", LOAD, folder / "written"]
            with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as load:
                load.stdout.readline()
                assert collect(traces, monitors, span, final=True) == []
            ended = time.time()
            wait_until(lambda: netdata_reaches(ended))
            yield SimpleNamespace(
                monitors=monitors, traces=traces, span=span, pid=load.pid, ended=int(ended)
            )


def test_atop_measures_a_known_load_within_a_tenth(recorded):
    load = read_table(recorded.traces, "processes").query(f"pid == {recorded.pid}")
    assert load["cpu_seconds"].sum() == pytest.approx(5, rel=0.1)
    assert load["memory_mb"].median() == pytest.approx(500, rel=0.1)
    assert load["written_bytes"].sum() == pytest.approx(50 * 2**20, rel=0.1)


def test_atop_and_netdata_agree_within_a_tenth(recorded, tmp_path):
    stretch = (times(read_table(recorded.traces, "netdata"))[0], recorded.ended)
    means = {}
    for name in ("atop", "netdata"):
        (tmp_path / name).mkdir()
        (tmp_path / name / f"{name}.csv").symlink_to(recorded.traces / f"{name}.csv")
        means[name] = read_series(tmp_path / name, [stretch]).mean()
    atop, netdata = means["atop"], means["netdata"]
    assert atop["cpu_percent"] > 25 / os.cpu_count()
    assert netdata["cpu_percent"] == pytest.approx(atop["cpu_percent"], abs=10)
    assert netdata["memory_total_mb"] == pytest.approx(atop["memory_total_mb"], rel=0.001)
    # Not the peaks, which other tests make too. Either monitor may see the load a sample late.
    assert netdata["memory_used_mb"] == pytest.approx(atop["memory_used_mb"], rel=0.1, abs=150)


def test_gpus_are_averaged_and_their_memory_added(recorded):
    table = read_table(recorded.traces, "netdata").dropna(subset=["gpu_percent", "gpu_memory_mb"])
    assert table[["gpu_percent", "gpu_memory_mb"]].median().tolist() == [60, 1500]


def test_long_range_comes_in_windows_with_every_second_once(recorded, tmp_path, monkeypatch):
    monkeypatch.setattr(fetch, "WINDOW_SECONDS", 4)
    last_week = Span(recorded.span.since - 7 * 86400, recorded.ended)
    assert collect(tmp_path, replace(recorded.monitors, atop=None), last_week) == []
    windowed, increments = (read_table(f, "netdata") for f in (tmp_path, recorded.traces))
    assert times(windowed) == [time for time in times(increments) if time <= recorded.ended]
    assert windowed["cpu_percent"].equals(increments["cpu_percent"][: len(windowed)])
    assert windowed["time"].diff().median().seconds == 1


def test_seconds_that_netdata_missed_have_no_rows(recorded, tmp_path):
    port = recorded.monitors.netdata_port
    listeners = (each for each in psutil.net_connections() if each.status == psutil.CONN_LISTEN)
    (agent,) = {psutil.Process(each.pid) for each in listeners if each.laddr.port == port}
    paused = time.time()
    agent.send_signal(signal.SIGSTOP)
    time.sleep(6)  # Netdata fills the last two seconds of a silence from its next reading.
    agent.send_signal(signal.SIGCONT)

    def samples():
        collect(tmp_path, replace(recorded.monitors, atop=None), Span(paused + 1))
        return times(read_table(tmp_path, "netdata"))

    assert wait_until(samples)[0] >= paused + 3
