"""The report as people read it: filtered, by keyboard, on a phone, in the dark and on paper."""

import math
import re
import subprocess
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

from mltasks.record import Usage
from rayrig.report import write_report
from tests.browser import opened, plotted
from tests.rayrig.report.records import attempt, launch, record, trace

pytestmark = pytest.mark.browser

ROWS = range(2, 22)
WIDE = {f"measure_number_{number}": 1000 + number for number in range(16)}
SVG = "{http://www.w3.org/2000/svg}"
WHITE, DARK = "rgba(255, 255, 255, 1)", "rgba(20, 24, 29, 1)"


def attempt_of(row):
    """Row 2 is NaN and row 3 fails. Each other uses 5% of its CPU and 100 MB for each row."""
    if row == 3:
        return attempt(row, "a", 1, 0, 9, ending="failed", error="out of memory")
    metrics = {name: value + row * 100 for name, value in WIDE.items()}
    loss = math.nan if row == 2 else row / 7
    done = attempt(row, "ab"[row % 2], 0, 100 * row, 110 * row, loss=loss, **metrics)
    return replace(done, usage=Usage(20 * row * (row * 0.05 + 0.002), 100 * row, 0, 0))


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    params = {
        row: {"lr": row / 1e6, "optimizer": ["adam", "sgd"][row % 2], "batch size": 64}
        for row in ROWS
    }
    for row in ROWS:
        (folder / f"trials/t{row}").mkdir(parents=True)
        (folder / f"trials/t{row}/curve.csv").write_text(f"epoch,loss\n1,9\n2,{row / 7}\n")
    trace(folder, "a", 2000, 2300)
    run = record([attempt_of(row) for row in ROWS], launch(), params=params, goal="loss")
    trials = [replace(trial, seed=trial.row % 10) for trial in run.plan.trials]
    write_report(folder, replace(run, plan=replace(run.plan, trials=trials)))
    return folder / "report.html"


@pytest.fixture(scope="module")
def desktop(browser, path):
    with opened(browser, path, color_scheme="dark") as page:
        yield page


@pytest.fixture
def page(desktop):
    yield desktop
    desktop.keyboard.press("Escape")
    desktop.fill("#leaderboard input", "")


@pytest.fixture(scope="module")
def phone(browser, path):
    size = {"width": 390, "height": 800}
    with opened(browser, path, viewport=size, has_touch=True, is_mobile=True) as page:
        yield page


def matching(page, query):
    page.fill("#leaderboard input", query)
    lines = page.locator("#leaderboard tr[data-trial]")
    ids = lines.evaluate_all("lines => lines.map((line) => line.dataset.trial)")
    return sorted(int(each[1:]) for each in ids)


def test_filter_matches_values_as_they_are_shown(page):
    expected = {
        "cpu>95%": [20, 21],  # Row 19 uses 95.2%, which is shown as 95%.
        "cpu = 95 %": [19],
        "cpu<=20": [2, 4],
        "memory<450MB": [2, 4],
        "memory > 1.9 GB sgd": [21],
        "memory=1.1gb": [11],
        "seconds>=3 min 20 s": [20, 21],
        "seed=0": [10, 20],
        "batch_size=64 row<4": [2, 3],
        '"batch size"!=64': [],
        "lr=4e-6": [4],
        "lr==0.000004": [4],
        "loss=0.5714": [4],
        "loss=0.571429": [4],
        "measure_number_0=1,400": [4],
        "optimizer!=SGD row<7": [2, 4, 6],
        '"of memory"': [3],
        "row<4 lr>": [2, 3],
    }
    assert {query: matching(page, query) for query in expected} == expected
    assert page.inner_text("#filter-problem") == ""


def test_nan_matches_no_comparison_but_is_found_as_a_word(page):
    for comparison in ("loss>0", "loss<9", "loss!=1", "loss>=-inf"):
        assert matching(page, f"{comparison} row<5") == [4]
    assert matching(page, "nan") == [2]


@pytest.mark.parametrize(
    ("term", "problem"),
    [
        ("los<1", "there is no column “los”. The columns are lr, optimizer, batch_size, loss"),
        ("memory>15%", "memory needs a number, such as 400 MB"),
        ("lr=0,01", "lr needs a number"),
        ("loss=nan", "NaN matches no comparison"),
    ],
)
def test_filter_says_which_term_it_ignores(page, term, problem):
    assert matching(page, f"{term} row<4") == [2, 3]
    assert f"{term} is ignored: {problem}" in page.inner_text("#filter-problem")


def test_panel_takes_the_focus_returns_it_and_is_one_step_of_the_history(page):
    link, panel = page.locator("tr[data-trial='t5'] button"), page.locator("#details")
    page.click("tr[data-trial='t4']")
    link.press("Enter")
    expect(panel).to_be_focused()
    page.keyboard.press("Tab")
    expect(page.locator("#close")).to_be_focused()
    page.go_back()
    expect(panel).to_be_hidden()
    expect(link).to_be_focused()
    page.go_forward()
    expect(panel).to_contain_text("Trial t5")
    page.go_back()
    link.click()
    page.evaluate("scrollTo(0, 0)")
    page.click("#close")
    page.evaluate("new Promise((done) => setTimeout(done, 100))")
    assert page.evaluate("[history.state, scrollY]") == [None, 0]


