import time
from dataclasses import replace

import pytest
from playwright.sync_api import expect

import rayrig
from mltasks.plan import Step, Trial
from tests.browser import plotted, wait_for_plot, watching
from tests.rayrig.report.records import T0, trace
from tests.rayrig.report.test_pages import MARKUP, listed

pytestmark = pytest.mark.browser


@pytest.fixture
def page(browser, sweep):
    with rayrig.watch(sweep.folder.root) as address, watching(browser, address) as page:
        yield page


def drag(page, figure, start, end):
    """Across a figure's first panel, between two shares of its width."""
    page.locator(figure).scroll_into_view_if_needed()
    plotted(page, figure)
    panel = page.locator(f"{figure} .nsewdrag").first
    panel.evaluate("panel => panel.scrollIntoView({block: 'center'})")  # Clear of the status line.
    box = panel.bounding_box()
    page.mouse.move(box["x"] + start * box["width"], box["y"] + box["height"] / 2)
    page.mouse.down()
    page.mouse.move(box["x"] + end * box["width"], box["y"] + box["height"] / 2, steps=3)
    page.mouse.up()
    return plotted(page, figure)[1]["xaxis"]["range"]


def test_a_page_opened_before_the_first_trial_grows_into_the_whole_report(sweep, page):
    expect(page.locator("header")).to_contain_text("40 pending")
    assert page.locator(".js-plotly-plot").count() == 0
    sweep.launch()
    for row in range(2, 6):
        sweep.start(row, "ab"[row % 2], row // 4)
        sweep.report(row, 0.1, row / 10)
    expect(page.locator("#leaderboard")).to_contain_text("epoch 2, score 0.5000")
    page.locator("#curves").scroll_into_view_if_needed()
    sweep.report(2, 0.75)
    wait_for_plot(page, "#curves", "data.some(({y}) => y.at(-1) === 0.75)")

    for row in (2, 3, 4):
        sweep.finish(row, score=row / 10)
    sweep.finish(5, error=MARKUP)
    began = int(sweep.began) - T0
    trace(sweep.folder.root, "a", began, int(time.time()) - T0)
    sweep.end()
    expect(page.locator("#live")).to_have_text("The sweep has ended.")
    expect(page.locator("#result")).to_contain_text("Best: lstm, lr 0.04")
    assert page.inner_text("#failures pre") == MARKUP
    assert page.locator("main img, main a").count() == 0
    assert page.locator("nav a:visible").all_inner_texts() == [
        *("Result", "Leaderboard", "Curves", "Parameters", "Trade-off"),
        *("Timeline", "Efficiency", "Cost", "Failures", "Provenance"),
    ]
    wait_for_plot(page, "#lanes", "data.some(({name, y}) => name === 'CPU' && y.includes(90))")
    wait_for_plot(page, "#leaders", "data[0].x.join() === '0.4,0.3,0.2,'")


def test_the_readers_choices_outlast_updates(sweep, page):
    sweep.launch("abcdef")
    for row in range(2, 41):
        sweep.start(row, "abcdef"[row % 6], row % 2)
        sweep.report(row, *(row / (50 + 50 / epoch) for epoch in range(1, 9)))
    for row in range(2, 30):
        sweep.finish(row, score=row / 100)
    expect(page.locator("header")).to_contain_text("28 done")
    page.fill("#leaderboard input", "gru")
    for _ in range(2):
        page.click("#leaderboard th:has-text('lr')")
    page.click("#leaderboard .next")
    rows = listed(page)
    page.select_option("#node-choice select", "e, f")
    times = drag(page, "#lanes", 0.3, 0.6)
    page.select_option("#curves select", "loss")
    epochs = drag(page, "#curves", 0.2, 0.5)
    page.locator("#curves .legend button").first.click()
    wait_for_plot(page, "#curves", "data.at(-1).visible === 'legendonly'")
    page.click(f"tr[data-trial='t{rows[0]}']")
    page.evaluate("getSelection().selectAllChildren(document.querySelector('#provenance dd'))")
    page.evaluate("document.querySelector('#details').scrollTop = 90")
    page.focus("#leaderboard .previous")
    page.evaluate("document.querySelector('#leaderboard').scrollIntoView()")
    top = page.locator("#leaderboard").bounding_box()["y"]

    sweep.finish(30, score=0.9)
    sweep.finish(31, error="ValueError: too wide")
    sweep.start(41, "f")
    sweep.report(38, 0.25)
    expect(page.locator("#result")).to_contain_text("Best so far: gru, lr 0.3")

    assert abs(page.locator("#leaderboard").bounding_box()["y"] - top) < 2
    assert listed(page) == rows
    assert page.locator("tr.selected").get_attribute("data-trial") == f"t{rows[0]}"
    assert page.evaluate("document.querySelector('#details').scrollTop") == 90
    assert page.evaluate("getSelection().toString()") == "grid.csv"
    expect(page.locator("#leaderboard .previous")).to_be_focused()
    page.keyboard.press("Escape")
    wait_for_plot(page, "#curves", "data.some(({y}) => y.at(-1) === 0.75)")
    traces, layout = plotted(page, "#curves")
    assert (layout["xaxis"]["range"], layout["yaxis"]["title"]["text"]) == (epochs, "loss")
    assert [each["meta"] for each in traces if each.get("visible") == "legendonly"] == ["t39"]
    wait_for_plot(page, "#lanes", "data.some(({customdata}) => customdata?.includes('t41'))")
    assert plotted(page, "#lanes")[1]["xaxis"]["range"] == times
    page.locator("#lanes .nsewdrag").first.dblclick(force=True, delay=20)
    wait_for_plot(page, "#lanes", f"layout.xaxis.range[1].replace('T', ' ') > '{times[1]}'")


def test_an_opened_combination_stays_open_while_its_seeds_finish(sweep, page):
    trials = [Trial(f"t{n}", 2, {"lr": n // 2}, n % 2) for n in range(2, 6)]
    sweep.plan({}, plan=replace(sweep.job.plan, trials=trials))
    sweep.launch()
    for n in range(2, 6):
        sweep.start(n)
    line = page.locator("[data-combination='t4']")
    line.click()
    expect(line).to_contain_text("2 running")
    sweep.finish(5, score=0.75)
    sweep.finish(4, score=0.25)
    expect(page.locator("#leaderboard tbody tr").first).to_contain_text("lr 20.50000.35362done")
    assert listed(page) == [5, 4]


def test_the_panel_follows_the_log_unless_it_is_being_read(sweep, page):
    sweep.launch()
    sweep.start(2)
    sweep.report(2, 0.1, 0.3)
    sweep.print(2, "a line that only a wide panel has the room for\n" * 99)
    page.click("tr[data-trial='t2']")
    log = page.locator("#log")
    expect(log).to_contain_text("a line")
    page.set_viewport_size({"width": 320, "height": 700})
    sweep.print(2, MARKUP)
    expect(log).to_contain_text(MARKUP)
    assert log.evaluate("log => log.scrollHeight - log.scrollTop - log.clientHeight") < 2
    log.evaluate("log => log.scrollTop = 30")
    expect(page.locator("#paused")).to_have_text("paused while you read")
    page.click("#cancel")
    page.click("#keep")
    sweep.print(2, "\nthe last line")
    sweep.finish(2, score=0.3)
    expect(page.locator("#details")).to_contain_text("rank 1 of 1, done")
    assert (log.evaluate("log => log.scrollTop"), page.locator("#cancel").count()) == (30, 0)
    log.evaluate("log => log.scrollTop = log.scrollHeight")
    expect(log).to_contain_text("the last line")
    sweep.plan({3: {"lr": 1}})
    expect(page.locator("#details")).to_contain_text("no longer in the plan")
    assert listed(page) == [3]


def test_the_page_says_when_the_head_is_out_of_reach_and_when_watch_has_gone(
    browser, sweep, tmp_path
):
    sweep.launch()
    sweep.start(2)
    sweep.plan({2: {}}, inventory=str(tmp_path / "gone.yml"))
    sweep.folder.scheduler_lock.unlink()
    watch = rayrig.watch(sweep.folder.root)
    with watching(browser, watch.__enter__(), expected="ERR_") as page:
        try:
            expect(page.locator("#live.trouble")).to_contain_text("gone.yml")
        finally:
            watch.__exit__(None, None, None)
        expect(page.locator("#live.trouble")).to_contain_text("rayrig watch does not answer")
        assert listed(page) == [2]


@pytest.mark.long
def test_a_flows_page_grows_and_leads_to_the_live_page_of_its_sweep(sweep, page):
    plan = sweep.job.plan
    steps = [Step("tune", "key", plan.trainer, grid=plan.source, metric="score:max")]
    trials = [Trial(f"t{row}", row, {"lr": row}, step="tune") for row in (2, 3)]
    sweep.plan({}, plan=replace(plan, trials=trials, steps=steps))
    expect(page.locator("header")).to_contain_text("1 step")
    sweep.launch()
    sweep.start(2)
    wait_for_plot(page, "#spans", "data.length === 3")
    page.click("#steps a")
    sweep.print(2, "tuning")
    page.click("body[data-drawn] tr[data-trial='t2']")
    expect(page.locator("#log")).to_have_text("tuning")
