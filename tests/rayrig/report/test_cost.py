import csv
from dataclasses import replace

import pytest

from mltasks.record import EnergyReading, Warmup
from mltasks.results.writing import write_results
from rayrig.cli.views.cost import resource_lines
from rayrig.report import RunComparison, write_report
from tests.browser import chromium, opened
from tests.rayrig.report.records import attempt, launch, record, trace

HOUR = 3600
PARAMS = {2: {"model": "<b>gru"}, 3: {"model": "lstm"}}


def sweep(*, energy=(), locked=False, warmup=True):
    """On two nodes of 4 cores for 5 hours. Each attempt holds 2 cores."""
    first = replace(
        attempt(2, "a", 0, HOUR, 4 * HOUR, cpu=2 * HOUR, score=1),
        warmup=Warmup(HOUR / 2, seconds=HOUR, cpu_seconds=HOUR) if warmup else None,
        energy=energy,
    )
    attempts = [first, attempt(3, "b", 0, HOUR, 5 * HOUR, ending="lost", error="b died")]
    start = launch()
    machines = [
        replace(each, locked_counters=locked and each.name == "b") for each in start.machines
    ]
    return record(attempts, replace(start, machines=machines), params=PARAMS)


def rows(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def test_the_tables_have_each_combination_the_sweep_and_the_warmup(tmp_path):
    write_results(tmp_path, sweep(energy=[EnergyReading("cpu", "", 0, 90 * HOUR, False)]))
    names = "combination cpu_hours node_hours warmup_cpu_hours without_cpu_time cpu_energy_wh"
    assert [
        [row[name] for name in names.split()] for row in rows(tmp_path / "compute_cost.csv")
    ] == [
        ["model <b>gru", "2.0", "1.0", "1.5", "0", ""],
        ["model lstm", "0.0", "2.0", "0.0", "1", ""],
        ["(whole sweep)", "2.0", "3.0", "1.5", "1", "90.0"],
    ]
    first, lost = rows(tmp_path / "results.csv")
    names = ("seconds", "warmup_seconds", "cpu_seconds", "warmup_cpu_seconds")
    assert [float(first[name]) / HOUR for name in names] == [3, 1, 2, 1]
    assert lost["warmup_seconds"] == ""


@pytest.mark.browser
def test_the_report_shows_the_hours_and_only_measured_energy(tmp_path):
    write_report(tmp_path, sweep(energy=[EnergyReading("cpu", "", 0, 90 * HOUR, True)]))
    with chromium() as browser, opened(browser, tmp_path / "report.html") as page:
        cells = [row.split("\t") for row in page.locator("#cost tr").all_inner_texts()]
        text = page.inner_text("#cost")
        page.locator("#result [data-trial='t2']").first.click()
        assert "1 h 0 min, not counted in the CPU time" in page.inner_text("#details")
    assert "at least 3.500 CPU-hours and 3.500 node-hours." in text
    assert cells[:5] == [
        ["The whole sweep", "CPU-hours used", "Node-hours"],
        ["Training", "≥ 2.000", "3.000"],
        ["Warm-up", "1.500", "0.500"],
        ["Together", "≥ 3.500", "3.500"],
        ["Whole nodes, with set-up and idle time", "-", "10.000"],
    ]
    assert cells[6:] == [
        ["model lstm", "1", "≥ 0.000", "2.000", "0.000", "-"],
        ["model <b>gru", "1", "2.000", "1.000", "1.500", "90 Wh"],
    ]
    assert "drew ≥ 90 Wh while trials ran, not counting 1 attempt without a reading." in text


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({}, "Energy was not measured: no RAPL or GPU counter gave a reading."),
        ({"locked": True}, "On b, only root may read the processors' counters."),
        ({"warmup": False}, "An earlier release ran 1 attempt, and counted compiling as training."),
    ],
)
def test_the_report_says_what_was_not_measured(tmp_path, options, said):
    write_report(tmp_path, sweep(**options))
    assert said in (tmp_path / "report.html").read_text()


def test_the_terminal_has_the_cost_the_energy_and_the_source_of_the_traces(tmp_path):
    trace(tmp_path, "a", 0, 1)
    measured = sweep(energy=[EnergyReading("cpu", "", 0, 90 * HOUR, True)])
    assert list(resource_lines(tmp_path, measured)) == [
        "Cost:    at least 2 h 0 min of CPU time; warm-up took another 1 h 30 min of CPU time",
        "Energy:  at least 90 Wh in processors",
        "Traces:  from Netdata",
    ]
    assert list(resource_lines(tmp_path / "new", record([], params=PARAMS))) == []


def test_the_terminal_gives_no_figure_for_a_warmup_that_was_not_measured(tmp_path):
    assert list(resource_lines(tmp_path, sweep(warmup=False))) == [
        "Cost:    at least 2 h 0 min of CPU time"
    ]


def test_a_comparison_has_the_cpu_time_of_the_cost_section():
    facts = RunComparison.of({"new": sweep(), "old": sweep(warmup=False)}).facts()
    assert facts["CPU time"] == ["≥ 2 h 0 min", "≥ 2 h 0 min"]
    assert facts["Warm-up's CPU time"] == ["1 h 30 min", "-"]


def test_hours_that_leave_out_an_abandoned_attempt_are_a_lower_bound(tmp_path):
    first, lost = (whole := sweep()).attempts
    write_report(tmp_path, replace(whole, attempts=[first, replace(lost, is_abandoned=True)]))
    page = (tmp_path / "report.html").read_text()
    assert "<td>≥ 1.000</td>" in page
    assert "So is all the time of 1 attempt whose end no scheduler saw." in page
