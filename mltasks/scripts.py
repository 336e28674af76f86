"""The {placeholders} of a step's shell script. A value is always text, and never code."""

import re
from collections.abc import Mapping

from mltasks.placeholders import HARMLESS_TO_A_SHELL, fill
from mltasks.plan import Value

_SHELL = ("bash", "-eo", "pipefail", "-c")
_TOKEN = re.compile(
    r"(?<!\$)(?:\{(?P<escaped>\{[\w .-]+\})\}|\{(?P<name>[\w .-]+)\})"
    r"|\\[\\\"'$]|\$\(|[\"'()]|(?P<comment>(?<!\S)#)|\n"
)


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
