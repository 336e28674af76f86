import math
from dataclasses import replace
from xml.etree import ElementTree

import msgspec
import pytest

from mltasks.plan import Trial
from provision.cloud.leases import FILE, Lease
from rayrig.report import RunComparison, write_comparison, write_recording, write_report
from tests.browser import opened, plotted
from tests.rayrig.report.records import T0, attempt, busy, launch, record, trace

pytestmark = pytest.mark.browser

BASELINES = {"repeat_last": 0.35, "markov": 0.31, "markov_online": 0.4}
LABELS = {2: "gru, lr 0.1", 3: "gru, lr 10", 4: "lstm, lr 0.01", 5: "lstm, lr 2"}
MARKUP = '</script><img src=x onerror=alert(1)><a href="//x">{{ 7*7 }}</a>%{x}<!--'


@pytest.fixture(scope="module")
def report(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    attempts = [
        attempt(2, "a", 0, 12, 60, cpu=48, val_accuracy=0.5, **BASELINES),
        attempt(3, "a", 1, 12, 30, ending="failed", error="ValueError: too wide"),
        attempt(4, "b", 0, 12, 40, ending="lost", error="b died"),
        attempt(4, "a", 1, 40, 100, cpu=114, val_accuracy=0.625, **BASELINES),
        attempt(5, "a", 0, 60, 90, cpu=30, val_accuracy=0.25, **BASELINES),
    ]
    settings = [("gru", 0.1), ("gru", 10), ("lstm", 0.01), ("lstm", 2)]
    params = {row: {"model": m, "lr": lr, "epochs": 2} for row, (m, lr) in enumerate(settings, 2)}
    for row in (2, 4):
        files = folder / "trials" / f"t{row}"
        files.mkdir(parents=True)
        (files / "curve.csv").write_text(f"epoch,val_accuracy\n1,0.1\n2,0.{row}\n")
        (files / "log.txt").write_text(f"this is row {row}")
    trace(folder, "a", 0, 100)
    trace(folder, "b", 0, 30)
    trace(folder, "b", 70, 100)
    write_report(folder, record(attempts, launch(0, 10), params=params, goal="val_accuracy"))
    with opened(browser, folder / "report.html") as page:
        yield page


@pytest.fixture
def page(report):
    yield report
    report.keyboard.press("Escape")
    report.fill("#leaderboard input", "")


def listed(page):
    ids = page.eval_on_selector_all(
        "#leaderboard [data-trial]", "all => all.map(e => e.dataset.trial)"
    )
    return [int(each[1:]) for each in ids]


def test_winner_stands_beside_the_baselines(page):
    assert "22.5 points above the best baseline, Online Markov" in page.inner_text("#result")
    (bars,), _ = plotted(page, "#leaders")
    assert bars["x"] == [0.625, 0.5, 0.25, 0.4, 0.35, 0.31]


def test_leaderboard_sorts_numbers_as_numbers_with_empty_cells_last(page):
    orders = []
    for column in ("lr", "lr", "val_accuracy", "val_accuracy", "rank"):
        page.click(f"#leaderboard th:has-text('{column}')")
        orders.append(listed(page))
    assert orders == [[4, 2, 5, 3], [3, 5, 2, 4], [5, 2, 4, 3], [4, 2, 5, 3], [4, 2, 5, 3]]


@pytest.mark.parametrize(
    ("query", "rows"), [("LSTM", [4, 5]), ("lr < 3 model=gru", [2]), ("wide", [3]), ("none", [])]
)
def test_filter_narrows_the_leaderboard_and_the_curves(page, query, rows):
    page.fill("#leaderboard input", query)
    assert listed(page) == rows
    curves, _ = plotted(page, "#curves")
    assert {curve["name"] for curve in curves} == {LABELS[row] for row in rows if row in (2, 4)}


def test_gap_is_drawn_as_a_gap_on_the_utc_clock(page):
    traces, layout = plotted(page, "#lanes")
    _, cpu_of_b = (t for t in traces if t.get("name") == "CPU" and t["x"][0])
    assert cpu_of_b["y"][:100] == [90] * 30 + [None] * 40 + [90] * 30
    gap = next(shape for shape in layout["shapes"] if shape["name"] == "no data")
    assert (gap["x0"], gap["x1"]) == ("2027-01-15T08:00:30.000", "2027-01-15T08:01:10.000")
    assert "08:01" in page.text_content("#lanes .xaxislayer-above")


def test_clicking_a_bar_shows_the_trials_parameters_curve_usage_and_log(page):
    page.locator("#lanes .bartext", has_text=f"{LABELS[4]}, retry").click(force=True, delay=100)
    shown = page.inner_text("#details:visible")
    for text in (LABELS[4], "lstm", "95% of 2 reserved", "lost after 28 s on b", "this is row 4"):
        assert text in shown
    (curve,), _ = plotted(page, "#details")
    assert curve["y"] == [0.1, 0.4]


def test_failures_are_shown_with_their_causes(page):
    failed, retried = page.locator("#failures article").all_inner_texts()
    assert all(text in failed for text in ("1 trial failed", "ValueError: too wide", LABELS[3]))
    assert all(text in retried for text in ("finished on a retry", "b died", LABELS[4]))


def test_figure_is_saved_as_svg(page):
    with page.expect_download() as download:
        page.click("#lanes .export")
    svg = ElementTree.parse(download.value.path()).getroot()
    assert download.value.suggested_filename == "grid-timeline.svg"
    assert "no data" in "".join(svg.itertext())


def test_users_text_stays_text(browser, tmp_path):
    attempts = [attempt(row, "a", row, 1, 9, **{MARKUP: row, "note": MARKUP}) for row in (0, 1)]
    attempts.append(attempt(2, "a", 0, 9, 10, ending="failed", error=MARKUP))
    params = {row: {"name": MARKUP, MARKUP: f"{row}{MARKUP}", "big": 2**60 + row} for row in (0, 1)}
    (tmp_path / "trials/t1").mkdir(parents=True)
    (tmp_path / "trials/t1/log.txt").write_text(MARKUP)
    (tmp_path / "trials/t1/curve.csv").write_text("epoch,<a href=//x>y</a>\n1,2\n")
    write_report(tmp_path, record(attempts, params=params, goal=f"{MARKUP}:max"))
    with opened(browser, tmp_path / "report.html") as page:
        page.click("#result .link")
        assert page.inner_text("#details pre") == page.inner_text("#failures pre") == MARKUP
        assert str(2**60 + 1) in page.inner_text("#details")
        assert "</script>" in page.text_content("#leaders")
        assert page.locator("main img, main a").count() == 0


@pytest.mark.parametrize(
    ("attempts", "text"),
    [([], "1 pending"), ([attempt(2, "a", 0, 5, None, ending=None)], "1 running")],
)
def test_sweep_with_no_result_and_no_traces_has_a_report(browser, tmp_path, attempts, text):
    write_report(tmp_path, record(attempts, params={2: {}}, goal=None))
    with opened(browser, tmp_path / "report.html") as page:
        assert text in page.inner_text("header")
        assert "No result to rank" in page.inner_text("#result")


@pytest.mark.parametrize(
    ("seconds", "curve", "charts"), [(1, "", 0), (1, "epoch,loss\n1,2\n", 4), (60, "", 2)]
)
def test_one_trial_has_charts_only_if_they_say_more_than_the_text(
    browser, tmp_path, seconds, curve, charts
):
    if curve:
        (tmp_path / "trials/t2").mkdir(parents=True)
        (tmp_path / "trials/t2/curve.csv").write_text(curve)
    trace(tmp_path, "a", 0, seconds)
    write_report(tmp_path, record([attempt(2, "a", 0, 0, seconds, score=7)]))
    assert (tmp_path / "report.html").stat().st_size < (2_500_000 if charts else 200_000)
    with opened(browser, tmp_path / "report.html") as page:
        page.click("#result .link")
        assert "rank 1 of 1" in page.inner_text("#details")
        assert page.locator(".js-plotly-plot").count() == charts
        assert page.is_visible("nav [href='#timeline']") == bool(charts)


def test_a_combination_that_lacks_seeds_ranks_last_and_is_marked(browser, tmp_path):
    losses = [0.17, math.nan, math.nan, 0.22, 0.23, 0.24]
    run = record([attempt(n, "a", 0, n, n + 1, loss=v) for n, v in enumerate(losses)], goal="loss")
    trials = [Trial(f"t{n}", 2, {"opt": "adam" if n > 2 else "lion"}, n % 3) for n in range(6)]
    write_report(tmp_path, replace(run, plan=replace(run.plan, trials=trials)))
    with opened(browser, tmp_path / "report.html") as page:
        assert "0.2300 ± 0.01 loss, lower is better" in page.inner_text("#result")
        notes = [note["text"] for note in plotted(page, "#leaders")[1]["annotations"]]
        assert notes == ["adam", "0.2300 ± 0.01", "lion", "0.1700", "1 of 3 seeds: 2 NaN"]
        assert page.locator("#leaderboard td:first-child").all_inner_texts() == ["1", "2"]
        assert page.locator("td.seeds").all_inner_texts() == ["3", "1 of 3"]


def test_many_nodes_are_shown_a_few_at_a_time(browser, tmp_path):
    for node in "abcdef":
        trace(tmp_path, node, 0, 20)
    write_recording(tmp_path)
    with opened(browser, tmp_path / "report.html") as page:
        assert plotted(page, "#overview")[0][0]["y"] == list("abcdef")
        page.select_option("#node-choice select", "e, f")
        assert page.locator("#lanes .annotation").all_text_contents() == ["e", "f"]


def test_a_node_without_trials_or_traces_has_its_own_lanes(browser, tmp_path):
    write_report(tmp_path, record([attempt(2, "a", 0, 0, 60)]))
    with opened(browser, tmp_path / "report.html") as page:
        assert page.locator("#lanes .subplot").count() == 2


def test_runs_are_compared_by_one_goal(browser, tmp_path):
    first = record(busy(), params={2: {"lr": 1}, 9: {"lr": 2}})
    second = record(busy(seconds=40, trials=1), goal="score:min")
    comparison = RunComparison.of({"long": first, "short": second})
    assert comparison.facts()["Best score"] == ["9", "5"]
    assert comparison.best_parameters() == {"lr": ["2", "-"]}
    write_comparison(tmp_path / "page.html", comparison)
    with opened(browser, tmp_path / "page.html") as page:
        (long, _), _ = plotted(page, "#progress")
        assert (long["x"], long["y"]) == ([50, 100, 100], [5, 9, 9])


def test_rented_machines_are_counted_over_time_and_idle_only_while_held(browser, tmp_path):
    spans = [("a", False, 0, 7200), ("b", True, 1800, 3600), ("b", True, 5400, 6300)]
    leases = [
        Lease("job", f"i-{since}", node, "c5.large", spot, T0 + since, T0 + until)
        for node, spot, since, until in spans
    ]
    (tmp_path / FILE).write_bytes(msgspec.json.encode(leases))
    attempts = [attempt(row, node, 0, *span) for row, (node, _, *span) in enumerate(spans, 2)]
    write_report(tmp_path, record(attempts, launch(slots=1)))
    with opened(browser, tmp_path / "report.html") as page:
        (line,), _ = plotted(page, "#cloud figure")
        assert (line["x"], line["y"]) == ([0, 30, 60, 90, 105, 120], [1, 2, 1, 2, 1, 0])
        text = " ".join(page.inner_text("#cloud").split())
        assert "2.750 node-hours, on up to 2 nodes" in text
        assert "would have taken 4." in text
        assert "c5.large Spot 2 0.7500" in text
        assert "Training 100%" in " ".join(page.inner_text("#efficiency").split())
