"""The settings under a YAML file's one heading, each with its line."""

import re
from collections.abc import Callable, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Self, TypeVar

import yaml

from provision.inventory.listing import ListError

T = TypeVar("T")


class Section:
    """Values are read as they were typed: to YAML, a time of 12:00 is the number 720."""

    def __init__(self, name: str, path: Path, body: yaml.Node) -> None:
        if not (isinstance(body, yaml.MappingNode) or _is_empty(body)):
            raise ListError(f'"{name}:" takes settings, indented below it.', _line(body))
        self.name, self.path = name, path
        pairs = body.value if isinstance(body, yaml.MappingNode) else []
        self._values: dict[str, yaml.Node] = {str(key.value): value for key, value in pairs}
        self._lines = {str(key.value): _line(key) for key, _ in pairs}

    @classmethod
    def only_one_in(cls, text: str, path: Path) -> Self:
        documents = yaml.compose_all(text.expandtabs(), yaml.SafeLoader)
        (key, body), *others = next(each for each in documents if not _is_empty(each)).value
        for stray, _ in others:
            raise ListError(
                f'"{stray.value}" stands beside "{key.value}". A file names one place, and its '
                "settings are indented below it.",
                _line(stray),
            )
        return cls(key.value, path, body)

    def allow(self, names: Sequence[str]) -> None:
        for name in self._values:
            if name not in names:
                close = get_close_matches(name.lower(), names, n=1)
                advice = f'Did you mean "{close[0]}"?' if close else f"Use {', '.join(names)}."
                raise ListError(f'"{name}" is not a setting. {advice}', self._lines[name])

    def value(self, name: str, parse: Callable[[str], T]) -> T | None:
        """None if it is left out or empty. `parse` raises ListError."""
        node = self._values.get(name)
        if node is None or _is_empty(node):
            return None
        try:
            return parse(_text(node))
        except ListError as error:
            raise ListError(f"{name}: {error}", self._lines[name]) from None

    def text(self, name: str, pattern: str, example: str) -> str | None:
        def parse(text: str) -> str:
            if not re.fullmatch(pattern, text, re.ASCII):
                raise ListError(f'"{text}" is not understood. Write {example}.')
            return text

        return self.value(name, parse)

    def lines(self, name: str) -> tuple[str, ...]:
        """A list, or the lines of a text."""
        node = self._values.get(name)
        if isinstance(node, yaml.SequenceNode):
            return tuple(_text(item) for item in node.value if not _is_empty(item))
        return self.value(name, lambda text: tuple(text.splitlines())) or ()

    def error(self, name: str, message: str) -> ListError:
        return ListError(message, self._lines.get(name))


def _text(node: yaml.Node) -> str:
    if not isinstance(node, yaml.ScalarNode):
        raise ListError("one value is expected here. Put it in quotes.", _line(node))
    return str(node.value).strip()


def _is_empty(node: yaml.Node) -> bool:
    return node.tag.endswith(":null") or node.value == ""


def _line(node: yaml.Node) -> int:
    return node.start_mark.line + 1
