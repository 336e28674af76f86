"""Checking a row for the user's function or command, and finding the files that it names."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from mltasks.placeholders import column_for
from mltasks.plan import LABELS, Value, is_seed
from mltasks.planning import controls
from mltasks.planning.findings import Findings
from mltasks.planning.schema import Work, WorkError
from mltasks.planning.user_code.command import PlaceholderColumns
from mltasks.planning.user_code.project import NamedPath, Program, Project
from mltasks.planning.user_code.script_options import ScriptOptions
from mltasks.planning.user_code.source_scan import SourceScan
from mltasks.planning.versions.manifest import Inputs
from mltasks.sheets.grid import kinds
from mltasks.sheets.grid.cells import Parameter
from mltasks.sheets.grid.kinds import inferred
from rayrig_common.errors import InputError
from rayrig_common.messages import key_of


class UserCodeSchema:
    def __init__(
        self, program: Program, grid: Path, folders: Sequence[Path], findings: Findings
    ) -> None:
        self._findings = findings
        self._placeholders = PlaceholderColumns(program)
        self._project = Project(program, grid, folders, findings)
        self.trainer = self._project.trainer
        scan = self._project.scan if self.trainer.kind == "function" else SourceScan()
        self._asked_for = {*program.placeholders, *scan.keys}
        self._spellings = {key_of(name): name for name in sorted(self._asked_for) if key_of(name)}
        self._arguments = scan.arguments
        self._own_arguments = set(map(key_of, program.arguments))
        self._labels: set[str] = set()
        self._passes_all = program.passes_all
        self._options: ScriptOptions | None = None
        if program.passes_all in ("args", "overrides"):
            self._options = ScriptOptions(program.passes_all, self._project.options, findings)
        elif program.passes_all and "wandb.py" in self._project.scan.names:
            findings.notice(
                "The program gets its parameters as arguments, and not in wandb.config. Its metric "
                "is read from what it prints, and not from wandb.log."
            )

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(sorted(self._labels))

    def knows(self, header: str) -> bool:
        if self._options and self._options.knows(header):
            return True
        return key_of(header) in self._spellings or key_of(header) in (*LABELS, "seed")

    def see_header(self, header: Iterable[str]) -> None:
        if self._passes_all and column_for(self._passes_all, header):
            self._options = None  # A column of that very name is what the placeholder means.

    def suffices(self, header: Sequence[str]) -> bool:
        return not self._placeholders.unmatched(header)

    def parameter(self, header: str, texts: Sequence[str]) -> Parameter | None:
        """Notes and resources reach the code only if it asks for them by name."""
        key = key_of(header)
        asked = key in self._spellings and not controls.is_marked_as_note(header)
        options = None if asked else self._options
        is_ours = controls.is_note(header) or controls.control(header)
        if options and (is_ours or key in LABELS):
            options.left_out(header)
        if not asked and is_ours:
            return None
        name = header
        if asked and self.trainer.kind == "function" and header not in self._asked_for:
            name = self._spellings[key]  # The code says params["lr"], and the header LR.
        if is_seed(header):
            return replace(controls.SEED, name=options.name_of(header) if options else name)
        if key in LABELS and not asked and header not in self._arguments:
            self._labels.add(name)
            return kinds.note(name)
        if options and texts:
            return options.parameter(header, texts)
        if texts and not asked and self.trainer.kind == "command":
            self._findings.column_notice(header, "Not a {placeholder} of the command, so not used")
        if key in self._own_arguments and not asked:
            self._findings.column_notice(
                header, 'Passed as params["..."] in train(params, trial), not as an argument'
            )
        return inferred(name, texts)

    def missing(self, names: Iterable[str]) -> Sequence[str]:
        return list(self._placeholders.match(names))

    def asks_for_work(self, names: Iterable[str]) -> bool:
        return True  # A row with only a label may well mean the code's own defaults.

    def seed_for_repeats(self) -> str | None:
        if self._options and not self._placeholders.wants_seed:
            return self._options.seed_for_repeats()
        return None

    def work(self, values: Mapping[str, Value], seed: int) -> Work:
        if faults := dict(self._placeholders.faults(values)):
            raise WorkError(faults)
        params = dict(values)
        if self._placeholders.wants_seed and not any(map(is_seed, params)):
            params["seed"] = seed
        reads: set[str] = set()
        for name, value in values.items():
            is_text = isinstance(value, str) and name not in self._labels
            if is_text and (named := self._named(name, str(value))):
                params[name] = named.text
                reads.add(named.path)
        reads |= self._project.reads(params)
        identity: list[object] = [
            self.trainer.target,
            controls.decisive(params, seed, self._labels),
        ]
        if controls.passes_seed(self.trainer, params):
            identity.append("seed")
        return Work(params, identity, reads=tuple(sorted(reads)))

    def leave_out(self, values: Mapping[str, Value]) -> None:
        self._project.leave_out({k: v for k, v in values.items() if k not in self._labels})

    def inputs(self) -> Inputs:
        return self._project.inputs()

    def _named(self, header: str, text: str) -> NamedPath | None:
        try:
            return self._project.named(header, text)
        except InputError as error:
            raise WorkError({header: str(error)}) from None