def test_panel_leaves_what_was_clicked_in_its_place_and_in_sight(page):
    bar = page.locator("#lanes .bars .point").nth(9)  # The last of its node, at the right.
    bar.scroll_into_view_if_needed()
    before = page.locator("#lanes").bounding_box()
    assert bar.bounding_box()["x"] > 1280 - 440
    bar.click(force=True, delay=100)
    panel, after = page.locator("#details").bounding_box(), page.locator("#lanes").bounding_box()
    assert after["y"] == pytest.approx(before["y"], abs=2)
    assert plotted(page, "#lanes")[1]["width"] + after["x"] <= panel["x"]


def test_on_a_phone_the_panel_is_below_what_was_tapped(phone):
    line = phone.locator("tr[data-trial='t9'] button")
    line.evaluate("line => line.scrollIntoView({block: 'end'})")
    line.tap()
    assert 0 < line.bounding_box()["y"] < phone.locator("#details").bounding_box()["y"] - 20
    phone.go_back()


def test_on_a_phone_a_swipe_on_a_chart_scrolls(phone):
    phone.locator("#curves").evaluate("part => part.scrollIntoView()")
    box, top = phone.locator("#curves .nsewdrag").bounding_box(), phone.evaluate("scrollY")
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] - 20
    screen = phone.context.new_cdp_session(phone)
    for step, kind in enumerate(["touchStart", *["touchMove"] * 6, "touchEnd"]):
        points = [] if kind == "touchEnd" else [{"x": x, "y": y - 25 * step}]
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    assert phone.evaluate("scrollY") > top + 50


def test_on_a_phone_legends_are_above_plots_that_have_the_whole_width(phone):
    assert phone.evaluate("document.documentElement.scrollWidth") == 390
    for figure in ("#curves", "#lanes"):
        parts = phone.locator(f"{figure} :is(.legend, .nsewdrag)")
        legend, plot, *_ = parts.evaluate_all(
            "all => all.map((one) => one.getBoundingClientRect())"
        )
        assert 0 < legend["height"] <= plot["y"] - legend["y"]
        assert plot["width"] > 260


def test_theme_follows_the_system_until_it_is_switched(page):
    def papers():
        figure = plotted(page, "#lanes")[1]["paper_bgcolor"]
        body = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return {figure, body.replace("rgb", "rgba").replace(")", ", 1)")}

    assert papers() == {DARK}
    page.click("#theme")
    assert (papers(), page.evaluate("localStorage.rayrigTheme")) == ({WHITE}, "light")
    page.click("#theme")
    assert (papers(), page.evaluate("localStorage.rayrigTheme")) == ({DARK}, "")


def test_on_a4_nothing_is_cut_off_and_the_paper_is_white(page, tmp_path):
    page.pdf(path=tmp_path / "a4.pdf", format="A4")
    text = subprocess.check_output(["pdftotext", "-raw", tmp_path / "a4.pdf", "-"], text=True)
    cells = {f"{value + 100 * row:,}" for value in WIDE.values() for row in ROWS if row != 3}
    assert cells | set(WIDE) | {"Received", "08:35"} <= set(text.split())
    assert "1 to 20 of 20" in text
    pixels = subprocess.check_output(["pdftoppm", "-gray", "-r", "10", tmp_path / "a4.pdf"])
    assert sum(shade < 64 for shade in pixels) < len(pixels) / 10
    assert page.locator("#leaderboard tbody tr").count() == 15
    assert plotted(page, "#lanes")[1]["paper_bgcolor"] == DARK


def test_every_saved_figure_is_light_with_axis_titles_a_legend_and_its_own_name(page, tmp_path):
    page.click("#result [data-trial]")
    names = []
    for button in page.locator("figure .export").all():
        with page.expect_download() as download:
            button.dispatch_event("click")
        names.append(name := download.value.suggested_filename)
        download.value.save_as(tmp_path / name)
        svg = ElementTree.parse(tmp_path / name).getroot()
        kinds = {node.get("class", "") for node in svg.iter(f"{SVG}text")}
        axes = {found[1] for kind in kinds if (found := re.fullmatch(r"([xy]\d*)title", kind))}
        assert {"x", "y"} <= axes, name
        assert any(re.search(r"legendtext|cb\w*title", kind) for kind in kinds), name
        assert "20, 24, 29" not in (tmp_path / name).read_text(), name
    assert len(set(names)) == len(names) >= 4


def test_the_first_link_is_marked_before_the_reader_scrolls(browser, path):
    with opened(browser, path, viewport={"width": 1280, "height": 2000}) as page:
        expect(page.locator("nav [aria-current=true]")).to_have_text("Result")
