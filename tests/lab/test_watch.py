"""The live report of a detached sweep on real nodes, in a real browser."""

import signal
import subprocess
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from tests.browser import chromium, plotted, wait_for_plot, watching
from tests.command_line import RAYRIG, rayrig
from tests.sweeping import Project

pytestmark = pytest.mark.browser

TRAINER = """
    import itertools, time

    def train(params, trial):
        for epoch in itertools.count(1):
            print("epoch", epoch, "of lr", params["lr"], flush=True)
            trial.report(epoch, loss=params["lr"] + 1 / epoch)
            time.sleep(0.3)
"""


@contextmanager
def watched(project):
    """The page of `rayrig watch`, which is then ended by Ctrl-C."""
    command = [RAYRIG, "watch", project.out]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as watch:
        try:
            with chromium() as browser, watching(browser, watch.stdout.readline().strip()) as page:
                yield page
        finally:
            watch.send_signal(signal.SIGINT)
    assert watch.returncode == 0


@pytest.fixture
def project(steady_lab, tmp_path):
    rows = [{"lr": 1}, {"lr": 2}]
    project = Project(tmp_path, TRAINER, rows, "-i", steady_lab.inventory, "--slots", 1)
    assert "rayrig watch " in project.sweep("--detach").stderr
    yield project
    steady_lab.boot()
    rayrig("stop", project.out)


def test_a_curve_grows_on_the_page_and_a_trial_is_cancelled_from_it(project):
    with watched(project) as page:
        wait_for_plot(page, "#curves", "data.length === 2")
        epochs = max(len(curve["x"]) for curve in plotted(page, "#curves")[0])
        wait_for_plot(page, "#curves", f"data.every(({{x}}) => x.length > {epochs})")
        wait_for_plot(
            page, "#lanes", "data.some(({name, y}) => name === 'CPU' && y.some(Number.isFinite))"
        )
        page.click("#leaderboard button:text-is('lr 2')")
        expect(page.locator("#log")).to_contain_text(f"epoch {epochs + 1} of lr 2")
        page.click("#cancel")
        page.click("#confirm")
        expect(page.locator("#cancelling")).to_contain_text("Cancelled")
        expect(page.locator("header")).to_contain_text("1 stopped, 1 running")
        expect(page.locator("#log")).to_contain_text("epoch 1 of lr 2")
    rayrig("report", project.out)
    assert {each["lr"]: each["status"] for each in project.results()} == {
        "1": "running",
        "2": "stopped",
    }


@pytest.mark.long
def test_the_page_says_when_the_head_is_gone_and_goes_on_when_it_is_back(project, steady_lab):
    with watched(project) as page:
        expect(page.locator("header")).to_contain_text("2 running")
        steady_lab.kill("node0")
        expect(page.locator("#live.trouble")).to_contain_text("No news of the sweep")
        steady_lab.boot("node0")
        expect(page.locator("#live.live")).to_be_visible()
        expect(page.locator("header")).to_contain_text("2 running")
        rayrig("stop", project.out)
        expect(page.locator("#live")).to_have_text("The sweep was stopped.")
