"""Which columns {args} or {overrides} passes to a command, and under which names."""

import re
from collections.abc import Mapping, Sequence

from mltasks.argument_lists import option_for
from mltasks.plan import is_seed
from mltasks.planning.findings import Findings
from mltasks.planning.user_code.source_scan import OptionKind
from mltasks.sheets.grid import kinds
from mltasks.sheets.grid.cells import Parameter
from mltasks.sheets.grid.notation import CellError
from rayrig_common.messages import key_of, nearest, quoted

_NAMES = {"args": re.compile(r"-{0,2}\w[\w.:/-]*"), "overrides": re.compile(r"(\+\+?|~)?[\w./@-]+")}
_SEVERAL = re.compile(r"[^\s|] +[^\s|]")
_BOOLEAN = re.compile(r"(?i)(^|\|)\s*(true|false)\s*($|\|)")


class ScriptOptions:
    """`declared` has the options that the script's source shows, which may not be all."""

    def __init__(
        self, placeholder: str, declared: Mapping[str, OptionKind], findings: Findings
    ) -> None:
        self._placeholder, self._findings = placeholder, findings
        self._declared = declared if placeholder == "args" else {}
        self._seed_column: str | None = None

    def knows(self, header: str) -> bool:
        return self._option(header) is not None

    def name_of(self, header: str) -> str:
        """The header, or the script's spelling of it. Raises CellError if it cannot be passed."""
        name, option = header, self._option(header)
        if option and option != option_for(header):
            name = option.removeprefix("--")
        if not _NAMES[self._placeholder].fullmatch(name):
            raise CellError(
                f"{{{self._placeholder}}} passes a column by its name, which {quoted(header)} "
                'cannot be. Spell it as the script does, or start it with "note:".'
            )
        if self._declared and not option:
            alike = nearest(header, self._declared)
            hint = f" (is {alike} meant?)" if alike else ""
            self._findings.column_notice(header, f"Not among the script's options{hint}")
        if is_seed(header):
            self._seed_column = name
        return name

    def parameter(self, header: str, texts: Sequence[str]) -> Parameter:
        name = self.name_of(header)
        kind = self._declared.get(option_for(name))
        if kind == "flag":
            return kinds.switch(name)
        if kind and any(map(_BOOLEAN.search, texts)):
            fix = (
                f"Give it a column no-{name}"
                if kind == "on by default"
                else f"Write {option_for(name)} {{{name}}} in the command"
            )
            raise CellError(
                f"{{args}} leaves {option_for(name)} out for false, but the script does not "
                f"declare it as a flag that is off unless given. {fix}."
            )
        if kind == "values" and any(_SEVERAL.search(text) for text in texts if ".." not in text):
            self._findings.column_notice(
                header,
                "The script takes several values here, but a cell is one argument. Give each a "
                "column, and name them in the command, as in --sizes {first} {second}",
            )
        return kinds.inferred(name, texts)

    def left_out(self, header: str) -> None:
        """Take note of a label, a note or a resource."""
        if self.knows(header):
            self._findings.column_notice(
                header, "The script has such an option, but only a {placeholder} would pass it"
            )

    def seed_for_repeats(self) -> str | None:
        option = self._option("seed")
        if name := self._seed_column or (option and option.removeprefix("--")):
            return name
        self._findings.notice(
            f"Repeats get the same arguments from {{{self._placeholder}}}, and differ only in "
            "RAYRIG_SEED. To pass each its seed, add a seed column, or {seed} to the command."
        )
        return None

    def _option(self, header: str) -> str | None:
        exact = (each for each in (option_for(header), f"-{header}") if each in self._declared)
        alike = [option for option in self._declared if key_of(option) == key_of(header)]
        is_clear = len(alike) == 1 and len(key_of(header)) > 1  # -n and -N are two options.
        return next(exact, alike[0] if is_clear else None)
