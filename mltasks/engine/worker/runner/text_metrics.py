"""Metrics in the lines that a program prints: the number after a name, or a pattern's group."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from .metrics import Metrics, Value

OWN_LINE = "rayrig: "

_MOST_LABELS = 50
_QUOTED_LENGTH = 500
_ESCAPE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x08\n]")
_DECIMAL = r"[-+\u2212]?(?:(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:e[-+]?[0-9]+)?|nan|inf(?:inity)?)"
# Not the start of 0,93, 1,234.5, 12:30, 0.3/0.4 or 1.2k.
_NUMBER = re.compile(
    rf"(?i)(?:(?P<part>[0-9]+) ?/ ?(?P<whole>[0-9]+)|(?P<decimal>{_DECIMAL}))"
    r"(?:m?s)?(?![\w:]|[.,/]\.?[0-9])"
)
_BEFORE_NUMBER = (
    r"(?:'?(?: ?[(\[]%[)\]])?"
    r"(?:\s*(?:[:=]|[-=]>)\s*|\s*[|\u2502]\s*(?=\S+\s*[|\u2502])"
    r"|\s+(?:(?:is|was):?\s+|of (?![0-9]+ [a-z]))?))"  # Not "accuracy of 500 images",
    r"(?![0-9]+%\|)"  # nor a progress bar's title.
    r"(?:tensor\(|np\.float\d+\(|array\(|')?"
    r"(?=[-+\u2212]?(?:\.?[0-9]|nan\b|inf(?:inity)?\b))"
)
_BETWEEN_WORDS = r"(?:\s+|[_./-]|: )?"
# What stands directly before a name, and may be a part of it: val_loss, test loss, top-5 accuracy.
_QUALIFIER = re.compile(r"(?i)(?<![\w./@-])(?:[^\W\d][\w./@-]*|top \d+ )?(?:(?<=\w) )?\Z")
_NO_QUALIFIER = re.compile(r"(?i)(?:info|debug|warning|the|an?|and|with|nan|inf) ")
_PART_OF_DATA = re.compile(r"(?i)(?<![a-z])(train|val|eval|dev|test)(?:ing|id|idation)?(?![a-z])")
_EPOCH = re.compile(r"(?i)(?<![\w-])(?<!per )(?<!best )epoch'?[\s:=#\[]*([0-9]+(?:\.[0-9]+)?)")


class _Match(NamedTuple):
    value: Value  # None: it is not clear which number is meant.
    line: str


class _Captured:
    """A metric of --capture. All its matches have the same label, which is empty."""

    def __init__(self, name: str, pattern: str) -> None:
        self.name, self._pattern = name, re.compile(pattern)
        self.last: dict[str, _Match] = {}

    def read(self, line: str) -> Iterator[tuple[str, _Match]]:
        for match in self._pattern.finditer(line):
            if match[1] is not None:
                number = _NUMBER.fullmatch(match[1].strip().rstrip("%").rstrip())
                self.last[""] = _Match(_value(number) if number else match[1], line)
                yield "", self.last[""]

    def label(self) -> str | None:
        return "" if self.last else None

    def notice(self) -> str | None:
        return None if self.last else f'it printed no line that matches --capture "{self.name}".'


class _Named:
    """A metric that follows its name. A longer name, such as "val loss", is another label."""

    def __init__(self, name: str) -> None:
        self.name = name
        words = [re.escape(word) for word in re.split(r"[\s_./-]+", name) if word] or ["(?!)"]
        self._pattern = re.compile(f"(?i)({_BETWEEN_WORDS.join(words)}){_BEFORE_NUMBER}")
        self._last_word = re.compile(f"(?i)({words[-1]}){_BEFORE_NUMBER}")
        self.last: dict[str, _Match] = {}  # By what stands before the name.
        self._alike: dict[str, None] = {}  # The labels that end as the name does.
        self._parts: dict[str, None] = {}  # Of the data, where the bare name is printed for each.

    def read(self, line: str) -> Iterator[tuple[str, _Match]]:
        if not (alike := list(self._last_word.finditer(line))):
            return
        if len(self._alike) < _MOST_LABELS:
            self._alike.update(dict.fromkeys(_qualifier(match) + match[1] for match in alike))
        for match in self._pattern.finditer(line):
            label = _qualifier(match).lower()
            if label[-1:].strip() or (label and len(self.last) > _MOST_LABELS):
                continue  # As val_loss, which is never taken for loss.
            if not label:
                parts = _PART_OF_DATA.findall(line[max(0, match.start() - 200) : match.end(1)])
                self._parts.update(dict.fromkeys(map(str.lower, parts[-1:])))
            number = _NUMBER.match(line, match.end())
            self.last[label] = _Match(_value(number) if number else None, line)
            yield label, self.last[label]

    def label(self) -> str | None:
        """The bare name, or else the only longer one."""
        return "" if "" in self.last else next(iter(self.last)) if len(self.last) == 1 else None

    def notice(self) -> str | None:
        name, label = self.name, self.label()
        longer = _listed([each + name for each in self.last if each])
        fix = "Give --metric the whole name, or a pattern with --capture NAME=REGEX."
        if label is None and self.last:
            return f'it printed {longer}, and "{name}" could be any of them. {fix}'
        if label is None:
            alike = f", only after {_listed(list(self._alike))}" if self._alike else ""
            return f'it printed no number after "{name}"{alike}. {fix}' if alike else None
        if self.last[label].value is None:
            return f'what it last printed after "{name}" is not one plain number. {fix}'
        if label:
            return f'"{name}" was taken from {longer}. If that is meant, give it as --metric.'
        if len(self._parts) > 1:
            parts = _listed(list(self._parts))
            return f'it printed "{name}" for {parts}, and the last was taken. {fix}'
        return f'"{name}" was taken where it stands alone, not from {longer}.' if longer else None


class TextMetrics:
    """`sought` has each metric's pattern, or "" for one that follows its name."""

    def __init__(self, sought: Mapping[str, str]) -> None:
        self._readers = {
            name: _Captured(name, pattern) if pattern else _Named(name)
            for name, pattern in sought.items()
        }
        self._epoch: Value = None  # The last that the program has printed.
        self._points = 0
        self._pending: dict[tuple[str, str], _Match] = {}  # By name and label.
        self._last_point: dict[str, _Match] = {}
        self._prints_within_epochs = False  # A metric more than once, as for each batch.

    def add(self, raw: bytes) -> Iterator[Metrics]:
        """Yields a point of the curve once a later one begins.

        So an epoch counts by its last value, and a trial is never stopped for its final one.
        """
        if not self._readers:
            return
        line = _ESCAPE.sub("", raw.decode(errors="replace"))
        if line.startswith(OWN_LINE):
            return
        found = {
            (name, label): match
            for name, reader in self._readers.items()
            for label, match in reader.read(line)
        }
        marked = _EPOCH.search(line)
        epoch = _number(marked[1]) if marked else self._epoch
        is_next = epoch != self._epoch or (epoch is None and found.keys() & self._pending.keys())
        point = self._take_point() if is_next else None
        self._epoch = epoch
        self._prints_within_epochs |= bool(found.keys() & self._pending.keys())
        self._pending.update(found)
        if point:
            yield point

    def draft(self) -> Metrics | None:
        """The point that `add` holds back, if this program's first value of an epoch is its last.

        Without it, a watcher would see each epoch only when the next has ended.
        """
        if self._prints_within_epochs or (self._epoch is None and not self._points):
            return None
        return self._as_point(self._pending_matches())

    def last_point(self) -> Metrics | None:
        """One point alone makes no curve."""
        return self._take_point() if self._points else None

    def leave_to_json(self, metrics: Mapping[str, object]) -> None:
        """JSON that has a name counts before text. A pattern counts before both."""
        for name in metrics.keys() & self._readers.keys():
            if isinstance(self._readers[name], _Named):
                del self._readers[name]

    def metrics(self) -> Metrics:
        return {name: match.value for name, match in self._matches()}

    def sources(self, *, is_stopped: bool = False) -> str:
        """For the log. A stopped trial has the metrics of the point that it was stopped for."""
        return "".join(
            f'{OWN_LINE}"{name}" is {value}, from the line: {_shortened(line.strip())}\n'
            for name, (value, line) in (self._last_point.items() if is_stopped else self._matches())
        )

    def notices(self) -> list[str]:
        return [notice for reader in self._readers.values() if (notice := reader.notice())]

    def _matches(self) -> Iterator[tuple[str, _Match]]:
        for name, reader in self._readers.items():
            if (label := reader.label()) is not None and reader.last[label].value is not None:
                yield name, reader.last[label]

    def _take_point(self) -> Metrics | None:
        matches, self._pending = self._pending_matches(), {}
        if point := self._as_point(matches):
            self._points, self._last_point = self._points + 1, matches
        return point

    def _pending_matches(self) -> dict[str, _Match]:
        return {
            name: match
            for (name, label), match in self._pending.items()
            if name in self._readers
            and label == self._readers[name].label()
            and match.value is not None
        }

    def _as_point(self, matches: Mapping[str, _Match]) -> Metrics | None:
        epoch = self._points + 1 if self._epoch is None else self._epoch
        values = {name: match.value for name, match in matches.items()}
        return {"epoch": epoch, **values} if values else None


def _qualifier(match: re.Match[str]) -> str:
    before = match.string[max(0, match.start() - 80) : match.start()]
    found = _QUALIFIER.search(before)
    if found is None:  # The end of a word that starts with a digit, such as 2nd_.
        return "" if before[-1:].isspace() else before[-1:]
    return "" if _NO_QUALIFIER.fullmatch(found[0]) or not found[0].strip() else found[0]


def _value(number: re.Match[str]) -> Value:
    if number["decimal"]:
        return _number(number["decimal"].replace("\u2212", "-"))
    return float(number["part"]) / whole if (whole := float(number["whole"])) else math.nan


def _number(text: str) -> float:
    return int(text) if re.fullmatch(r"[-+]?[0-9]{1,18}", text) else float(text)


def _shortened(line: str) -> str:
    """Between words, since a part of a secret would not be masked."""
    is_long = len(line) > _QUOTED_LENGTH
    return line[:_QUOTED_LENGTH].rpartition(" ")[0] + " ..." if is_long else line


def _listed(names: list[str]) -> str:
    return ", ".join(f'"{name}"' for name in names[:8])
