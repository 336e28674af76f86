"""The psutil sampler on a known load, and reading its logs. The GPUs are a stand-in."""

import os
import socket
import sys
import time

import psutil
import pytest

from monitoring import local
from monitoring.clock import Span
from monitoring.collect import collect
from monitoring.host import Monitors
from monitoring.local import LocalHost
from monitoring.psutil import sampler
from monitoring.psutil.sampler import MB, Counters
from rayrig.trace_sources import sources_in_words, sources_note
from rayrig.tracing.slurm import SharedDiskTraces
from tests.lab.nodes import wait_until
from tests.monitoring.recorded import NVIDIA_SMI, read_table, times

HOUR = 1_800_000_000  # One begins then.


def write(logs, *moments, interfaces=None):
    for moment in moments:
        sample = {"seconds": 1, "cpu_percent": moment % 100, "interfaces": interfaces or {}}
        sampler.append(logs, moment, sample)


def fetch(folder, span, *, netdata_port=None, **options):
    monitors = Monitors(LocalHost(), None, netdata_port, str(folder / "logs"))
    return collect(folder / "node", monitors, span, **options)


def fetched(folder):
    return [moment - HOUR for moment in times(read_table(folder / "node", "psutil"))]


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a write may be counted late")
@pytest.mark.monitors
def test_a_known_load_is_measured(tmp_path, monkeypatch):
    (tmp_path / "nvidia-smi").write_text(NVIDIA_SMI)
    (tmp_path / "nvidia-smi").chmod(0o700)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setattr(local, "find_program", lambda _: None)
    span = Span(time.time())

    def reaches(moment):
        assert collect(tmp_path / "node", monitors, span) == []
        return max(times(read_table(tmp_path / "node", "psutil")), default=0) > moment

    with local.running_monitors(tmp_path) as monitors:
        wait_until(lambda: reaches(span.since))
        until = time.process_time() + 1
        while time.process_time() < until:
            pass
        with (tmp_path / "written").open("wb") as file:
            file.write(os.urandom(20 * MB))
            os.fsync(file.fileno())
        ended = time.time()
        wait_until(lambda: reaches(ended))
    table = read_table(tmp_path / "node", "psutil")
    # Other tests may add to the load, so these are lower bounds.
    assert (table["cpu_percent"] / 100 * os.cpu_count() * table["seconds"]).sum() > 0.9
    if os.major(tmp_path.stat().st_dev):  # It is on a disk.
        assert (table["disk_write_mb_s"] * table["seconds"]).sum() > 19
    assert table["memory_total_mb"][0] == pytest.approx(psutil.virtual_memory().total / MB)
    assert table[["gpu_percent", "gpu_memory_mb"]].median().tolist() == [60, 1500]


def test_rates_are_of_the_time_between_two_readings():
    cpu = dict.fromkeys(("user", "idle", "iowait", "steal"), 10)
    before = Counters(5, cpu, {"disk_read_mb_s": MB}, {"eth0": (0, MB), "eth1": (7, 7)})
    cpu = {"user": 12, "idle": 14, "iowait": 11, "steal": 11}
    interfaces = {"eth0": (2 * MB, 9 * MB), "eth1": (7, 7), "new": (99 * MB, 0)}
    after = Counters(7, cpu, {"disk_read_mb_s": 7 * MB}, interfaces)
    assert sampler.rates(before, after) == {
        "seconds": 2,
        "cpu_percent": 25,
        "iowait_percent": 12.5,
        "disk_read_mb_s": 3,
    }
    assert sampler.traffic(before, after) == {"eth0": [1, 4]}


def test_each_sample_of_the_span_comes_once_on_the_heads_clock(tmp_path):
    assert fetch(tmp_path, Span(HOUR)) == [], "a node that has no logs yet"
    write(tmp_path / "logs", *range(HOUR - 3, HOUR + 1))
    fetch(tmp_path, Span(HOUR - 102), skew=100)
    write(tmp_path / "logs", *range(HOUR + 1, HOUR + 5))
    for _ in range(2):
        fetch(tmp_path, Span(HOUR - 102, HOUR - 97), skew=100)
    assert fetched(tmp_path) == [-101, -100, -99, -98, -97]


def test_a_half_written_line_waits_for_its_end(tmp_path):
    write(tmp_path / "logs", HOUR + 1, HOUR + 2)
    log = tmp_path / f"logs/{HOUR}.jsonl"
    whole = log.read_bytes()
    for content, expected in ((whole[:-9], [1]), (whole, [1, 2])):
        log.write_bytes(content)
        fetch(tmp_path, Span(HOUR))
        assert fetched(tmp_path) == expected


def test_only_network_cards_count(tmp_path):
    interfaces = {"eth0": [1, 2], "ib0": [3, 4]} | {name: [9, 9] for name in ("lo", "lo0", "bond0")}
    write(tmp_path / "logs", HOUR + 1, interfaces=interfaces)
    fetch(tmp_path, Span(HOUR))
    table = read_table(tmp_path / "node", "psutil")
    assert table[["net_in_mb_s", "net_out_mb_s"]].to_numpy().tolist() == [[4, 6]]


def test_it_fills_in_for_a_netdata_that_does_not_answer(tmp_path):
    write(tmp_path / "logs", HOUR + 1)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        (problem,) = fetch(tmp_path, Span(HOUR), netdata_port=closed.getsockname()[1])
    assert "Netdata does not answer" in problem
    assert fetched(tmp_path) == [1]


def test_the_oldest_hours_are_deleted(tmp_path, monkeypatch):
    monkeypatch.setattr(sampler, "KEPT_LOGS", 2)
    write(tmp_path, HOUR, HOUR + 3600, HOUR + 7200, HOUR + 7201)
    assert sorted(int(log.stem) - HOUR for log in tmp_path.iterdir()) == [3600, 7200]


def test_mixed_sources_are_told_by_node(tmp_path):
    assert sources_note(tmp_path) is None
    for table in ("n2/atop", "n2/netdata", "n10/atop", "n10/netdata", "n3/psutil", "n4/processes"):
        (path := tmp_path / f"traces/{table}.csv").parent.mkdir(parents=True, exist_ok=True)
        path.write_text("time\n")
    assert sources_in_words(tmp_path) == "Netdata and atop on n2 and n10; psutil on n3"


def test_a_slurm_jobs_nodes_are_read_from_the_shared_disk(tmp_path):
    for node in ("n1", "n2"):
        write(tmp_path / "job/psutil" / node, HOUR + 1)
    traces = SharedDiskTraces(tmp_path, LocalHost(), None, [sys.executable])
    assert traces.collect(tmp_path / "job", Span(HOUR, HOUR + 9)) == []
    assert {each.parent.name for each in tmp_path.glob("traces/*/psutil.parquet")} == {"n1", "n2"}
