"""The charts of parameters and trade-offs, and that the page's scripts agree with Python."""

import math
import random
from dataclasses import astuple, replace
from importlib.resources import files

import pytest

from mltasks.goal import Goal
from mltasks.results.trade_off import front_in
from rayrig.report import write_report
from rayrig.report.importance import importances
from rayrig.report.run_view import RunView
from rayrig.report.scales import bar_scale, curve_scale, scale_of
from tests.browser import opened, plotted
from tests.rayrig.report.searches import diverging, random_search, swept
from tests.rayrig.report.test_scales import DOTS
from tests.rayrig.test_formatting import FIGURES, SETTINGS

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def call(browser):
    """Calls one of the scripts' functions with each list of arguments."""
    names = ("text", "scales", "importance")
    source = "".join((files("rayrig.report") / f"static/{name}.js").read_text() for name in names)
    with browser.new_page() as page:
        page.set_content('<p id="data">{}</p>')
        yield lambda name, calls: page.evaluate(
            f"(calls) => {{ {source}; return calls.map((each) => {name}(...each)); }}", calls
        )


def seen(page, figure):
    """As `plotted`, once its section has come into sight and is up to date."""
    section = figure.split()[0]
    page.locator(section).scroll_into_view_if_needed()
    page.locator(f"section[aria-busy]:is({section}, :has({section}))").wait_for(state="detached")
    return plotted(page, figure)


def named(traces, name):
    return next(trace for trace in traces if trace.get("name") == name)


def test_the_page_writes_numbers_as_the_terminal_does(call):
    for name, cases in (("figure", FIGURES), ("setting", SETTINGS)):
        assert call(name, [[value] for value, _ in cases]) == [text for _, text in cases]


def test_the_page_chooses_the_scales_of_the_exported_figures(call):
    draw = random.Random(0)

    def values():
        power, sign = draw.choice([0.1, 1, 5, 40]), draw.choice([1, 1, -1])
        return [sign * 10 ** draw.gauss(0, power) for _ in range(draw.randrange(12))]

    dots = [[values(), way] for way in ("min", "max") for _ in range(60)]
    curves = [[[values() for _ in range(4)], way] for _, way in dots[::3]]
    for name, function, calls in (
        ("scaleOf", scale_of, [*dots, *([*case[:2]] for case in DOTS.values())]),
        ("barScale", bar_scale, dots),
        ("curveScale", curve_scale, curves),
    ):
        drawn = [(float(s["low"]), float(s["high"]), s["isLog"]) for s in call(name, calls)]
        assert drawn == [astuple(function(*each)) for each in calls], name


@pytest.mark.parametrize("count", [3, 5, 8, 25, 150])
def test_the_page_finds_the_importances_of_the_exported_figures(call, count):
    outcomes = random_search(count)
    for params, metrics in outcomes[::3]:
        params["dropout"], metrics["loss"] = None, 2
    columns = [
        {"name": name, "values": [params[name] for params, _ in outcomes]}
        for name in outcomes[0][0]
    ]
    (drawn,) = call("importancesOf", [[columns, [metrics["loss"] for _, metrics in outcomes]]])
    assert {each["name"]: (each["share"], each["isClear"]) for each in drawn} == {
        each.parameter: (pytest.approx(each.share), each.is_clear)
        for each in importances(RunView.of(swept(outcomes)))
    }


def test_diverged_trials_are_marked_and_flatten_no_chart(browser, tmp_path):
    write_report(tmp_path, swept(diverging()))
    with opened(browser, tmp_path / "report.html") as page:
        traces, layout = seen(page, "#effects .multiples figure:first-child")
        assert page.inner_text("#effects .verdict").startswith("lr is decisive")
        assert "2 combinations, with loss up to 2.391e96" in page.inner_text("#effects .marks")
        assert layout["yaxis"]["range"][1] < 11
        assert [named(traces, "Off the scale")[key] for key in ("x", "text")] == [[4], ["2"]]
        (cells, _, texts), _ = seen(page, "#heat-map figure")
        assert cells["z"][0] == [
            0,
            pytest.approx(0.3, abs=0.01),
            pytest.approx(0.98, abs=0.01),
            1,
            None,
        ]
        assert "1.33e39<br>▲" in texts["text"]
        assert page.is_hidden("#parallel")


@pytest.fixture(scope="module")
def search(browser, tmp_path_factory):
    outcomes = random_search(60)
    for number, (params, metrics) in enumerate(outcomes):
        del params["tag"], params["group"]
        params["<b>width</b>"] = width = 2 ** (number % 3)
        metrics |= {"size": width * 10 / metrics["loss"], "seconds": 1 + number % 7}
    outcomes[0][1]["loss"] = math.nan
    outcomes[2][1].update(loss=1.7e94, size=0, seconds=0.1)
    outcomes[1] = (outcomes[1][0], {"ending": "failed", "error": "out of memory"})
    record = replace(swept(outcomes), second_goal=Goal("size", "min", stated=True))
    write_report(folder := tmp_path_factory.mktemp("search"), record)
    with opened(browser, folder / "report.html") as page:
        yield page, record


def test_a_log_range_gets_a_log_axis_and_every_combination_a_line(search):
    page, _ = search
    traces, layout = seen(page, "#effects .multiples figure:first-child")
    assert (layout["xaxis"]["title"]["text"], layout["xaxis"]["type"]) == ("lr", "log")
    assert len(named(traces, "NaN or failed")["x"]) == 2
    traces, layout = seen(page, "#parallel figure")
    assert layout["xaxis"]["ticktext"][:3] == ["loss", "lr", "optimizer"]
    assert sum(trace["x"].count(None) for trace in traces) == 60
    assert "<b>width</b>" in page.text_content("#parallel figure")
    assert not page.locator("#effects canvas").count()


def test_the_front_is_that_of_the_results_for_any_second_metric(search):
    page, record = search
    for second in (record.second_goal, Goal("seconds", "min")):
        traces, _ = seen(page, "#trade-off figure")
        front = front_in(replace(record, second_goal=second))
        ids = [each.combination.best.id for each in front]
        assert named(traces, "Pareto front")["customdata"] == ids
        assert page.locator("#trade-off td.text").all_inner_texts() == [
            each.combination.label for each in front
        ]
        page.select_option("#trade-off select >> nth=0", "seconds")


def test_the_charts_follow_the_filter(search):
    page, record = search
    sgd = {trial.id for trial in record.plan.trials if trial.params["optimizer"] == "sgd"}
    page.fill("#leaderboard input", "optimizer=sgd")
    for figure in (
        "#effects .multiples figure:first-child",
        "#parallel figure",
        "#trade-off figure",
    ):
        traces, _ = seen(page, figure)
        drawn = {trial for trace in traces for trial in trace.get("customdata", ())}
        assert sgd - {"t1"} <= drawn <= sgd
    assert "optimizer" not in seen(page, "#importance figure")[1]["yaxis"]["ticktext"]

    page.fill("#leaderboard input", "loss<0")
    page.locator("#effects").scroll_into_view_if_needed()
    page.get_by_text("No parameter varies").wait_for()
    assert not page.locator("#effects figure:visible").count()
    page.fill("#leaderboard input", "")
