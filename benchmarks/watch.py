"""The CPU that `rayrig watch` and its page add to a sweep that keeps this machine's cores busy."""

import argparse
import os
import subprocess
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil
from playwright.sync_api import Page, sync_playwright

from benchmarks.programs import RAYRIG
from benchmarks.report import chromium
from benchmarks.tables import table

TRAINER = """\
import time

def train(params, trial):
    for epoch in range(1, 100_000):
        until = time.monotonic() + 1
        while time.monotonic() < until:
            pass
        print("epoch", epoch, flush=True)
        trial.report(epoch, loss=params["lr"] + 1 / epoch)
"""
_POINTS = "document.querySelector('#curves .js-plotly-plot').data[0].x.length"
_DRAWINGS = """window.drawings = 0;
    document.querySelector("#curves .js-plotly-plot").on("plotly_react", () => drawings++); 0"""


def cpu_seconds(processes: Sequence[psutil.Process]) -> float:
    total = 0.0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])  # With that of its children that have ended.
    return total


def shares(seconds: float, *groups: Sequence[psutil.Process]) -> list[str]:
    """Of all cores, which the trials would otherwise have."""
    before = [cpu_seconds(group) for group in groups]
    time.sleep(seconds)
    spent = (cpu_seconds(group) - early for group, early in zip(groups, before, strict=True))
    return [f"{each / seconds / (os.cpu_count() or 1):.2%}" for each in spent]


def with_page(page: Page, address: str, server: psutil.Process, seconds: float) -> list[str]:
    """The curves are in sight, and a trial's panel follows its log."""
    page.goto(address)
    page.click("#leaderboard tbody tr")
    page.locator("#curves .js-plotly-plot").scroll_into_view_if_needed()
    time.sleep(seconds)  # In which the page spends what its budget starts with.
    browser = [each for each in psutil.Process().children(recursive=True) if "chrom" in each.name()]
    page.evaluate(_DRAWINGS)
    points = page.evaluate(_POINTS)
    figures = shares(seconds, [server], browser)
    assert page.evaluate(_POINTS) > points
    return [*figures, f"{seconds / page.evaluate('drawings'):.1f} s"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=120, help="to warm up, and to measure")
    seconds = parser.parse_args().seconds
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        folder = Path(scratch)
        (folder / "train.py").write_text(TRAINER)
        (folder / "grid.csv").write_text("\n".join(["lr", *map(str, range(100))]))
        options = ("--trainer", "train.py:train", "--out", "run", "--detach")
        run = partial(subprocess.run, cwd=folder, capture_output=True, check=True)
        run([RAYRIG, "sweep", "grid.csv", *options])
        try:
            with subprocess.Popen(
                [RAYRIG, "watch", folder / "run"], stdout=subprocess.PIPE
            ) as watch:
                try:
                    assert watch.stdout
                    address, server = watch.stdout.readline().decode(), psutil.Process(watch.pid)
                    idle = shares(seconds / 10, [server])
                    busy = with_page(chromium(playwright).new_page(), address, server, seconds)
                finally:
                    watch.terminate()
        finally:
            run([RAYRIG, "stop", "run"])
    table(
        (
            f"Share of {os.cpu_count()} busy cores",
            "`rayrig watch`",
            "Chromium",
            "A curve grows every",
        ),
        ("No page is open", *idle, "-", "-"),
        ("Curves in sight, and a log followed", *busy),
    )


if __name__ == "__main__":
    main()
