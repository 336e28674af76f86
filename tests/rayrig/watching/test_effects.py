import pytest
from playwright.sync_api import expect

import rayrig
from tests.browser import chromium, wait_for_plot, watching

pytestmark = pytest.mark.browser


def test_the_trade_off_takes_up_new_results_and_keeps_the_readers_choice(sweep):
    def finish(row, score, latency):
        sweep.start(row)
        sweep.finish(row, score=score, latency=latency)

    sweep.launch()
    finish(2, 0.5, 1)
    finish(3, 0.7, 3)
    with (
        chromium() as browser,
        rayrig.watch(sweep.folder.root) as address,
        watching(browser, address) as page,
    ):
        page.locator("#trade-off").scroll_into_view_if_needed()
        page.select_option("#trade-off select >> nth=0", "latency")
        finish(4, 0.6, 2)
        finish(5, -1.7e94, 0.5)
        front = "data.some(({name, x}) => name === 'Pareto front' && x.join() === '3,2,1')"
        wait_for_plot(page, "#trade-off", front)
        page.locator("#effects").scroll_into_view_if_needed()
        expect(page.locator("#effects .marks")).to_contain_text("with score -1.7e94")
