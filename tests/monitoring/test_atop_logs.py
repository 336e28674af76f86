import subprocess
import sys

import pytest

from monitoring.atop.excerpt import read_header, samples
from monitoring.clock import Span
from monitoring.collect import collect, save_parquet
from monitoring.host import Atop, Monitors
from monitoring.local import LocalHost
from monitoring.series import gaps, read_series
from tests.monitoring.recorded import (
    ATOP,
    NEW_LOG,
    OLD_LOG,
    OLD_START,
    needs_atop,
    read_table,
    times,
)

pytestmark = needs_atop

WHOLE = OLD_LOG.read_bytes()
ALL_TIMES = list(range(OLD_START + 1, OLD_START + 6))
EVER = Span(0)


class Node:
    """A folder of logs such as a node has, and the traces collected from it."""

    def __init__(self, folder):
        self.logs, self.traces = folder / "logs", folder / "traces"
        self.logs.mkdir(parents=True)

    def write(self, content, name="1.atop"):
        (self.logs / name).write_bytes(content)

    def collect(self, span=EVER, **options):
        monitors = Monitors(LocalHost(), Atop(ATOP, str(self.logs), (sys.executable,)), None)
        return collect(self.traces, monitors, span, **options)

    def table(self, name="atop"):
        return read_table(self.traces, name)


@pytest.fixture
def node(tmp_path):
    return Node(tmp_path)


def samples_of(path):
    with path.open("rb") as log:
        header = read_header(log)
        return list(samples(log, header, len(header.content)))


def test_log_of_an_older_atop_gives_the_load_it_recorded(node):
    node.write(WHOLE)
    assert node.collect() == []
    first = node.table().iloc[0]
    assert first["cpu_percent"] == pytest.approx(100 * (38 + 63) / (38 + 63 + 98), abs=1e-3)
    pages = 6170297 - 5868368 - 237427 - 3197 - 35735 + 3410
    assert first["memory_used_mb"] == pytest.approx(pages / 256, abs=1e-3)
    spinner = node.table("processes").query("name == 'yes'")
    assert spinner["cpu_seconds"].tolist() == [0.99, 1, 1, 1, 1]


def test_totals_since_boot_are_not_taken_for_a_sample(node):
    node.write(WHOLE)
    node.collect()
    assert times(node.table()) == ALL_TIMES


def test_log_collected_as_it_grows_gives_the_same_files_as_at_once(node, tmp_path):
    for size in [0, 700, 3000, 3001, 3001, len(WHOLE) - 1, len(WHOLE), len(WHOLE)]:
        node.write(WHOLE[:size])
        assert node.collect() == []
    at_once = Node(tmp_path / "at once")
    at_once.write(WHOLE)
    at_once.collect()
    assert (node.traces / "1.atop").read_bytes() == WHOLE
    for name in ("atop.csv", "processes.csv"):
        assert (node.traces / name).read_text() == (at_once.traces / name).read_text()


@pytest.mark.parametrize("tail", [b"", bytes(4096)], ids=["cut short", "filled with zeros"])
def test_log_ended_by_a_power_cut_keeps_its_whole_samples(node, tail):
    last = samples_of(OLD_LOG)[-1]
    node.write(WHOLE[: last.offset + (0 if tail else last.length // 2)] + tail)
    assert node.collect() == []
    assert times(node.table()) == ALL_TIMES[:-1]


def test_damaged_sample_is_reported(node):
    last = samples_of(OLD_LOG)[-1]
    node.write(WHOLE[: last.offset + 100].ljust(len(WHOLE), b"\0"))
    assert "1.atop is damaged" in node.collect()[0]
    assert times(node.table()) == ALL_TIMES[:-1]


def test_restart_leaves_a_gap_and_rotation_loses_nothing(node):
    later = bytearray(WHOLE)
    for sample in samples_of(OLD_LOG):
        later[sample.offset : sample.offset + 8] = (sample.time + 60).to_bytes(8, "little")
    node.write(WHOLE)
    node.collect()
    (node.logs / "1.atop").unlink()
    node.write(later, "2.atop")
    node.collect()
    assert times(node.table()) == ALL_TIMES + [time + 60 for time in ALL_TIMES]
    stretch = (OLD_START, OLD_START + 65)
    assert gaps(read_series(node.traces, [stretch]), stretch) == [(OLD_START + 5, OLD_START + 60)]


def test_only_the_span_is_fetched_and_atop_can_replay_it(node):
    node.write(WHOLE)
    node.collect(Span(OLD_START + 1.5, OLD_START + 3.5))
    assert times(node.table()) == ALL_TIMES[1:4]
    converted = node.traces / "converted"
    subprocess.run(["atopconvert", node.traces / "1.atop", converted], capture_output=True)
    replay = subprocess.check_output([ATOP, "-r", converted, "-P", "CPU"], text=True)
    assert replay.count("SEP") == 3


def test_node_whose_clock_is_ahead_is_put_on_the_common_clock(node):
    node.write(WHOLE)
    node.collect(Span(OLD_START + 2 - 3600), skew=3600.2)
    assert times(node.table()) == [time - 3600 for time in ALL_TIMES[2:]]


def test_stray_file_is_named_and_does_not_stop_the_others(node):
    node.write(b"notes", "0.atop")
    node.write(WHOLE)
    (problem,) = node.collect()
    assert "0.atop was left out: it is not a raw atop log" in problem
    assert times(node.table()) == ALL_TIMES


def test_samples_with_cgroup_blocks_are_found_whole():
    found = samples_of(NEW_LOG)
    assert [sample.time - found[0].time for sample in found] == [0, 1, 2]
    assert found[-1].offset + found[-1].length == NEW_LOG.stat().st_size


def test_parquet_holds_what_the_csv_does_and_is_never_stale(node):
    node.write(WHOLE[:4000])
    node.collect()
    from_csv = node.table()
    save_parquet(node.traces)
    assert (node.traces / "atop.parquet").exists()
    assert node.table().equals(from_csv)
    node.write(WHOLE)
    node.collect()
    assert len(from_csv) < len(node.table()) == 5
