"""Pages in a real Chromium that has no network."""

import os
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright


@contextmanager
def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("Chromium is not installed")
    flags = [
        "--disable-background-networking",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ]
    with sync_playwright() as playwright:
        # Chromium's sandbox refuses to run as root.
        yield playwright.chromium.launch(
            executable_path=program, args=flags, chromium_sandbox=os.geteuid() != 0
        )


@contextmanager
def opened(browser, path):
    """The page once it is drawn. It must ask for nothing, and raise no error or dialog."""
    trouble = []
    # A zone other than UTC, so that a time shown in the reader's own is caught.
    with browser.new_context(offline=True, timezone_id="Asia/Tokyo") as context:
        page = context.new_page()
        page.set_default_timeout(120_000)
        page.on("request", lambda r: r.url.startswith(("file:", "blob:")) or trouble.append(r.url))
        page.on("console", lambda message: message.type == "error" and trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(error.stack))
        page.on("dialog", lambda dialog: trouble.append(dialog.message) or dialog.dismiss())
        page.goto(path.as_uri())
        assert not trouble, trouble
        page.wait_for_selector("body[data-drawn]")
        yield page
    assert not trouble, trouble


def plotted(page, figure):
    """The traces and the layout that a figure was drawn from."""
    plot = page.locator(f"{figure} .js-plotly-plot")
    return plot.evaluate("plot => [plot.data, plot.layout]")
