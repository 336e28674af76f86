"""The words of a command or of a shell script."""

import re

SCRIPT_SUFFIXES = {".py", ".sh", ".bash", ".r", ".jl", ".js", ".mjs", ".ts", ".rb", ".pl", ".lua"}
SCRIPT_SUFFIXES |= {".m", ".php", ".awk", ".go", ".java", ".jar"}

_WORD = re.compile(r"[\w.*+@~/-]+")
_VARIABLE = re.compile(r"\$?\{\w+\}|\$\w+")
_OUTPUT = re.compile(r"(?:\s\d?>>?|>>|\b(?:tee(?: -a)?|touch|mkdir(?: -p)?) ) *[^\s;|&]+")


def words_in(text: str) -> list[str]:
    return _WORD.findall(text)


def script_words(script: str) -> set[str]:
    """With * for a variable, and without the files that output is sent to."""
    return set(words_in(_VARIABLE.sub("*", _OUTPUT.sub(" ", script))))
