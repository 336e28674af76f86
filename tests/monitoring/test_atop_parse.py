import pandas as pd
import pytest

from monitoring.atop.parse import parse
from tests.monitoring.recorded import LOGS

TEXT = (LOGS / "2.11.txt").read_text()
LAST_LOOPBACK = "NET node7 1798177733 2026/12/25 05:48:53 1 lo 0 0 0 0 0 0\n"


def test_output_of_a_newer_atop_is_read():
    system, processes = map(pd.DataFrame, parse(TEXT))
    last = system.iloc[-1]
    assert (last["time"], last["seconds"], last["load"]) == (1798177733, 1, 1.21)
    assert (last["cpu_percent"], last["iowait_percent"]) == (97.5, 1.5)
    assert last["disk_read_mb_s"] == 36224 * 512 / 2**20
    assert processes.query("name == 'yes'").iloc[-1]["cpu_seconds"] == 0.98


def test_traffic_is_counted_once_on_the_cards_that_carry_it():
    names = ["lo", "eth0", "enp3s0", "eth0.12", "bond0", "docker0", "veth3f"]
    line = LAST_LOOPBACK.replace("lo 0 0 0 0", f"{{}} 9 {2**20} 9 {3 * 2**20}")
    system, _ = parse(TEXT.replace(LAST_LOOPBACK, "".join(map(line.format, names))))
    assert (system[-1]["net_in_mb_s"], system[-1]["net_out_mb_s"]) == (2, 6)


@pytest.mark.parametrize(
    ("name", "stored"),
    [("ray::Slot run", "ray::Slot run"), ("a) R 1 (b", "a) R 1 (b"), ("", ""), ("=1+1", "'=1+1")],
)
def test_process_may_have_any_name(name, stored):
    _, processes = parse(TEXT.replace("(yes)", f"({name})"))
    *_, last = (row for row in processes if row["pid"] == 3)
    assert (last["name"], last["cpu_seconds"]) == (stored, 0.98)
