"""Pages in a real Chromium that has no network."""

import os
import shutil
import time
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

_TIMEOUT_MS = 120_000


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
def opened(browser, path, **device):
    """The page once it is drawn. It must ask for nothing, and raise no error or dialog."""
    with _checked(browser, path.as_uri(), "file:", offline=True, **device) as page:
        expect(page.locator("[aria-busy]")).to_have_count(0)
        yield page


def watching(browser, address, expected=None):
    """The same for a live page, which may ask its server. `expected` is in errors that may come."""
    return _checked(browser, address, address, expected=expected)


@contextmanager
def _checked(browser, address, allowed, *, expected=None, **device):
    trouble = []

    def on_console(message):
        if message.type == "error" and not (expected and expected in message.text):
            trouble.append(message.text)

    # A zone other than UTC, so that a time shown in the reader's own is caught.
    with browser.new_context(timezone_id="Asia/Tokyo", **device) as context:
        page = context.new_page()
        page.set_default_timeout(_TIMEOUT_MS)
        expect.set_options(timeout=_TIMEOUT_MS)
        page.on("request", lambda r: r.url.startswith((allowed, "blob:")) or trouble.append(r.url))
        page.on("console", on_console)
        page.on("pageerror", lambda error: trouble.append(error.stack))
        page.on("dialog", lambda dialog: trouble.append(dialog.message) or dialog.dismiss())
        page.goto(address)
        assert not trouble, trouble
        page.wait_for_selector("body[data-drawn]")
        try:
            yield page
        finally:
            assert not trouble, trouble


def wait_for_plot(page, figure, condition):
    """Scroll to a figure, and wait until some JavaScript holds of its `data` and `layout`."""
    page.locator(figure).scroll_into_view_if_needed()
    page.locator(f"{figure} .js-plotly-plot").scroll_into_view_if_needed()
    plot = f"document.querySelector('{figure} .js-plotly-plot')"
    deadline = time.monotonic() + _TIMEOUT_MS / 1000
    # Not `wait_for_function`, which needs the `eval` that the page's policy forbids.
    while not page.evaluate(f"(({{data, layout}}) => {condition})({plot})"):
        assert time.monotonic() < deadline, plotted(page, figure)
        page.wait_for_timeout(100)


def plotted(page, figure):
    """The traces and the layout that a figure was drawn from. If outdated, it is scrolled to."""
    part = figure.split()[0]
    outdated = page.locator(f"{part}[aria-busy], {part} [aria-busy], [aria-busy] {part}")
    while outdated.count():
        outdated.evaluate_all("parts => parts[0]?.scrollIntoView()")
        page.wait_for_timeout(20)
    plot = page.locator(f"{figure} .js-plotly-plot")
    return plot.evaluate("plot => [plot.data, plot.layout]")
