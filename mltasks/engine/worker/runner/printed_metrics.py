"""The JSON objects in what a program prints. Each is read whole or not at all."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

_SCAN_BYTES = 1 << 20
_START = re.compile(r'(?:\[\s*)?\{\s*"')
_TOKEN = re.compile(r'"(?:[^"\\\r\n]|\\.)*"|[][{}]|[\r\n](?=[^\s\]}])')
_ONE_KEY_A_LINE = re.compile(r"[\[\s]*\{ *[\r\n]")
# Python refuses integers of thousands of digits, and with them the whole object.
_DECODER = json.JSONDecoder(parse_int=lambda text: int(text) if len(text) < 400 else float(text))


class PrintedMetrics:
    """Takes a program's output as it comes, and keeps only what may yet belong to an object."""

    def __init__(self) -> None:
        self._line = bytearray()  # Not ended yet.
        self._unscanned = bytearray()
        self._scan_at = _SCAN_BYTES
        self._last: dict[str, Any] | ValueError | None = None

    def add(self, chunk: bytes) -> Iterator[dict[str, Any]]:
        """Yields the points of the curve: lines that are an object with an epoch."""
        cut = max(chunk.rfind(b"\n"), chunk.rfind(b"\r")) + 1
        self._line += chunk[:cut]
        if cut:
            yield from filter(None, map(_point, self._line.splitlines()))
            self._unscanned += self._line
            self._line.clear()
        self._line += chunk[cut:]
        if len(self._unscanned) > self._scan_at:
            self._unscanned = bytearray(self._scan(self._unscanned).encode())
            self._scan_at = max(_SCAN_BYTES, 2 * len(self._unscanned))

    def last_object(self) -> dict[str, Any] | None:
        """It may span lines, or share one with other text. Raises ValueError if it is faulty."""
        self._scan(self._unscanned + self._line, is_all=True)
        if isinstance(self._last, ValueError):
            raise self._last
        return self._last

    def _scan(self, output: bytearray, *, is_all: bool = False) -> str:
        """Returns the end of the text, if more output may complete an object there."""
        text, position = output.decode(errors="replace"), 0
        while start := _START.search(text, position):
            try:
                found, position = _DECODER.raw_decode(text, start.start())
            except (json.JSONDecodeError, RecursionError) as error:
                fault = getattr(error, "pos", start.end())
                if (end := _end_of_faulty(text, start.start(), fault)) is None and not is_all:
                    return text[max(0, start.start() - 1) :]
                position = end or len(text)  # The objects inside a faulty one are not metrics.
                if self._is_meant_as_metrics(text, start.start(), position):
                    self._last = ValueError(f"it is not JSON at {text[fault : fault + 20]!r}")
            else:
                objects = found if isinstance(found, list) else [found]
                several = ValueError(f"it is a list of {len(objects)}, not one object")
                self._last = objects[0] if len(objects) == 1 else several
        opening = re.search(r"(?:\[\s*)?[{\[]\s*\Z", text[max(position, len(text) - 100) :])
        return opening[0] if opening else ""

    def _is_meant_as_metrics(self, text: str, start: int, end: int) -> bool:
        """Code that a program prints may look like JSON, and must not cancel its metrics."""
        if not isinstance(self._last, dict) or text[max(0, start - 1) : start] in "\r\n":
            return True
        return any(text.find(f'"{name}"', start, end) >= 0 for name in self._last)


def _end_of_faulty(text: str, start: int, fault: int) -> int | None:
    """After its closing bracket, or where the next line begins if it was one line and broke off."""
    depth, spans_lines = 0, _ONE_KEY_A_LINE.match(text, start)
    for token in _TOKEN.finditer(text, start):
        depth += (token[0] in "[{") - (token[0] in "]}")
        if not depth or (token[0].isspace() and not spans_lines and token.end() >= fault):
            return token.end()
    return None


def _point(line: bytearray) -> dict[str, Any] | None:
    if not (line.startswith(b"{") and b'"epoch"' in line):
        return None
    try:
        point: dict[str, Any] = _DECODER.decode(line.decode(errors="replace"))
    except (ValueError, RecursionError):
        return None
    return point if "epoch" in point else None
