"""Keeps the values of `--env` out of what comes back from a trial."""

import base64
import json
import mmap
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
        with _mapped(file) as content:
            return next((n for form, n in self._names.items() if content.find(form) >= 0), None)

    def file(self, file: Path) -> bool:
        """Mask a whole file, so it does not matter in what pieces it was written.

        False for a file that is not text, which that would break.
        """
        with _mapped(file) as content:
            if file.name != "log.txt" and b"\0" in content[:_SNIFFED_BYTES]:
                return False
            with atomic_write(file) as draft:  # The file may be a link to one that others read.
                with draft.open("wb") as masked:
                    end = 0
                    for match in self._pattern.finditer(content):
                        masked.write(content[end : match.start()] + self._label(match))
                        end = match.end()
                    masked.write(content[end:])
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

    def _label(self, match: re.Match[bytes]) -> bytes:
        return f"<{self._names[match[0]]}>".encode()

    def _metrics(self, metrics: Mapping[str, Value]) -> dict[str, Value]:
        return {
            self.text(name): self.text(value) if isinstance(value, str) else value
            for name, value in metrics.items()
        }


def _mapped(file: Path) -> mmap.mmap:
    with file.open("rb") as opened:
        return mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ)


def _forms(value: str) -> Iterator[bytes]:
    """As it is, and as Python, JSON, CSV, a URL, an error's one line or base64 would spell it."""
    raw = os.fsencode(value)
    spelt = [value, repr(value)[1:-1], json.dumps(value)[1:-1], quote(raw, safe="")]
    spelt.append(value.replace('"', '""'))
    parts = [" ".join(value.split()), *map(str.strip, value.splitlines())]
    parts.append(base64.b64encode(raw).decode())
    yield from map(os.fsencode, (*spelt, *(part for part in parts if len(part) >= _LEAST_PART)))
