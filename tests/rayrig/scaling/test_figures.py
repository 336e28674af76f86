import shutil
from dataclasses import replace

import pandas as pd
import pytest

from rayrig.scaling.outputs import write_outputs
from rayrig.scaling.results import shared_cores
from rayrig.scaling.study import Study
from rayrig.scaling.timing import PHASES, timing_of
from tests.browser import chromium, opened, plotted
from tests.rayrig.report.records import attempt, record
from tests.rayrig.scaling.studies import started, write_study


def table_of(folder, seconds, **options):
    write_study(folder, seconds, **options)
    write_outputs(folder)
    return pd.read_csv(folder / "scaling.csv")


def test_strong_speedup_is_against_the_mean_of_the_smallest_size(tmp_path):
    table = table_of(tmp_path, {(1, "longest"): [90, 110], (4, "longest"): [25, 50]})
    assert list(table)[:5] == ["workers", "repeat", "seconds", "speedup", "efficiency"]
    assert table.iloc[2:, :5].values.tolist() == [[4, 1, 25, 4, 1], [4, 2, 50, 2, 0.5]]
    assert table["total_speedup"][2] == pytest.approx(101 / 26, rel=1e-5)


def test_noise_does_not_raise_the_speedup_of_a_size(tmp_path):
    write_study(tmp_path, {(1, "longest"): [50, 150], (4, "longest"): [25, 75]})
    sizes = write_outputs(tmp_path).sizes
    assert [size.speedup.mean for size in sizes] == pytest.approx([1, 2])
    assert [size.efficiency.mean for size in sizes] == pytest.approx([1, 0.5])


def test_weak_speedup_is_the_gain_in_throughput(tmp_path):
    table = table_of(tmp_path, {(2, "longest"): [10], (4, "longest"): [12.5]}, weak=True)
    assert table[["speedup", "efficiency"]].values.tolist() == [[1, 1], [1.6, 0.8]]


def test_without_the_smallest_size_there_is_no_speedup(tmp_path):
    table = table_of(tmp_path, {(1, "longest"): [], (2, "longest"): [10]})
    assert (table["seconds"][0], table["speedup"].isna().all()) == (10, True)
    assert "No speed-up yet" in (tmp_path / "report.html").read_text()


def test_every_moment_of_every_slot_belongs_to_one_phase():
    first = replace(attempt(2, "a", 0, 3, 7), startup_seconds=2, transfer_seconds=1)
    last = replace(attempt(3, "a", 0, 9, 11), transfer_seconds=1)
    timing = timing_of(record([first, last], started()))
    busy, unused = (lane.spans for lane in timing.lanes)
    assert busy == [
        *(("transfer", 1), ("startup", 2), ("compute", 4), ("transfer", 1)),
        *(("idle", 1), ("compute", 2), ("transfer", 1)),
    ]
    assert unused == [("transfer", 1), ("idle", 11)]
    assert sum(map(timing.per_slot, PHASES)) == timing.total_seconds == 12
    assert timing.seconds == 9


@pytest.mark.parametrize(
    "disturbed",
    [
        record([attempt(2, "a", 0, 1, 2, ending="lost"), attempt(2, "b", 0, 2, 4)], started()),
        record([attempt(2, "a", 0, 1, 2, ending="failed")], started()),
        record([attempt(2, "a", 0, 1, 2)], started(), params={3: {}}),
        record([attempt(2, "a", 0, 1, 2)], started(), started()),
    ],
    ids=["retried", "failed", "unfinished", "restarted"],
)
def test_a_disturbed_run_is_not_timed(disturbed):
    assert timing_of(disturbed) is None


def test_a_run_on_fewer_nodes_than_it_asked_for_is_not_used(tmp_path):
    write_study(tmp_path, {(1, "longest"): [10], (2, "longest"): []})
    shutil.copytree(tmp_path / "runs/work-1-longest-1", tmp_path / "runs/work-2-longest-1")
    assert [run.point.workers for run in write_outputs(tmp_path).runs] == [1]


def test_only_workers_that_share_cores_are_warned_of():
    assert "a and b share cores" in shared_cores(started(booted=5).machines)
    assert "8 slots share cores on a" in shared_cores(started(slots=8).machines)
    assert shared_cores(started(slots=4).machines) is None


def test_sizes_are_shuffled_within_each_round():
    study = Study("grid.csv", "work", (1, 2, 4), ("longest",), 2, weak=False, on_nodes=False)
    orders = {tuple(study.shuffled()) for _ in range(50)}
    assert len(orders) > 1
    for points in orders:
        assert set(points) == set(study.points)
        assert [point.repeat for point in points] == [1, 1, 1, 2, 2, 2]


@pytest.mark.browser
def test_the_page_holds_policies_against_the_ideal(tmp_path):
    seconds = {(1, "longest"): [60, 60], (2, "longest"): [30, 40]}
    write_study(tmp_path, seconds | {(1, "waves"): [60, 60], (2, "waves"): [50, 50]}, booted=5)
    write_outputs(tmp_path)
    with chromium() as browser, opened(browser, tmp_path / "report.html") as page:
        lines = {trace.get("name"): trace for trace in plotted(page, "#speedup")[0]}
        assert lines["Ideal"]["y"] == lines["Ideal"]["x"]
        assert lines["longest"]["y"] == pytest.approx([1, 60 / 35])
        assert lines["waves"]["y"] == pytest.approx([1, 1.2])
        assert lines["longest"]["error_y"]["array"] == pytest.approx([0, 0.5 / 2**0.5])
        bars = {bar["name"]: bar["x"] for bar in plotted(page, "#workers figure:last-child")[0]}
        assert bars == {"Start-up": [], "Data transfer": [1, 1], "Compute": [50, 50], "Idle": []}
        assert "a and b share cores" in page.inner_text("#findings")
        assert "with the policy longest" in page.inner_text("#result")


@pytest.mark.browser
def test_the_links_to_the_runs_are_not_cut_off_the_page(tmp_path):
    seconds = {(size, order): [60, 70, 80] for size in (1, 2) for order in ("longest", "waves")}
    write_study(tmp_path, seconds)
    write_outputs(tmp_path)
    with chromium() as browser, opened(browser, tmp_path / "report.html") as page:
        assert page.locator("#sizes .scroll").evaluate("it => it.scrollWidth <= it.clientWidth")
