"""Checking that a grid can fill in a command's placeholders."""

from collections.abc import Iterable, Iterator, Mapping

from mltasks.placeholders import HARMLESS_TO_A_SHELL, column_for
from mltasks.plan import Value, is_seed
from mltasks.planning.user_code.program import Program
from rayrig_common.messages import quoted, suggestion


class Blanks:
    """The placeholders that need a column. Every trial has a seed, so {seed} is not among them."""

    def __init__(self, program: Program) -> None:
        self.wants_seed = any(map(is_seed, program.placeholders))
        self._in_shell_script = program.in_shell_script
        # Tables below one another may each spell a column in their own way.
        self._columns: dict[str, list[str]] = {
            name: [] for name in program.placeholders if not is_seed(name)
        }

    def unmatched(self, headers: Iterable[str]) -> list[str]:
        headers = list(headers)
        return [name for name in self._columns if column_for(name, headers) is None]

    def match(self, headers: Iterable[str]) -> Iterator[str]:
        """Take note of a table's columns, and give the problems of those that it lacks."""
        headers = list(headers)
        for name, columns in self._columns.items():
            if column := column_for(name, headers):
                columns.append(column)
            else:
                yield (
                    f"--command has {{{name}}}, but there is no such column. "
                    f"{suggestion(name, headers)} For plain braces, double them."
                )

    def faults(self, params: Mapping[str, Value]) -> Iterator[tuple[str, str]]:
        """Each column whose value cannot go into the command, with cause and fix."""
        for name, columns in self._columns.items():
            column = next((column for column in columns if column in params), columns[0])
            text = str(params.get(column))
            if column not in params:
                fix = 'Fill it in; "" is an empty argument.'
                yield column, f"the command needs {{{name}}}, but the cell is empty. {fix}"
            elif name in self._in_shell_script and not HARMLESS_TO_A_SHELL.fullmatch(text):
                fix = f"Pass it as an argument: sh -c 'program \"$1\"' sh {{{name}}}"
                yield column, f"the shell would read {quoted(text)} as code. {fix}"
