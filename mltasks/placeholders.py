"""The {placeholders} of a command, or of a step's shell script. A value is text, and never code.

Nodes import this, so it keeps to the standard library.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from mltasks.argument_lists import LISTS, arguments_for
from mltasks.plan import Value
from rayrig_common.messages import key_of

HARMLESS_TO_A_SHELL = re.compile(r"[\w.,:/@%+=-]+")

# A shell's ${HOME}, awk's {print $1} and JSON's {"a": 1} are none of ours.
_PLACEHOLDER = r"(?<!\$)\{(?P<name>\w[\w .%/()-]*)\}"
_PLAIN = re.compile(_PLACEHOLDER)
_WITH_ESCAPES = re.compile(r"\{\{|\}\}|" + _PLACEHOLDER)

_SHELL = ("bash", "-eo", "pipefail", "-c")
_TOKEN = re.compile(
    r"(?<!\$)(?:\{(?P<escaped>\{[\w .-]+\})\}|\{(?P<name>[\w .-]+)\})"
    r"|\\[\\\"'$]|\$\(|[\"'()]|(?P<comment>(?<!\S)#)|\n"
)


def placeholders(word: str) -> Iterator[str]:
    return (match["name"] for match in _pattern(word).finditer(word) if match["name"])


def column_for(placeholder: str, headers: Iterable[str]) -> str | None:
    """The header that a placeholder means: {learning_rate} finds "Learning Rate"."""
    alike = [header for header in headers if key_of(header) == key_of(placeholder)]
    return placeholder if placeholder in alike else next(iter(alike), None)


def command_line(
    words: Sequence[str], params: Mapping[str, Value], given: Mapping[str, Value] | None = None
) -> list[str]:
    """A trial's arguments. What a flow has `given` is passed only where a placeholder names it."""
    values = {**params, **(given or {})}
    taken = {column_for(name, params) for word in words for name in placeholders(word)}
    arguments = []
    for word in words:
        name = list_in(word)
        if name and column_for(name, values) is None:
            arguments += arguments_for(name, params, taken)
        else:
            arguments += fill([word], values)
    return arguments


def list_in(word: str) -> str | None:
    """The placeholder that this word is, if it stands for several parameters, as {args} does."""
    return word[1:-1] if word[1:-1] in LISTS and word[0] + word[-1] == "{}" else None


def fill(words: Sequence[str], params: Mapping[str, Value]) -> list[str]:
    """The words are already split, so no value can add another."""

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


def names_in(script: str) -> list[str]:
    """All that is written like a placeholder, be it awk's {print}."""
    return [token["name"] for token in _TOKEN.finditer(script) if token["name"]]


def script_command(script: str, values: Mapping[str, Value]) -> list[str]:
    """The command that runs it. Braces around anything but a name in `values` are left alone."""
    quoting, arguments = _Quoting(), []

    def replacement(token: re.Match[str]) -> str:
        if token["escaped"] and token["escaped"][1:-1] in values:
            return token["escaped"]
        if token["name"] not in values:
            quoting.read(token[0])
            return token[0]
        (text,) = fill([token[0]], values)
        if HARMLESS_TO_A_SHELL.fullmatch(text):
            return text
        # A variable's value is not parsed, even where the quoting around it has been misjudged.
        arguments.append(text)
        return quoting.one_word(f"${{rayrig_{len(arguments)}}}")

    body = _TOKEN.sub(replacement, script)
    opening = "".join(f"rayrig_{n}=${{{n}}}; " for n in range(1, len(arguments) + 1))
    return [*_SHELL, f"{opening}set --; {body}" if arguments else body, "bash", *arguments]


class _Quoting:
    """Which quotes, comment or $( ) the shell is in at some point of a script."""

    def __init__(self) -> None:
        self._closers = [""]

    def read(self, token: str) -> None:
        closer = self._closers[-1]
        if token == closer or (closer == "'" and token == "\\'"):
            self._closers.pop()
        elif token == "$(" and closer not in ("'", "\n"):
            self._closers.append(")")
        elif closer in ("", ")") and token in ("'", '"', "(", "#"):
            self._closers.append({"(": ")", "#": "\n"}.get(token, token))

    def one_word(self, variable: str) -> str:
        return {'"': variable, "'": f"'\"{variable}\"'"}.get(self._closers[-1], f'"{variable}"')
