"""The page of a sweep with a range, repeats, failures and NaN, against its results.csv."""

import itertools
import math
import random
import re
from collections import defaultdict
from dataclasses import replace

import pytest

from mltasks.plan import Trial
from mltasks.results.writing import write_results
from rayrig.report import RunComparison, write_comparison, write_report
from tests.browser import opened, plotted
from tests.rayrig.report.records import attempt, record
from tests.sheets import write
from tests.sweeping import read_results

pytestmark = pytest.mark.browser

FAULTS = {
    ("lion", 0.01): [0.01, math.nan, math.nan],  # The best trial of all.
    ("adam", 0.1): [None, 0.9, 0.8],
    ("sgd", 1): [1.7e94, 3, 4],
    ("lion", 1): [None, None, math.nan],
}


def sweep_in(folder, offset=0):
    rng, trials, attempts = random.Random(0), [], []
    for opt, lr, seed in itertools.product(("adam", "sgd", "lion"), (0.01, 0.1, 1), range(3)):
        n = len(trials)
        loss = FAULTS.get((opt, lr), [offset + 0.2 + lr / 2 + rng.random() / 9] * 3)[seed]
        trials.append(Trial(f"t{n}", 2, {"lr": lr, "opt": opt}, seed))
        ending = {"ending": "failed", "error": "no"} if loss is None else {"loss": loss}
        attempts.append(attempt(n, "a", 0, n, n + 1, cpu=n / 10, **ending))
        last = "" if loss is None else f"3,{loss}\n"
        write(folder / f"trials/t{n}/curve.csv", f"epoch,loss\n1,5\n2,{4 + seed / 10}\n{last}")
    run = record(attempts, goal="loss")
    source = replace(run.plan.source, path=str(write(folder / "input/g.csv", "lr,opt\n1,adam\n")))
    return replace(run, plan=replace(run.plan, trials=trials, source=source))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    run = sweep_in(folder := tmp_path_factory.mktemp("run"))
    write_results(folder, run)
    write_report(folder, run)
    return folder


@pytest.fixture(scope="module")
def results(folder):
    """The rows of results.csv by their combination's label, in the order of its ranking."""
    groups = defaultdict(list)
    ranked = (row for row in read_results(folder) if row["ranking"])
    unranked = (row for row in read_results(folder) if not row["ranking"])
    in_order = sorted(ranked, key=lambda row: (int(row["ranking"]), float(row["loss"])))
    for row in (*in_order, *unranked):
        groups[f"lr {row['lr']}, {row['opt']}"].append(row)
    return groups


@pytest.fixture(scope="module")
def page(browser, folder):
    with opened(browser, folder / "report.html") as page:
        yield page


def lines(page, selector):
    header = page.locator("#leaderboard th").all_inner_texts()
    rows = page.eval_on_selector_all(
        f"#leaderboard {selector}", "rows => rows.map(r => [...r.cells].map(c => c.textContent))"
    )
    return [dict(zip(header, row, strict=True)) for row in rows]


def near(text):
    """To the four digits that the page shows."""
    return pytest.approx(float(text), rel=6e-4, nan_ok=True) if text else None


def number(text):
    return None if text == "-" else float(text.removesuffix(" s").replace(",", ""))


def test_the_leaderboard_agrees_with_results_csv(page, results):
    shown = lines(page, "[data-combination]")
    assert [line["combination"] for line in shown] == list(results)
    for line, rows in zip(shown, results.values(), strict=True):
        first = rows[0]
        assert line["rank"] == (first["ranking"] or "-")
        assert number(line["loss"]) == near(first["loss_mean"])
        assert number(line["std"]) == near(first["loss_std"])
        assert line["seeds"] == (first["incomplete"] or first["seeds"] or "0 of 3")
        cpu_seconds = sum(float(row["cpu_seconds"]) for row in rows)
        assert number(line["CPU time"]) == pytest.approx(cpu_seconds, abs=0.051)
        faults = {
            "failed": sum(row["status"] == "failed" for row in rows),
            "NaN": sum(row["loss"] == "nan" for row in rows),
        }
        assert line["status"] == (", ".join(f"{n} {k}" for k, n in faults.items() if n) or "done")


def test_a_combination_opens_into_its_trials(page, results):
    for label in ("lr 0.01, adam", "lr 0.01, lion", "lr 1, lion"):
        rows = results[label]
        button = page.get_by_role("button", name=label, exact=True, expanded=False)
        button.press("Enter")
        shown = [(e["combination"], number(e["loss"]), e["rank"]) for e in lines(page, ".repeat")]
        assert shown == [(f"seed {row['seed']}", near(row["loss"]), "") for row in rows]
        page.keyboard.press("Enter")
    assert lines(page, ".repeat") == []


