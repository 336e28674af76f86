"""--command TEMPLATE: its words, the folder that it runs in, and the columns that fill it in."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path

from mltasks.argument_lists import LISTS
from mltasks.placeholders import HARMLESS_TO_A_SHELL, column_for, list_in, placeholders
from mltasks.plan import Trainer, Value, is_seed
from mltasks.planning.user_code.paths import SCRIPT_SUFFIXES, is_file, path_words
from mltasks.planning.user_code.project import Program
from mltasks.planning.user_code.shipping import is_environment
from rayrig_common.errors import InputError
from rayrig_common.messages import quoted, suggestion
from rayrig_common.text import missing_file_hint

_SHELLS = {"sh", "bash", "dash", "zsh", "ksh", "fish"}
_SHELL_SYNTAX = re.compile(r"\|\|?|&&?|;|[12&]?>>?(&[12]|/.*)?|<")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_FORMATTED = re.compile(r"(?<![${])\{(\w+)(?::[0-9.]*[defgs%]|![rs])\}")
_SYSTEM_FOLDERS = {"bin", "sbin", "libexec"}


def read_command(
    template: str, folders: Sequence[Path], root: Path | None = None, given: Sequence[str] = ()
) -> Program:
    """The placeholders that are `given` need no column."""
    words = _split(template)
    if _ASSIGNMENT.match(words[0]):
        words.insert(0, "env")
    if "/" in words[0] and is_environment(Path(words[0]).parent.parent):
        words[0] = str(Path(words[0]).absolute())  # It is not in the copy that trials run in.
    root = root or _root(words, folders)
    if script := _script(words):
        path = root / script
        if not is_file(path):
            raise InputError(f"--command: there is no file {script}.{missing_file_hint(path)}")
        if script == words[0] and not os.access(path, os.X_OK):
            raise InputError(f"--command: {script} is not executable. Run chmod +x {script}.")
        if Path(script).is_absolute() or ".." in Path(script).parts:
            # Nodes have no such path, so it is made relative to a folder that is shipped.
            path = path.parent.resolve() / path.name
            if not path.is_relative_to(root) or root.parent == root or root == Path.home():
                root = path.parent
            words[words.index(script)] = f"./{path.relative_to(root)}"
    names = [name for word in words for name in placeholders(word) if name not in given]
    lists = list(dict.fromkeys(name for name in map(list_in, words) if name not in (None, *given)))
    if len(lists) > 1:
        raise InputError(
            f"--command: {{{lists[0]}}} passes every parameter. Remove {{{lists[1]}}}."
        )
    modules = (f"/{name.replace('.', '/')}" for flag, name in pairwise(words) if flag == "-m")
    return Program(
        Trainer("command", tuple(words)),
        root,
        entries=tuple(word for word in [_script(words)] if word),
        placeholders=tuple(dict.fromkeys(names)),
        in_shell_script=tuple(placeholders(_shell_script(words))),
        modules=tuple(module + end for module in modules for end in (".py", "/__main__.py")),
        passes_all=next(iter(lists), None),
    )


def _split(template: str) -> list[str]:
    if formatted := _FORMATTED.search(template):
        raise InputError(
            f"--command: {formatted[0]} cannot have a format. Write {{{formatted[1]}}}."
        )
    # A placeholder such as {Learning Rate} stays in one word without the need for quotes.
    spaced = {name: name.replace(" ", "\0") for name in placeholders(template)}
    for name, joined in spaced.items():
        template = template.replace(f"{{{name}}}", f"{{{joined}}}")
    try:
        words = [word.replace("\0", " ") for word in shlex.split(template)]
    except ValueError as error:
        raise InputError(f"--command cannot be split into words: {str(error).lower()}.") from None
    if not words:
        raise InputError("--command is empty. Write it as 'python train.py --lr {lr}'.")
    for word in words:
        if _SHELL_SYNTAX.fullmatch(word) and word in template.split():
            raise InputError(
                f'--command runs without a shell, so "{word}" would be a plain argument. '
                "Put the steps in a script, and run that."
            )
    return words


def _root(words: Sequence[str], folders: Sequence[Path]) -> Path:
    """The current folder, unless only the grid's has the files that the command names."""
    here = Path.cwd()
    named = [word for word in path_words(" ".join(words)) if not word.startswith("/")]
    modules = [
        f"{word.replace('.', '/')}{end}" for word in named for end in (".py", "/__main__.py")
    ]
    for folder in (here, *folders):
        if any(is_file(folder / name) for name in (*named, *modules)):
            return folder
    return here if folders[-1].is_relative_to(here) and here != Path.home() else folders[-1]


