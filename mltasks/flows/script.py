"""A step's `run`: checking its placeholders, and following the files that it names."""

import contextlib
import re
import shlex
from collections.abc import Collection, Mapping
from pathlib import Path

from mltasks.flows.definition import StepDefinition
from mltasks.placeholders import names_in
from mltasks.planning.user_code.paths import SCRIPT_SUFFIXES, is_file, path_words
from rayrig_common.errors import InputError
from rayrig_common.messages import nearest

_BUILT_NAME = re.compile(r"""[\w./*-]*(?:(?<!\$)\{[\w .-]+\}["']?[\w./*-]*)+""")
_VARIABLE = re.compile(r"\$?\{\w+\}|\$\w+")
_OUTPUT = re.compile(r"(?:\s\d?>>?|>>|\b(?:tee(?: -a)?|touch|mkdir(?: -p)?) ) *[^\s;|&]+")


def check_placeholders(definition: StepDefinition, steps: Collection[str]) -> None:
    """Other braces may be awk's or Python's, so only what is surely meant for us is refused."""
    known = {
        "out",
        *definition.after,
        *definition.params,
        *(["file"] if definition.foreach else []),
    }
    for name in names_in(definition.work):
        if name in known:
            continue
        if name == "file":
            cause = "there is no foreach. Add one, or double the braces."
        elif name in steps and f"{{{name}}}/" in definition.work:
            cause = f"that step is not among its needs. Add `needs: [{name}]`."
        elif f"{{{name}}}/" in definition.work and (alike := nearest(name, known, likeness=0.65)):
            cause = f"there is no such placeholder. Did you mean {{{alike}}}?"
        else:
            continue
        raise InputError(f"run has {{{name}}}, but {cause}")


def as_command(definition: StepDefinition) -> tuple[str, ...]:
    """The script as a command that names the same files of the flow's folder."""
    elsewhere = {"out", *definition.after}
    built = [re.sub("[\"']", "", word) for word in _BUILT_NAME.findall(definition.work)]
    words = {word for word in built if elsewhere.isdisjoint(names_in(word))}
    rest = _BUILT_NAME.sub("-", definition.work)
    words |= _script_words(rest)
    with contextlib.suppress(ValueError):  # A here-document may hold a lone quote.
        words.update(filter(_is_one_name, shlex.split(rest, comments=True)))
    return ("bash", *sorted(words))


def with_scripts_relative(script: str, root: Path) -> str:
    """Code in the flow's folder is shipped and tracked, even if it is named by its full path."""

    def relative(match: re.Match[str]) -> str:
        is_code = Path(match[1]).suffix.lower() in SCRIPT_SUFFIXES and is_file(root / match[1])
        return f"./{match[1]}" if is_code else match[0]

    return re.sub(rf"(?<![\w./-]){re.escape(str(root))}/([\w./-]+)", relative, script)


def with_paths_moved(script: str, moved: Mapping[str, str]) -> str:
    """What lies above the flow's folder has another name in the copy that steps run in."""
    for old in sorted(moved, key=len, reverse=True):
        script = re.sub(rf"(?<![\w./-]){re.escape(old)}", moved[old].replace("\\", r"\\"), script)
    return script


def _is_one_name(word: str) -> bool:
    """Whether a quoted word might be a file's name that `path_words` would take apart."""
    return path_words(word) != [word] and not re.search(r"[{}$\n]", word)


def _script_words(script: str) -> set[str]:
    """With * for a variable, and without the files that output is sent to."""
    return set(path_words(_VARIABLE.sub("*", _OUTPUT.sub(" ", script))))
