"""Every output has the same order and the same best."""

import json
import math
import re
from dataclasses import replace
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import load_workbook

import rayrig
from mltasks.antenna.model_lookup import find_model
from mltasks.engine.entries import JobState
from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job, Rules
from mltasks.engine.journal import Journal, read_record
from mltasks.engine.steps.state import step_states
from mltasks.goal import Goal
from mltasks.plan import Plan, Source, Step, Trainer, Trial
from mltasks.record import Attempt
from mltasks.results.writing import write_results
from rayrig.report import RunComparison
from rayrig.report.run_view import RunView
from rayrig.report.winner import find_winner
from rayrig.sweeps.tally import Tally
from tests import command_line
from tests.sheets import plan_of, write
from tests.sweeping import read_results

LION = '"lion" (0.17 from 1 of 3 seeds; 2 NaN)'


def lucky_seed(trial):
    if trial.params["opt"] == "lion":  # Diverges on two seeds of three.
        return {"loss": math.nan if trial.seed else 0.17, "aim": 2}
    return {"loss": 0.22 + 0.01 * trial.seed, "aim": 1}


def lucky_plan(tmp_path):
    trainer = f"{write(tmp_path / 'code/train.py', 'def train(params): ...')}:train"
    return plan_of(write(tmp_path / "code/g.csv", "opt,repeats\nlion | adam,3\n"), trainer=trainer)


def as_flow(plan, metric):
    step = Step("tune", "key", plan.trainer, grid=plan.source, metric=metric, labels=plan.labels)
    return replace(plan, trials=[replace(t, step="tune") for t in plan.trials], steps=[step])


def finished(folder, plan, goal=None):
    folder.mkdir()
    with Journal(SweepFolder(folder), create=True) as journal:
        journal.write(Job("job", 0, plan, Rules(goal)), JobState(ending="complete"))
        for at, trial in enumerate(plan.trials, 1):
            journal.write(
                Attempt(trial.id, 1, "n", 0, 1, at, at + 1, "done", None, lucky_seed(trial))
            )
            write(folder / "trials" / trial.id / "model.keras", trial.id)
    return folder


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def test_a_lucky_seed_wins_in_no_output_and_is_marked(tmp_path):
    plan = lucky_plan(tmp_path)
    out, adam = finished(tmp_path / "run", plan), plan.trials[3].id
    shown = command_line.rayrig("report", out)
    assert "loss 0.23 ± 0.01 (lower is better) with adam in row 2, the mean of 3" in shown.stdout
    assert '"lion" has a better mean, but ranks lower' in shown.stdout
    assert LION in shown.stderr
    assert "assumed" not in shown.stderr
    document = command_line.rayrig_json("report", out)
    assert [document["best"][key] for key in ("trial", "value", "direction")] == [adam, 0.23, "min"]
    assert (document["best"]["label"], document["lead"]["verdict"]) == ("adam", "behind")
    assert [(each["seeds"], each["planned_seeds"]) for each in document["incomplete"]] == [(1, 3)]

    table = [(row["opt"], row["ranking"], row["incomplete"]) for row in read_results(out)]
    assert table == [
        ("lion", "2", "1 of 3"),
        *[("lion", "", "1 of 3")] * 2,
        *[("adam", "1", "")] * 3,
    ]
    header, *rows = load_workbook(out / "results.xlsx")["rayrig leaderboard"].values
    columns = [header.index(name) for name in ("opt", "incomplete", "ranked_by")]
    leaders = [[row[column] for column in columns] for row in rows]
    assert leaders == [["adam", None, "loss:min"], ["lion", "1 of 3", "loss:min"]]
    assert find_model(out).file.read_text() == adam
    facts = RunComparison.of({"run": read_record(out)}).facts()
    assert (facts["Best loss"], facts["Direction"]) == (["0.2300"], ["lower is better"])


def test_a_flow_hands_on_the_complete_combination(tmp_path):
    plan = lucky_plan(tmp_path)
    out = finished(tmp_path / "run", as_flow(plan, None))
    shown = command_line.rayrig("report", out)
    assert "Best of tune: loss 0.23 ± 0.01 (lower is better) with adam" in shown.stdout
    assert LION in shown.stderr
    best = json.loads((out / "steps/tune/best.json").read_text())
    assert (best["params"]["opt"], best["value"], best["direction"]) == ("adam", 0.23, "min")
    assert (out / "steps/tune/model.keras").read_text() == plan.trials[3].id
    assert "0.2300 (lower is better) with adam" in (out / "report.html").read_text()
    with pytest.raises(rayrig.InputError, match="is a flow"):
        rayrig.results(out, metric="aim")


def test_an_assumed_direction_is_said_at_once_in_the_summary_and_in_the_report(tmp_path, caplog):
    plan, warning = lucky_plan(tmp_path), "so higher is assumed to be better"
    with Journal(SweepFolder(tmp_path), create=True) as journal:
        tally = Tally(Job("job", 0, plan), journal)
        for trial in plan.trials[:2]:
            journal.write(Attempt(trial.id, 1, "n", 0, 1, 0, 1, "done", None, {"aim": 1}))
            assert tally.update().best.assumed
            assert caplog.text.count(warning) == 1
    out = finished(tmp_path / "run", plan, Goal.parse("aim"))
    said = command_line.rayrig("report", out).stderr
    assert said.count(warning) == said.count("--metric aim:min or aim:max") == 1
    assert re.search(f'class="warning">[^<]*{warning}', (out / "report.html").read_text())
    assert read_results(out)[0]["ranked_by"] == "aim:max (direction assumed)"


