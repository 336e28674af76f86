"""Trials' output on the terminal, in a pipe, or as JSON."""

import json
import logging
import shutil
import sys
from collections.abc import Generator, Iterable
from contextlib import closing, suppress

from rich.cells import set_cell_size

from rayrig.sweeps.log_lines import Output


def print_logs(outputs: Generator[Output, None, None], *, labelled: bool, as_json: bool) -> None:
    with closing(outputs):
        if as_json:
            _print_json(outputs)
        elif sys.stdout.isatty():
            _Terminal(labelled).show(outputs)
        else:
            for output in outputs:
                lines = [*output.lines, *filter(None, [output.unended])]
                _write(_text(output, lines, labelled))


class _Terminal:
    """The lines that have not ended stand below the others, and are redrawn."""

    def __init__(self, labelled: bool) -> None:
        self._labelled = labelled
        self._unended: dict[str, str] = {}  # By trial.
        self._drawn = 0

    def show(self, outputs: Iterable[Output]) -> None:
        handlers = logging.getLogger("rayrig").handlers
        for handler in handlers:
            handler.addFilter(self._make_room)
        try:
            for output in outputs:
                if output.unended:
                    text = _text(output, [output.unended], self._labelled)
                    self._unended[output.attempt.trial] = text.rstrip().expandtabs()
                else:
                    self._unended.pop(output.attempt.trial, None)
                _write(self._erased() + _text(output, output.lines, self._labelled) + self._bars())
        finally:
            for handler in handlers:
                handler.removeFilter(self._make_room)

    def _make_room(self, _: logging.LogRecord) -> bool:
        """For a message, which the next redrawing would wipe out."""
        _write(self._erased())
        return True

    def _erased(self) -> str:
        lines, self._drawn = self._drawn, 0
        return f"\x1b[{lines}F\x1b[J" if lines else ""

    def _bars(self) -> str:
        width, height = shutil.get_terminal_size()
        bars = list(self._unended.values())[: max(1, height - 2)]
        self._drawn = len(bars)
        return "".join(f"{set_cell_size(bar, width - 1).rstrip()}\n" for bar in bars)


def _print_json(outputs: Iterable[Output]) -> None:
    """One document, which is written as the lines come."""
    _write('{"lines": [')
    separator = "\n  "
    try:
        for output in outputs:
            if lines := [json.dumps(vars(line)) for line in output]:
                _write(separator + ",\n  ".join(lines))
                separator = ",\n  "
    finally:
        with suppress(BrokenPipeError):
            _write("\n]}\n")


def _text(output: Output, lines: Iterable[str], labelled: bool) -> str:
    label = f"[{output.label}] " if labelled else ""
    return "".join(f"{label}{line}\n" for line in lines)


def _write(text: str) -> None:
    sys.stdout.buffer.write(text.encode(sys.stdout.encoding, errors="replace"))
    sys.stdout.buffer.flush()
