"""Keeps the values of `--env` out of what comes back from a trial."""

import base64
import json
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

from mltasks.plan import Value
from mltasks.record import Attempt
from rayrig_common.files import atomic_write

_SECRET_NAME = re.compile(
    r"(token|key|secret|pass|passwd|password|passphrase|pwd|credentials?|auth)([_-]|$)", re.I
)
# Masking a setting such as 1, true, 0.001 or tensorflow would garble logs, and hide nothing.
_SWITCH = re.compile(r".{0,3}|true|false|none|auto", re.I | re.S)
_SETTING = re.compile(r".{0,7}|[a-z_-]{0,11}|[-+]?\d{0,11}\.?\d{0,11}(e[-+]?\d+)?", re.I | re.S)
_LEAST_PART = 8  # Of a value that was cut short, or of one of its lines.
_SNIFFED_BYTES = 8000
_PIECE_BYTES = 1 << 20


def is_secret_name(name: str) -> bool:
    return _SECRET_NAME.search(name) is not None


def is_masked(name: str, value: str) -> bool:
    return not (_SWITCH if is_secret_name(name) else _SETTING).fullmatch(value)


class Mask:
    """Puts `<NAME>` in the place of a variable's value."""

    def __init__(self, variables: Mapping[str, str]) -> None:
        self._names = {
            form: name
            for name, value in variables.items()
            if is_masked(name, value)
            for form in _forms(value)
        }
        longest_first = sorted(self._names, key=len, reverse=True)
        self._pattern = re.compile(b"|".join(map(re.escape, longest_first)))
        self.longest = max(map(len, self._names), default=0)  # The bytes of any value's form.

    def __bool__(self) -> bool:
        return bool(self._names)

    def text(self, text: str) -> str:
        """Also where the text was cut short within a value."""
        if not self:
            return text
        raw = self._pattern.sub(self._label, text.encode(errors="backslashreplace"))
        for form, name in self._names.items():
            start = raw.find(form[:_LEAST_PART], max(0, len(raw) - len(form)))
            if start >= 0 and form.startswith(raw[start:]):
                raw = raw[:start] + f"<{name}>".encode()
        return raw.decode(errors="backslashreplace")

    def data(self, data: bytes) -> bytes:
        """For a piece of a stream, whose ends are at a `safe_cut`."""
        return self._pattern.sub(self._label, data) if self else data

    def safe_cut(self, data: bytes, latest: int) -> int:
        """The last place up to `latest` that is within no value, whatever data may follow."""
        if not self:
            return latest
        cut = min(latest, *(_unfinished(form, data) for form in self._names))
        near = data[max(0, cut - self.longest) : cut + self.longest]
        if not self._pattern.search(near):  # Reading all of the data with it is slow.
            return cut
        matches = self._pattern.finditer(data, 0, cut + self.longest)
        return next((match.start() for match in matches if match.start() < cut < match.end()), cut)

    def attempt(self, attempt: Attempt) -> Attempt:
        """Metrics that are numbers stay as they are."""
        if not self:
            return attempt
        return replace(
            attempt,
            error=attempt.error and self.text(attempt.error),
            metrics=self._metrics(attempt.metrics),
            notices=[self.text(notice) for notice in attempt.notices],
            rungs=[(rung, self._metrics(point)) for rung, point in attempt.rungs],
        )

    def name_in(self, file: Path) -> str | None:
        """A variable whose value the file holds."""
        if not (self and file.is_file() and file.stat().st_size):
            return None
        found = (
            name
            for piece in self._pieces(file)
            for form, name in self._names.items()
            if form in piece
        )
        return next(found, None)

    def file(self, file: Path) -> bool:
        """Mask a whole file, so it does not matter in what pieces it was written.

        False for a file that is not text, which that would break.
        """
        with file.open("rb") as content:
            if file.name != "log.txt" and b"\0" in content.read(_SNIFFED_BYTES):
                return False
        with atomic_write(file) as draft:  # The file may be a link to one that others read.
            with draft.open("wb") as masked:
                masked.writelines(map(self.data, self._pieces(file)))
            shutil.copymode(file, draft)
        return True

    def files(self, folder: Path, names: Iterable[str]) -> list[str]:
        """Mask these files of a folder. Gives notices of all but the log."""
        notices = []
        for name in sorted(names):
            if not (variable := self.name_in(folder / name)):
                continue
            wrote = f"it wrote the value of {variable} to {name}"
            if not self.file(folder / name):
                notices.append(f"{wrote}, which is not text and still holds it. Do not share it.")
            elif name != "log.txt":
                notices.append(f"{wrote}, where <{variable}> now stands in its place.")
        return notices

    def _pieces(self, file: Path) -> Iterator[bytes]:
        """All of a file, with no value cut in two."""
        rest = b""
        with file.open("rb") as content:
            while more := content.read(_PIECE_BYTES):
                data = rest + more
                cut = self.safe_cut(data, len(data))
                rest = data[cut:]
                yield data[:cut]
        yield rest

    def _label(self, match: re.Match[bytes]) -> bytes:
        return f"<{self._names[match[0]]}>".encode()

    def _metrics(self, metrics: Mapping[str, Value]) -> dict[str, Value]:
        return {
            self.text(name): self.text(value) if isinstance(value, str) else value
            for name, value in metrics.items()
        }


def _unfinished(form: bytes, data: bytes) -> int:
    """Where the data's end may be the start of this form. Its length, if nowhere."""
    start = max(0, len(data) - len(form) + 1)
    while (start := data.find(form[:1], start)) >= 0 and not form.startswith(data[start:]):
        start += 1
    return len(data) if start < 0 else start


def _forms(value: str) -> Iterator[bytes]:
    """As it is, and as Python, JSON, CSV, a URL, an error's one line or base64 would spell it."""
    raw = os.fsencode(value)
    spelt = [value, repr(value)[1:-1], json.dumps(value)[1:-1], quote(raw, safe="")]
    spelt.append(value.replace('"', '""'))
    parts = [" ".join(value.split()), *map(str.strip, value.splitlines())]
    parts.append(base64.b64encode(raw).decode())
    yield from map(os.fsencode, (*spelt, *(part for part in parts if len(part) >= _LEAST_PART)))