def test_the_winner_and_the_bars_agree_with_results_csv(page, results):
    labels, firsts = list(results)[:6], [rows[0] for rows in results.values()][:6]
    text = " ".join(page.inner_text("#result").split())
    mean, deviation = re.search(rf"Best: {labels[0]} (\S+) ± (\S+) loss", text).groups()
    assert float(mean) == near(firsts[0]["loss_mean"])
    assert float(deviation) == pytest.approx(float(firsts[0]["loss_std"]), rel=0.05)
    assert f'over "{labels[1]}" is within the noise between seeds' in text
    assert "without a result: 3 failed, 3 NaN." in text
    assert "1 combination got no number at all" in text

    (bars, seeds), layout = plotted(page, "#leaders")
    assert [note["text"] for note in layout["annotations"] if note["x"] == 0] == labels
    assert bars["x"][:5] == [near(row["loss_mean"]) for row in firsts[:5]]
    assert bars["error_x"]["array"][:5] == [near(row["loss_std"]) for row in firsts[:5]]
    assert seeds["x"][:15] == [near(row["loss"]) for label in labels[:5] for row in results[label]]
    assert layout["annotations"][-1]["text"] == "5.667e93 ± 9.8e93, off the scale"
    assert layout["xaxis"]["range"][1] < 1


def test_curves_end_at_the_means_of_results_csv_within_a_band_over_the_seeds(page, results):
    traces, layout = plotted(page, "#curves")
    means = sorted((each for each in traces if "meta" in each), key=lambda each: each["legendrank"])
    ends, expected = (
        [each["y"][-1] for each in means],
        [r[0]["loss_mean"] for r in results.values()],
    )
    assert ends.pop(5) > layout["yaxis"]["range"][1] < float(expected.pop(5))
    assert ends == list(map(near, expected))
    assert [mean["name"] for mean in means[6:8]] == [
        "lr 0.01, lion (2 NaN)",
        "lr 0.1, adam (1 failed)",
    ]
    low, _, high = (near(row["loss"]) for row in next(iter(results.values())))
    assert (traces[0]["x"], traces[0]["y"]) == ([1, 2, 3, 3, 2, 1], [5, 4.2, high, low, 4, 5])
    marked = {each["name"]: set(each["customdata"]) for each in traces[-2:]}
    rows = [row for each in results.values() for row in each]
    assert marked == {
        "Off the scale": {row["trial"] for row in rows if row["loss"] == "1.7e+94"},
        "Then NaN, or failed": {row["trial"] for row in rows if not row["ranking"]},
    }
    assert layout["yaxis"]["range"][1] < 10


def test_the_filter_picks_trials_and_leaves_a_combinations_figures_whole(page, results):
    page.fill("#leaderboard input", "status=failed opt=adam")
    page.click("#leaderboard [data-combination]")
    (line,), (trial,) = lines(page, "[data-combination]"), lines(page, ".repeat")
    assert (line["loss"], trial["combination"], trial["status"]) == ("0.8500", "seed 0", "failed")
    assert "also counts 2 not shown" in page.inner_text("#leaderboard")
    page.click("#leaderboard [data-combination]")
    page.fill("#leaderboard input", "")


def test_a_comparisons_table_and_charts_name_one_winner(browser, tmp_path):
    """The worse sweep has the best trial, and the best mean of an incomplete combination."""
    better, worse = sweep_in(tmp_path), sweep_in(tmp_path, offset=0.3)
    better = replace(better, attempts=[each for each in better.attempts if each.trial != "t18"])
    comparison = RunComparison.of({"worse": worse, "better": better})
    facts = comparison.facts()
    assert facts["Rank"] == ["2", "1"]
    write_comparison(tmp_path / "page.html", comparison)
    with opened(browser, tmp_path / "page.html") as page:
        text = page.inner_text("main")
        assert text.startswith(f"Best: better, with {facts['Best combination'][1]}")
        assert "is larger than the noise" in text
        bests = list(map(near, facts["Best loss"]))
        traces = {each["name"]: each for each in plotted(page, "#spread")[0]}
        assert traces["Best ± standard deviation"]["y"] == bests
        assert min(traces["Lacks seeds"]["y"]) == 0.01
        assert [each["y"][-1] for each in plotted(page, "#progress")[0]] == bests