def test_a_finished_run_is_ranked_by_another_metric_or_that_is_refused(tmp_path):
    first, second = (finished(tmp_path / name, lucky_plan(tmp_path)) for name in "ab")
    assert rayrig.results(first, metric="aim:max").ranking.tolist() == [1, 1, 1, 2, 2, 2]
    assert rayrig.results(first).ranking.tolist()[3:] == [1, 1, 1]
    with pytest.raises(rayrig.InputError, match="Choose one of: loss, aim"):
        rayrig.results(first, metric="los")
    refusal = command_line.rayrig("compare", first, second, "--metric", "los", status=2)
    assert "Choose one of: loss, aim" in refusal.stderr


def test_a_combination_that_a_search_cut_short_is_incomplete(tmp_path):
    plan = lucky_plan(tmp_path)
    job = Job("job", 0, plan, Rules(search=4))
    with Journal(SweepFolder(tmp_path), create=True) as journal:
        journal.write(job)
        for trial in (*plan.trials[3:], plan.trials[0]):
            journal.write(Attempt(trial.id, 1, "n", 0, 1, 0, 1, "done", None, lucky_seed(trial)))
        assert Tally(job, journal).update().best.trial == plan.trials[3].id
    table = rayrig.results(tmp_path)
    assert table.ranking.fillna(0).tolist() == [2, 0, 0, 1, 1, 1]
    assert table.incomplete[0] == "1 of 3"


CELLS = st.lists(st.tuples(st.integers(0, 3), st.integers(0, 2)), min_size=1, max_size=12)
ENDINGS = st.sampled_from(["done"] * 6 + ["failed", "stopped", "lost", None])
VALUES = st.sampled_from([-1, 0, 0.5, 1, 1, 2, math.nan, math.inf])


def expected_ranks(trials, latest, sign):
    """By trial, worked out apart from the product and with exact means."""
    keys, scored = {}, {}
    for x in {trial.params["x"] for trial in trials}:
        ids = {trial.id for trial in trials if trial.params["x"] == x}
        ends = [(a.trial, a.ending, a.metrics["m"]) for a in map(latest.get, ids) if a]
        values = {id_: m for id_, ending, m in ends if ending == "done" and math.isfinite(m)}
        failed = any(
            ending == "failed" or (ending in ("done", "stopped") and not math.isfinite(m))
            for _, ending, m in ends
        )
        if values:
            mean = sum(map(Fraction, values.values())) / len(values)
            keys[x] = (len(values) < len(ids), failed, sign * mean)
            scored |= dict.fromkeys(values, x)
    return {id_: 1 + sum(key < keys[x] for key in keys.values()) for id_, x in scored.items()}


@settings(max_examples=40)
@given(cells=CELLS, direction=st.sampled_from(["min", "max"]), data=st.data())
def test_all_outputs_agree_on_any_record(tmp_path_factory, cells, direction, data):
    out, goal = tmp_path_factory.mktemp("run"), Goal.parse(f"m:{direction}")
    trials = [
        Trial(f"x{x}s{seed}", row, {"name": row, "x": x, "seed": seed}, seed)
        for row, (x, seed) in enumerate(cells, 2)
    ]
    plan = Plan(Source("g.csv", None, 1), Trainer("function", ("t.py", "train")), trials)
    plan = replace(plan, labels=("name",))
    job = Job("job", 0, plan, Rules(goal))
    ids = [trial.id for trial in trials]
    order = [
        *data.draw(st.permutations(ids)),
        *data.draw(st.lists(st.sampled_from(ids), max_size=3)),
    ]
    with Journal(SweepFolder(out), create=True) as journal:
        journal.write(job)
        tally = Tally(job, journal)
        for at, id_ in enumerate(order[data.draw(st.integers(0, 1)) :], 1):
            ending, metrics = data.draw(ENDINGS), {"m": data.draw(VALUES)}
            journal.write(Attempt(id_, at, "n", 0, 1, at, at + 1, ending, None, metrics))
            write(out / "trials" / id_ / "model.keras", id_)
            tally.update()
        live, latest = tally.update().best, journal.latest()
    record = read_record(out)
    write_results(out, record)
    ranks = expected_ranks(trials, latest, 1 if direction == "min" else -1)
    run = RunView.of(record)
    assert {r["trial"]: int(r["ranking"]) for r in read_results(out) if r["ranking"]} == ranks
    assert {view.trial.id: view.rank for view in run.ranked} == ranks

    flow = step_states(replace(job, plan=as_flow(plan, str(goal))), latest)["tune"]
    _, *leaders = load_workbook(out / "results.xlsx")["rayrig leaderboard"].values
    in_order = [(ranked.rank, ranked.best.id) for ranked in flow.ranking]
    assert [(rank, id_) for rank, _, id_, *_ in leaders] == in_order
    assert [(each.rank, each.best.id) for each in run.ranking] == in_order
    assert (live is None) == (not ranks)
    if live:
        winner = find_winner(run)
        assert ranks[live.trial] == 1
        assert live.trial == flow.best().id == winner.view.trial.id
        assert live.trial == find_model(out).file.read_text()
        assert live.value == winner.value == flow.ranking[0].mean
