"""Checking a row for the user's function or command, and finding what it depends on."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from mltasks.grid import kinds
from mltasks.grid.cells import Parameter
from mltasks.grid.selection import LABELS
from mltasks.placeholders import column_for, fill, placeholders
from mltasks.plan import Value
from mltasks.planning import controls
from mltasks.planning.findings import Findings
from mltasks.planning.own.bundle import Bundle
from mltasks.planning.own.program import Program
from mltasks.planning.own.values import inferred
from mltasks.planning.scheme import Work, WorkError
from mltasks.tables.text import key_of, quoted, suggestion

_HARMLESS = re.compile(r"[\w.,:/@%+=-]+")  # To a shell.


class OwnScheme:
    def __init__(
        self, program: Program, grid: Path, folders: Sequence[Path], findings: Findings
    ) -> None:
        self._program = program
        self._findings = findings
        self._bundle = Bundle(program, grid, folders, findings)
        self.trainer = self._bundle.trainer
        # Such as data/{name}.csv, which may name a file once it is filled in.
        self._patterns = [
            word.rpartition("=")[2]
            for word in program.trainer.target
            if any(placeholders(word)) and "." in word.replace("/", ".") and " " not in word
        ]
        self._keys = set(program.placeholders)
        self._arguments: set[str] = set()
        if program.trainer.kind == "function":
            for references in self._bundle.references:
                self._keys |= references.keys
                self._arguments |= references.arguments
        self._known = {key_of(key): key for key in sorted(self._keys) if key_of(key)}
        self._unhashed = {"seed"}
        # The parameter that each placeholder means. Stacked tables may each spell it their own way.
        self._columns: dict[str, list[str]] = {name: [] for name in program.placeholders}

    def knows(self, header: str) -> bool:
        return key_of(header) in self._known or key_of(header) in (*LABELS, "seed")

    def suffices(self, header: Sequence[str]) -> bool:
        return all(column_for(name, [*header, "seed"]) for name in self._program.placeholders)

    def parameter(self, header: str, texts: Sequence[str]) -> Parameter | None:
        """Notes and resources reach the code only if it asks for them by name."""
        key = key_of(header)
        asked = key in self._known and not header.startswith("#")
        if not asked and (controls.is_note(header) or controls.control(header)):
            return None
        name = header
        if asked and self.trainer.kind == "function" and header not in self._keys:
            name = self._known[key]  # The code says params["lr"], and the header LR.
        if controls.is_seed(header):
            self._unhashed.add(name)
            return replace(controls.SEED, name=name)
        if key in LABELS and not asked and header not in self._arguments:
            self._unhashed.add(name)
            return kinds.note(name)
        if texts and not asked and self.trainer.kind == "command":
            self._findings.notice(
                f"Column {quoted(header)} has no effect: the command has no {{{header}}} in it."
            )
        return inferred(name, texts)

    def missing(self, names: Iterable[str]) -> Sequence[str]:
        names = [*names, "seed"]
        problems = []
        for placeholder in self._program.placeholders:
            if column := column_for(placeholder, names):
                self._columns[placeholder].append(column)
            else:
                problems.append(
                    f"--command has {{{placeholder}}}, but there is no such column. "
                    f"{suggestion(placeholder, names)} For plain braces, double them."
                )
        return problems

    def asks_for_work(self, names: Iterable[str]) -> bool:
        return True  # A row of empty cells may well mean the code's own defaults.

    def work(self, values: Mapping[str, Value], seed: int) -> Work:
        params = dict(values)
        if "seed" in self._known and self._columns and not any(map(controls.is_seed, params)):
            params["seed"] = seed
        if faults := dict(self._command_faults(params)):
            raise WorkError(faults)
        hashed: dict[str, object] = {}
        for name, value in params.items():
            if name in self._unhashed:
                continue
            hashed[name] = value
            if isinstance(value, str) and (named := self._bundle.named(name, value)):
                params[name] = named.text
                hashed[name] = [value, named.digest]
        filled = (self._bundle.named("", word) for word in fill(self._patterns, params))
        return Work(params, [self._bundle.digest, hashed, [it.digest for it in filled if it]])

    def files(self) -> Mapping[str, str]:
        return self._bundle.files()

    def _command_faults(self, params: Mapping[str, Value]) -> Iterator[tuple[str, str]]:
        for placeholder, spellings in self._columns.items():
            column = next((name for name in spellings if name in params), spellings[0])
            text = str(params.get(column))
            if column not in params and not controls.is_seed(column):
                fix = 'Fill it in; "" is an empty argument.'
                yield column, f"the command needs {{{placeholder}}}, but the cell is empty. {fix}"
            elif placeholder in self._program.in_shell_script and not _HARMLESS.fullmatch(text):
                fix = f"Pass it as an argument: sh -c 'program \"$1\"' sh {{{placeholder}}}"
                yield column, f"the shell would read {quoted(text)} as code. {fix}"