def _script(words: Sequence[str]) -> str | None:
    """The user's file that the command runs, if it can be told."""
    for before, word in zip(["", *words], words, strict=False):
        path = Path(word)
        if (
            any(placeholders(word))
            or re.search(r"^-|[=$*\n]", word)
            or before in ("-c", "-e", "-m")
        ):
            continue
        if path.is_absolute() and path.parent.name in _SYSTEM_FOLDERS:
            continue
        if not before and "/" in word and path.parent.name != "bin":
            return word if not path.is_absolute() or _has_shebang(path) else None
        # After an option it may be a file that is yet to be written.
        if path.suffix.lower() in SCRIPT_SUFFIXES and not before.startswith("--"):
            return word if not path.is_absolute() or is_file(path) else None
    return None


def _has_shebang(path: Path) -> bool:
    """Anything else with a full path is taken to be installed on the nodes."""
    try:
        with path.open("rb") as file:
            return file.read(2) == b"#!"
    except OSError:
        return False


def _shell_script(words: Sequence[str]) -> str:
    """The code that the command hands to a shell with -c."""
    for index, word in enumerate(words):
        if Path(word).name in _SHELLS:
            for option, following in zip(words[index + 1 :], words[index + 2 :], strict=False):
                if re.fullmatch(r"-[a-z]*c[a-z]*", option):
                    return following
    return ""


class PlaceholderColumns:
    """The placeholders that need a column. Every trial has a seed, so {seed} is not among them."""

    def __init__(self, program: Program) -> None:
        self.wants_seed = any(map(is_seed, program.placeholders))
        self._list = program.passes_all
        self._in_shell_script = program.in_shell_script
        # Tables below one another may each spell a column in their own way.
        self._columns: dict[str, list[str]] = {
            name: [] for name in program.placeholders if not is_seed(name)
        }

    def unmatched(self, headers: Iterable[str]) -> list[str]:
        headers = list(headers)
        needed = (name for name in self._columns if name != self._list)
        return [name for name in needed if column_for(name, headers) is None]

    def match(self, headers: Iterable[str]) -> Iterator[str]:
        """Take note of a table's columns, and give the problems of those that it lacks."""
        headers = list(headers)
        for name, columns in self._columns.items():
            if column := column_for(name, headers):
                columns.append(column)
            elif name == self._list:
                continue
            elif name in LISTS:
                yield (
                    f"--command: {{{name}}} stands for several arguments, so it must be a word "
                    f"of its own. For a shell, write sh -c 'program \"$@\"' sh {{{name}}}"
                )
            else:
                yield (
                    f"--command has {{{name}}}, but there is no such column. "
                    f"{suggestion(name, headers)} For plain braces, double them."
                )

    def faults(self, params: Mapping[str, Value]) -> Iterator[tuple[str, str]]:
        """Each column whose value cannot go into the command, with cause and fix."""
        for name, columns in self._columns.items():
            if not columns:  # It is {args}, which means a column only where there is one.
                continue
            column = next((column for column in columns if column in params), columns[0])
            text = str(params.get(column))
            if column not in params:
                fix = 'Fill it in; "" is an empty argument.'
                yield column, f"the command needs {{{name}}}, but the cell is empty. {fix}"
            elif name in self._in_shell_script and not HARMLESS_TO_A_SHELL.fullmatch(text):
                fix = f"Pass it as an argument: sh -c 'program \"$1\"' sh {{{name}}}"
                yield column, f"the shell would read {quoted(text)} as code. {fix}"
