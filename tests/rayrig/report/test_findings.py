"""Each case is the healthy sweep with one thing wrong, and must give that finding alone."""

import pytest

from rayrig.report.findings import find
from rayrig.report.run_files import RunFiles
from rayrig.report.run_view import RunView
from tests.rayrig.report.records import attempt, busy, record, trace


@pytest.fixture
def findings(tmp_path):
    def of(attempts, *, a=None, b=None, b_until=100, goal="score"):
        trace(tmp_path, "a", 0, 100, **a or {})
        trace(tmp_path, "b", 0, b_until, **b or {})
        run = RunView.of(record(attempts, goal=goal))
        return [
            f"{f.title}. {f.evidence} {f.advice}" for f in find(run, RunFiles(tmp_path).nodes(run))
        ]

    return of


def test_healthy_sweep_has_no_findings(findings):
    assert findings(busy(cpu=90)) == []


def test_swapping(findings):
    (finding,) = findings(busy(), b={"swap_out_mb_s": 20.48})
    assert finding.startswith("b ran short of memory. 2.0 GB went out to swap")


def test_more_threads_than_cores(findings):
    (finding,) = findings(busy(), a={"load": 14})
    assert finding.startswith("Too many threads on a. With every slot busy, up to 3.5 threads")


def test_other_work_is_not_blamed_on_the_trials_threads(findings):
    (finding,) = findings(busy(cpu=25), a={"load": 14, "cpu_percent": 100}, b={"cpu_percent": 70})
    assert finding.startswith(
        "Other work competed for the CPU of a. The CPU was full, and up to 75%"
    )


def test_trials_that_spill_out_of_their_slots(findings):
    (finding,) = findings(busy(cpu=150))
    assert "Trials used 150% of the CPU time they reserved" in finding


def test_room_for_more_slots(findings):
    (finding,) = findings(busy(), a={"cpu_percent": 20}, b={"cpu_percent": 28})
    assert finding.endswith("Try --slots 6.")


def test_no_room_for_more_slots_without_the_memory(findings):
    assert (
        findings(busy(), a={"cpu_percent": 20}, b={"cpu_percent": 20, "memory_used_mb": 6e3}) == []
    )


def test_idle_node(findings):
    (finding,) = findings([*busy(nodes="a"), attempt(20, "b", 0, 0, 20)])
    assert finding.startswith("b stood mostly idle. The slots there had no trial for 90%")


def test_straggler(findings):
    (finding,) = findings([*busy(seconds=60), attempt(20, "b", 0, 60, 100)])
    assert finding.startswith("Row 20 held up the end. It ran alone on b for the last 40 s")


def test_slow_node(findings):
    slow = [attempt(100 + n, "b", n % 2, n // 2 * 20, n // 2 * 20 + 20) for n in range(10)]
    (finding,) = findings([*busy(trials=20, nodes="a"), *slow])
    assert finding.startswith("Trials took longer on b. Their median was 20 s or more, against 5.0")


def test_dead_node_is_not_called_idle(findings):
    attempts = [attempt(2, "b", 0, 0, 20, ending="lost"), *busy(nodes="a")]
    (finding,) = findings(attempts, b_until=10)
    assert finding.startswith("b went silent. No monitor has a sample for 1 min 30 s")
    assert "1 trial lost there, 1 finished on a retry" in finding


def test_winner_that_loses_to_a_baseline(findings):
    (finding,) = findings(busy(val_accuracy=0.3, markov=0.2, repeat_last=0.35), goal="val_accuracy")
    assert "Repeat last scores 0.3500 on the same windows, against 0.3000" in finding
