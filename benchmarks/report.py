"""What the report of a very large sweep costs to build and to use, beside the last release.

The data is generated. The release comes from this repository's history.
"""

import argparse
import fcntl
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median
from unittest.mock import patch

from playwright.sync_api import Browser, Page, Playwright, Response, sync_playwright

from benchmarks.generated_run import MEMORY_MB, SPIKE_MB, START, generate_run
from benchmarks.tables import table
from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job, Rules
from mltasks.engine.journal import Journal
from mltasks.record import Record
from rayrig import watch
from rayrig.watching import budget

RELEASE = "d6d0da9"

_ROOT = Path(__file__).parents[1]
_UPDATES, _ENDING_AT_ONCE = 5, 10
_SETTLING_MS = 3000  # For a while after it opens a window, Chromium is busy with that.
_GOAL_COLUMN = "#leaderboard th:has-text('val_accuracy')"
# VmHWM, since the peak that `getrusage` gives may be that of the parent process.
_BUILD = """
import sys, time
from pathlib import Path
from mltasks.engine.journal import read_record
from rayrig import report

assert Path(report.__file__).is_relative_to(Path.cwd())
folder = Path(sys.argv[1])
record = read_record(folder)
started = time.perf_counter()
report.write_report(folder, record)
print(time.perf_counter() - started)
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""
_WHEN = "new Promise(function look(done) {{ {} ? done() : setTimeout(look, 20, done); }})"
_USABLE = _WHEN.format("document.querySelector('body[data-drawn]')")
_ALL_DRAWN = _WHEN.format("!document.querySelector('[aria-busy]')")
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


def unpack_release(folder: Path) -> Path:
    archive = subprocess.run(
        ["git", "archive", RELEASE], cwd=_ROOT, capture_output=True, check=True
    )
    folder.mkdir()
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=folder, check=True)
    return folder


def build(source: Path, folder: Path) -> dict[str, float]:
    """With the code in `source`, in a process that does nothing else."""
    program = [sys.executable, "-c", _BUILD, str(folder)]
    seconds, kilobytes = subprocess.check_output(program, cwd=source).split()
    return {
        "Build, s": float(seconds),
        "Peak memory of the build, MB": int(kilobytes) / 1024,
        "Size, MB": (folder / "report.html").stat().st_size / 1e6,
    }


def use(browser: Browser, report: Path) -> dict[str, float]:
    """The release draws every figure before it answers. Now those out of sight come later."""
    with browser.new_context(offline=True) as context:
        page = context.new_page()
        page.set_default_timeout(0)
        page.wait_for_timeout(_SETTLING_MS)

        def seconds_for(action: Callable[[], object]) -> float:
            started = time.perf_counter()
            action()
            page.evaluate(_PAINTED)
            return time.perf_counter() - started

        opening = seconds_for(lambda: (page.goto(report.as_uri()), page.evaluate(_USABLE)))
        actions: dict[str, Callable[[], object]] = {
            "Sort by a column, s": lambda: page.dispatch_event(_GOAL_COLUMN, "click"),
            "Filter, s": lambda: page.fill("#leaderboard input", "gru lr<0.01"),
            "Show a trial, s": lambda: page.dispatch_event("#result [data-trial]", "click"),
            "Show other nodes, s": lambda: page.select_option("#node-choice select", index=1),
        }
        figures = {
            "Open in Chromium, s": opening,
            "Until the figures out of sight are drawn too, s": opening
            + seconds_for(lambda: page.evaluate(_ALL_DRAWN)),
        }
        for name, action in actions.items():
            place = "#lanes" if "nodes" in name else "#leaderboard"
            seconds_for(partial(page.eval_on_selector, place, "part => part.scrollIntoView()"))
            figures[name] = seconds_for(action)
        spike = round(100 * SPIKE_MB / MEMORY_MB, 1)
        return figures | {"One-second memory spikes kept": page.evaluate(_PEAKS).count(spike)}


def compare(browser: Browser, sources: Sequence[Path], folder: Path, rounds: int) -> None:
    """This code and the release take turns on the same run folder."""
    taken: list[list[dict[str, float]]] = [[] for _ in sources]
    for _ in range(rounds):
        for source, figures in zip(sources, taken, strict=True):
            figures.append(build(source, folder) | use(browser, folder / "report.html"))
    medians = {
        name: [median(each[name] for each in figures) for figures in taken] for name in taken[0][0]
    }
    table(
        (f"Median of {rounds}", "Now", f"Release {RELEASE}", "Ratio"),
        *((name, f"{a:.3g}", f"{b:.3g}", f"{a / b:.2f}") for name, (a, b) in medians.items()),
    )


def follow(page: Page, folder: Path, record: Record) -> dict[str, str]:
    """The page of `rayrig watch` while the last trials end, at the pace of a sweep on a cluster."""
    last = record.attempts[-_UPDATES * _ENDING_AT_ONCE :]
    running = [replace(each, finished=None, ending=None, metrics={}, usage=None) for each in last]
    sweep, delays, sizes = SweepFolder(folder), [], []

    def note_size(answer: Response) -> None:
        if answer.url.startswith("http"):
            sizes.append(int(answer.headers.get("content-length", 0)))

    page.on("response", note_size)
    with Journal(sweep, create=True) as journal, sweep.scheduler_lock.open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # As its scheduler would.
        journal.write(*running)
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
        "Build and open": f"{opened:.1f} s",
        f"From the end of {_ENDING_AT_ONCE} trials to the page": f"{median(delays):.1f} s",
        "Largest update": f"{max(updates) / 1e6:.2f} MB of {whole / 1e6:.1f} MB",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=10_000)
    parser.add_argument("--nodes", type=int, default=50, help="five or more")
    parser.add_argument("--hours", type=float, default=24)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--no-live", action="store_true", help="leave out the page of `watch`")
    options = parser.parse_args()
    print(f"{options.trials:,} trials, {options.nodes} nodes, {options.hours:g} hours\n")
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        folder, seconds = Path(scratch, "run"), round(3600 * options.hours)
        record = generate_run(folder, trials=options.trials, nodes=options.nodes, seconds=seconds)
        SweepFolder(folder).private.mkdir()
        with Journal(SweepFolder(folder), create=True) as journal:
            job = Job("generated", START, record.plan, Rules(record.goal))
            journal.write(job, *record.launches, *record.attempts)
        browser = chromium(playwright)
        compare(browser, [_ROOT, unpack_release(Path(scratch, "release"))], folder, options.rounds)
        if not options.no_live:
            table(("The live page", ""), *follow(browser.new_page(), folder, record).items())


if __name__ == "__main__":
    main()
