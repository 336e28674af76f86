"""The {placeholders} of a command. Nodes import this, so it keeps to the standard library."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from mltasks.plan import Value
from mltasks.tables.text import key_of

HARMLESS_TO_A_SHELL = re.compile(r"[\w.,:/@%+=-]+")

# A shell's ${HOME}, awk's {print $1} and JSON's {"a": 1} are none of ours.
_PLACEHOLDER = r"(?<!\$)\{(?P<name>\w[\w .%/()-]*)\}"
_PLAIN = re.compile(_PLACEHOLDER)
_WITH_ESCAPES = re.compile(r"\{\{|\}\}|" + _PLACEHOLDER)


def placeholders(word: str) -> Iterator[str]:
    return (match["name"] for match in _pattern(word).finditer(word) if match["name"])


def column_for(placeholder: str, headers: Iterable[str]) -> str | None:
    """The header that a placeholder means: {learning_rate} finds "Learning Rate"."""
    alike = [header for header in headers if key_of(header) == key_of(placeholder)]
    return placeholder if placeholder in alike else next(iter(alike), None)


def fill(words: Sequence[str], params: Mapping[str, Value]) -> list[str]:
    """A trial's arguments. The words are already split, so no value can add another."""

    def replacement(match: re.Match[str]) -> str:
        name = match["name"]
        if name is None:
            return match[0][0]
        value = params[name if name in params else column_for(name, params) or name]
        return str(value).lower() if isinstance(value, bool) else str(value)

    return [_pattern(word).sub(replacement, word) for word in words]


def _pattern(word: str) -> re.Pattern[str]:
    # Only a word that doubles an opening brace doubles closing ones, so {"a": {x}} needs no escape.
    return _WITH_ESCAPES if "{{" in word else _PLAIN
