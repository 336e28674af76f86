import math
from dataclasses import replace

import pytest

from mltasks.engine.folder import SweepFolder
from mltasks.plan import Trial
from monitoring.series import readable_parts
from rayrig.report.efficiency import efficiency
from rayrig.report.run_files import RunFiles
from rayrig.report.run_view import RunView
from rayrig.report.trial_files import read_curve, read_log_tail
from rayrig.report.winner import find_winner
from tests.rayrig.report.records import T0, attempt, launch, record, trace


def scored(scores, params=None, **options):
    attempts = [attempt(row, "a", 0, row, row + 1, score=s) for row, s in enumerate(scores)]
    return record(attempts, params=params and dict(enumerate(params)), **options)


def test_only_finite_numbers_are_ranked_and_in_the_goals_direction():
    run = RunView.of(scored([math.nan, 3, "high", 0, math.inf, -1.5], goal="score:min"))
    assert [run.result(view) for view in run.ranked] == [-1.5, 0, 3]


@pytest.mark.parametrize(("goal", "sign"), [("score:max", 1), ("score:min", -1)])
def test_the_winner_has_the_best_mean_and_not_the_luckiest_seed(goal, sign):
    run = scored([sign * score for score in (9, 1, 6, 8)], goal=goal)
    trials = [Trial(f"t{n}", n // 2, {"x": n // 2}, seed=n % 2) for n in range(4)]
    winner = find_winner(RunView.of(replace(run, plan=replace(run.plan, trials=trials))))
    assert (winner.view.trial.id, winner.value, winner.among) == ("t3", sign * 7, 2)
    assert [bar.value for bar in winner.bars] == [sign * 7, sign * 5]


def test_rows_that_ask_for_the_same_work_are_one_entry():
    once = scored([1])
    twice = replace(once, plan=replace(once.plan, trials=[Trial("t0", 4, {}), Trial("t0", 9, {})]))
    assert [view.rows for view in RunView.of(twice).trials] == [[4, 9]]


def test_slots_time_is_split_into_phases_that_add_up():
    attempts = [
        attempt(1, "a", 0, 15, 100, cpu=85),
        attempt(2, "a", 1, 15, 35, ending="failed", cpu=20),
        attempt(3, "b", 0, 20, 50, ending="lost"),
    ]
    row = efficiency(RunView.of(record(attempts, launch(0, 10))))
    assert row.phases == {"setup": 40, "startup": 30, "training": 85, "wasted": 50, "idle": 195}
    assert row.cpu_efficiency == 0.5


def test_night_between_two_launches_is_not_idle_time():
    attempts = [attempt(1, "a", 0, 0, 10), attempt(2, "a", 0, 50_000, 50_020)]
    launches = [launch(at, at, "a", 1) for at in (0, 30_000, 50_000)]
    run = RunView.of(record(attempts, *launches))
    assert (run.seconds, efficiency(run).phases["idle"]) == (30, 0)


def test_node_that_joined_later_is_in_the_report():
    run = RunView.of(record([attempt(1, "late", 2, 5, 10)]))
    assert {machine.name: machine.slots for machine in run.machines}["late"] == 3


def test_nodes_are_in_the_order_of_their_numbers():
    run = RunView.of(record([attempt(1, "n2", 0, 5, 10)], launch(nodes=["n10", "n2", "head"])))
    assert [machine.name for machine in run.machines] == ["head", "n2", "n10"]


def test_thinning_keeps_a_spike_of_one_second(tmp_path):
    memory = [1024] * 50_000
    memory[31_337] = 8192
    trace(tmp_path, "a", 0, 50_000, memory_used_mb=memory, cpu_percent=[m / 81.92 for m in memory])
    (lines,) = (
        RunFiles(tmp_path).nodes(RunView.of(record([attempt(1, "a", 0, 0, 50_000)])))[0].lines
    )
    assert len(lines.values["memory"]) <= 4000
    assert lines.values["memory"].index(100) == 31_337 // lines.step
    assert max(lines.values["cpuPeak"]) == 100 > max(lines.values["cpu"])


def test_node_that_never_came_back_has_a_gap_to_the_end_but_set_up_has_none(tmp_path):
    trace(tmp_path, "a", 30, 60)
    run = RunView.of(record([attempt(1, "b", 0, 30, 100)], launch(0, 30)))
    assert RunFiles(tmp_path).nodes(run)[0].gaps == [(T0 + 60, T0 + 100)]


def test_node_that_died_before_the_first_fetch_is_all_gap_unless_none_has_traces(tmp_path):
    run = RunView.of(record([attempt(1, "a", 0, 0, 100)]))
    assert [node.gaps for node in RunFiles(tmp_path).nodes(run)] == [[], []]
    trace(tmp_path, "a", 0, 100)
    assert [node.gaps for node in RunFiles(tmp_path).nodes(run)] == [[], [(T0, T0 + 100)]]


def test_a_wait_in_the_queue_is_not_counted():
    run = RunView.of(record([attempt(1, "a", 0, 502, 600)], replace(launch(0, 10), turn=T0 + 500)))
    assert (run.seconds, efficiency(run).phases["startup"]) == (100, 4 * 2)


def test_a_trial_that_was_cancelled_before_its_start_is_on_no_node():
    run = RunView.of(
        record([attempt(1, "a", 0, 0, 9), attempt(2, "", 0, 20, 20, ending="stopped")])
    )
    assert ([machine.name for machine in run.machines], run.seconds) == (["a", "b"], 9)


def test_long_curve_keeps_its_ends_and_its_best_epoch(tmp_path):
    rows = [f"{epoch},{0.9 if epoch == 333 else 0.1},adam" for epoch in range(1, 1001)]
    (tmp_path / "curve.csv").write_text("\n".join(["epoch,score,note", *rows, "1001"]))
    curve = read_curve(tmp_path / "curve.csv", 40, "score")
    assert set(curve) == {"epoch", "score"}
    assert len(curve["epoch"]) <= 20
    assert {1, 333, 1001} <= set(curve["epoch"])


def test_log_is_shown_as_a_terminal_would_leave_it(tmp_path):
    (tmp_path / "trials/t2").mkdir(parents=True)
    (tmp_path / "trials/t2/log.txt").write_bytes(
        b"old\n" * 99 + b"1/2\r2/2\n\x1b[31mbad\x1b[0m \xff\n"
    )
    assert (
        read_log_tail(SweepFolder(tmp_path), attempt(2, "a", 0, 0, 1), 27)
        == "...old\n2/2\nbad \ufffd\n"
    )


@pytest.mark.parametrize(("start", "end"), [(-T0, 50), (10, T0)])
def test_a_wrong_clock_costs_no_memory_for_each_second_that_it_is_off(tmp_path, start, end):
    trace(tmp_path, "a", 0, 100)
    run = RunView.of(record([attempt(2, "a", 0, 0, 100), attempt(3, "b", 0, start, end)]))
    period = (run.periods[0].requested, run.periods[0].ended)
    assert list(readable_parts(tmp_path / "traces/a", [period])) == [(T0, T0 + 100)]

    traced, untraced = RunFiles(tmp_path).nodes(run)

    assert [(lines.start, len(lines.values["cpu"])) for lines in traced.lines] == [(T0, 100)]
    assert (untraced.lines, untraced.gaps) == ([], [period])
