import math

import pandas as pd
import pytest

from monitoring.host import MonitorError
from monitoring.series import coverage, gaps, read_series
from monitoring.store import open_store
from tests.monitoring.recorded import read_table, times


def add(folder, table, ends, *, seconds=1, commit=True, **measures):
    rows = pd.DataFrame({"time": ends, "seconds": seconds, **measures})
    with open_store(folder) as store:
        store.append_rows(table, rows.to_dict("records"))
        if commit:
            store.commit()


def test_round_that_was_cut_short_is_not_counted_twice(tmp_path):
    add(tmp_path, "atop", [1, 2], cpu_percent=5)
    add(tmp_path, "atop", [3, 4], cpu_percent=5, commit=False)
    add(tmp_path, "atop", [3, 4, 5], cpu_percent=5)
    assert times(read_table(tmp_path, "atop")) == [1, 2, 3, 4, 5]


def test_deleted_table_starts_again_with_its_header(tmp_path):
    add(tmp_path, "atop", [1], cpu_percent=5)
    (tmp_path / "atop.csv").unlink()
    add(tmp_path, "atop", [2], cpu_percent=5)
    assert times(read_table(tmp_path, "atop")) == [2]


@pytest.mark.parametrize("name", ["atop.csv", "atop.parquet"])
def test_table_that_a_spreadsheet_saved_over_is_named(tmp_path, name):
    (tmp_path / name).write_text("time;seconds\n25/12/2026 05:00;2,5\n")
    with pytest.raises(MonitorError, match=f"{name} is damaged, or was edited"):
        read_table(tmp_path, "atop")


def test_row_without_a_time_is_refused(tmp_path):
    add(tmp_path, "atop", [1, 2], cpu_percent=5)
    path = tmp_path / "atop.csv"
    path.write_text(path.read_text().replace("1970-01-01T00:00:02Z", ""))
    with pytest.raises(MonitorError, match="is damaged, or was edited"):
        read_series(tmp_path, [(0, 2)])


def test_atop_fills_in_for_netdata_and_silence_is_not_zero(tmp_path):
    add(tmp_path, "netdata", [101, 102, 121], cpu_percent=10)
    add(tmp_path, "atop", [102, 104], seconds=2, cpu_percent=70)
    series = read_series(tmp_path, [(100, 130)])
    cpu = pd.Series(series["cpu_percent"], series["time"])
    assert cpu.dropna().to_dict() == {100: 10, 101: 10, 102: 70, 103: 70, 120: 10}
    assert math.isnan(series["gpu_percent"][0])
    assert gaps(series, (100, 130)) == [(104, 120), (121, 130)]


def test_late_samples_make_no_gap(tmp_path):
    add(tmp_path, "atop", [110, 121, 131], seconds=[10, 10.4, 10], cpu_percent=70)
    assert read_series(tmp_path, [(100, 131)])["cpu_percent"].tolist() == [70] * 31


def test_logs_of_different_days_are_separate_stretches(tmp_path):
    add(tmp_path / "a", "atop", [600, 1200, 90_600], seconds=600, cpu_percent=1)
    add(tmp_path / "b", "netdata", [1500], cpu_percent=1)
    assert coverage([tmp_path / name for name in "abc"]) == [(0, 1500), (90_000, 90_600)]
