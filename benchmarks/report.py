"""What the report of a very large sweep costs to build and to use. The data is generated."""

import argparse
import fcntl
import multiprocessing
import os
import resource
import shutil
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from statistics import median
from unittest.mock import patch

from playwright.sync_api import Browser, Page, Playwright, sync_playwright

from benchmarks.generated_run import MEMORY_MB, SPIKE_MB, START, generate_run
from benchmarks.tables import table
from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job, Rules
from mltasks.engine.journal import Journal
from mltasks.record import Record
from rayrig import watch
from rayrig.watching import budget

_UPDATES, _ENDING_AT_ONCE = 5, 10
_PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"
_PEAKS = """JSON.parse(document.getElementById("data").textContent).nodes
    .map((node) => Math.max(...node.lines[0].values.memory))"""


def chromium(playwright: Playwright) -> Browser:
    flags = [
        "--disable-background-networking",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ]
    return playwright.chromium.launch(
        executable_path=shutil.which("chromium"), args=flags, chromium_sandbox=os.geteuid() != 0
    )


def build(folder: Path, record: Record) -> tuple[float, float]:
    """Seconds, and the peak memory in MB of a process that does nothing else."""
    from rayrig.report import write_report

    started = time.perf_counter()
    write_report(folder, record)
    return time.perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def use(page: Page, report: Path) -> dict[str, str]:
    def load() -> None:
        page.goto(report.as_uri())
        page.wait_for_selector("body[data-drawn]")

    actions: dict[str, Callable[[], object]] = {
        "Open in Chromium": load,
        "Sort by a column": lambda: page.dispatch_event("#leaderboard th:has-text('lr')", "click"),
        "Filter": lambda: page.fill("#leaderboard input", "gru lr<0.01"),
        "Show a trial": lambda: page.dispatch_event("#leaderboard tbody tr", "click"),
        "Show other nodes": lambda: page.select_option("#node-choice select", index=1),
    }
    figures = {}
    for name, action in actions.items():
        started = time.perf_counter()
        action()
        page.evaluate(_PAINTED)
        figures[name] = f"{time.perf_counter() - started:.1f} s"
    peaks = page.evaluate(_PEAKS)
    kept = sum(peak == round(100 * SPIKE_MB / MEMORY_MB, 1) for peak in peaks)
    return {"One-second memory spikes kept": f"{kept} of {len(peaks)}"} | figures


def follow(page: Page, folder: Path, record: Record) -> dict[str, str]:
    """The page of `rayrig watch` while the last trials end, at the pace of a sweep on a cluster."""
    last = record.attempts[-_UPDATES * _ENDING_AT_ONCE :]
    running = [replace(each, finished=None, ending=None, metrics={}, usage=None) for each in last]
    sweep, delays, sizes = SweepFolder(folder), [], []
    sweep.private.mkdir()
    page.on("response", lambda answer: sizes.append(int(answer.headers.get("content-length", 0))))
    with Journal(sweep, create=True) as journal, sweep.scheduler_lock.open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # As its scheduler would.
        job = Job("generated", START, record.plan, Rules(record.goal))
        journal.write(job, *record.launches, *record.attempts, *running)
        with (
            patch.object(budget, "beside_trials", lambda: budget.AT_EASE),
            watch(folder) as address,
        ):
            started = time.perf_counter()
            page.goto(address, timeout=0)
            page.wait_for_selector("body[data-drawn]")
            opened = time.perf_counter() - started
            for left in range(len(last), 0, -_ENDING_AT_ONCE):
                journal.write(*last[-left:][:_ENDING_AT_ONCE])
                started = time.perf_counter()
                page.locator("header", has_not_text=f" {left} running").wait_for(timeout=0)
                delays.append(time.perf_counter() - started)
    whole, *updates = sizes
    return {
        "Live: build and open": f"{opened:.1f} s",
        f"Live: from the end of {_ENDING_AT_ONCE} trials to the page": f"{median(delays):.1f} s",
        "Live: largest update": f"{max(updates) / 1e6:.2f} MB of {whole / 1e6:.1f} MB",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=10_000)
    parser.add_argument("--nodes", type=int, default=50, help="five or more")
    parser.add_argument("--hours", type=float, default=24)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        folder, seconds = Path(scratch), round(3600 * options.hours)
        record = generate_run(folder, trials=options.trials, nodes=options.nodes, seconds=seconds)
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            took, memory = process.submit(build, folder, record).result()
        browser = chromium(playwright)
        figures = {
            "Build": f"{took:.1f} s",
            "Peak memory of the build": f"{memory:.0f} MB",
            "Size": f"{(folder / 'report.html').stat().st_size / 1e6:.1f} MB",
        } | use(browser.new_page(offline=True), folder / "report.html")
        figures |= follow(browser.new_page(), folder, record)
    size = f"{options.trials:,} trials, {options.nodes} nodes, {options.hours:g} hours"
    table((size, ""), *figures.items())


if __name__ == "__main__":
    main()
