"""Live progress of `up`, `down` and sweeps: redrawn on a terminal, and plain lines elsewhere."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rich.console import Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from provision.cluster import Cluster
from provision.converge.outcome import WAITING, NodeStep, OnStep
from rayrig.cli import output
from rayrig.cli.prompts import sudo_password
from rayrig.cli.views.running import running_lines
from rayrig.cluster import ensure_up
from rayrig.cluster_needs import BringUp, ClusterNeeds
from rayrig.sweeps.best import in_words
from rayrig.sweeps.progress import OnProgress, Progress

SLOW_SECONDS = 2
_LINE_SECONDS = 2
_REDRAW_SECONDS = 0.25
_REDRAW_SHARE = 0.01  # The most of one core that drawing may use.
_MOST_LISTED = 20  # Of the running trials.
_BAR_WIDTH = 20
_LEAST_SECONDS_LEFT = 10  # Less than that is lost in the time that it takes to end and fetch.
_MARKS = {"done": Text("✓", "green"), "failed": Text("✗", "red")}


class _NodeTable:
    def __init__(self) -> None:
        self.steps: dict[str, tuple[NodeStep, float]] = {}
        self._spinner = Spinner("dots")
        self._logged: set[tuple[NodeStep, float]] = set()

    def update(self, step: NodeStep) -> None:
        self.steps[step.node] = (step, time.monotonic())

    def slow(self) -> Iterator[tuple[NodeStep, float]]:
        for step, since in list(self.steps.values()):
            is_busy = step.state == "working" and step.title != WAITING
            if is_busy and time.monotonic() - since >= SLOW_SECONDS:
                yield step, since

    def log(self, finished: threading.Event) -> None:
        while not finished.wait(0.5):
            for entry in (entry for entry in self.slow() if entry not in self._logged):
                self._logged.add(entry)
                output.stderr.print(f"{entry[0].node}: {entry[0].title}", soft_wrap=True)

    def __rich__(self) -> Table:
        table = Table.grid(padding=(0, 1))
        clocks = {step.node: f"{time.monotonic() - since:.0f} s" for step, since in self.slow()}
        for step, _ in list(self.steps.values()):
            table.add_row(
                _MARKS.get(step.state, self._spinner),
                Text(step.node, "bold"),
                Text(step.title, "dim" if step.title == WAITING else ""),
                Text(clocks.get(step.node, ""), "dim"),
            )
        return table


@contextmanager
def node_progress() -> Iterator[OnStep]:
    """A table of each node's step on a terminal; elsewhere, a line for each slow step."""
    nodes = _NodeTable()
    if output.stderr.is_terminal:
        # Until a login has ended, SSH may be asking for a passphrase on this terminal.
        live = Live(nodes, console=output.stderr, transient=True)

        def update(step: NodeStep) -> None:
            if step.node in nodes.steps:
                live.start()
            nodes.update(step)

        try:
            yield update
        finally:
            live.stop()
        return
    finished = threading.Event()
    threading.Thread(target=nodes.log, args=[finished], daemon=True).start()
    try:
        yield nodes.update
    finally:
        finished.set()


def bring_up_on_screen(ask_sudo_password: bool) -> BringUp:
    def bring_up(inventory: Path, needs: ClusterNeeds) -> Cluster:
        password = sudo_password(ask_sudo_password)
        with node_progress() as progress:
            return ensure_up(inventory, needs, sudo_password=password, on_progress=progress)

    return bring_up


@contextmanager
def live_progress() -> Iterator[OnProgress]:
    """A bar and the running trials on a terminal; elsewhere, a line when the counts change."""
    live = Live(console=output.stderr, transient=True, auto_refresh=False)
    shown, shown_at, redraw_at = "", 0.0, 0.0

    def show(progress: Progress) -> None:
        nonlocal shown, shown_at, redraw_at
        if output.stderr.is_terminal:
            if time.monotonic() >= redraw_at:
                live.start()  # Not before: bringing a cluster up has a display of its own.
                began = time.thread_time()
                live.update(_screen(progress, *output.stderr.size), refresh=True)
                pause = (time.thread_time() - began) / _REDRAW_SHARE
                redraw_at = time.monotonic() + min(max(_REDRAW_SECONDS, pause), 1)
        elif trial_counts(progress) != shown and time.monotonic() > shown_at + _LINE_SECONDS:
            shown, shown_at = trial_counts(progress), time.monotonic()
            output.stderr.print(progress_line(progress), soft_wrap=True)

    try:
        yield show
    finally:
        live.stop()


def _screen(progress: Progress, width: int, height: int) -> Group:
    """The list takes half of the height at most, so that messages above it stay in sight."""
    row = Table.grid(padding=(0, 1))
    bar = ProgressBar(progress.total, progress.finished, width=min(_BAR_WIDTH, width // 5))
    row.add_row(bar, progress_line(progress))
    lines = running_lines(progress.running_trials, width, min(_MOST_LISTED, height // 2))
    return Group(row, *lines)


def trial_counts(progress: Progress) -> str:
    others = {
        "running": progress.running,
        "pending": progress.pending,
        "stopped early": progress.stopped,
    }
    counts = [f"{number} {name}" for name, number in others.items() if number]
    return ", ".join([f"{progress.done} done", *counts, f"{progress.failed} failed"])


def progress_line(progress: Progress) -> str:
    parts = [trial_counts(progress)]
    if progress.best:
        parts.append(f"best so far: {in_words(progress.best)}")
    seconds_left = progress.seconds_left or 0
    if seconds_left >= _LEAST_SECONDS_LEFT and progress.finished < progress.total:
        parts.append(f"about {_roughly(seconds_left)} left")
    return "; ".join(parts)


def _roughly(seconds: float) -> str:
    if seconds < 100:
        return f"{round(seconds / 5) * 5} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
