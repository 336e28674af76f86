"""What each node is doing: a live table on a terminal, and a line for each slow step elsewhere."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.live import Live
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from provision.converge.outcome import WAITING, NodeStep, OnStep
from rayrig.cli import output

SLOW_SECONDS = 2
_MARKS = {"done": Text("✓", "green"), "failed": Text("✗", "red")}


class _Board:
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
    board = _Board()
    if output.stderr.is_terminal:
        # Until a login has ended, SSH may be asking for a passphrase on this terminal.
        live = Live(board, console=output.stderr, transient=True)

        def update(step: NodeStep) -> None:
            if step.node in board.steps:
                live.start()
            board.update(step)

        try:
            yield update
        finally:
            live.stop()
        return
    finished = threading.Event()
    threading.Thread(target=board.log, args=[finished], daemon=True).start()
    try:
        yield board.update
    finally:
        finished.set()
