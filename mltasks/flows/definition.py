"""Reading a flow's file: its steps, each checked as far as it can be without the others."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import msgspec

from mltasks.plan import Needs, Value
from mltasks.planning import controls
from mltasks.sheets.grid.kinds import inferred
from mltasks.sheets.grid.notation import CellError, Notation
from rayrig_common.errors import InputError
from rayrig_common.messages import quoted
from rayrig_common.text import read_text
from rayrig_common.yaml_files import YamlFile

_EXPECTED = "a flow is a list under `steps:`, each with a name and one of run, function or sweep."
_TOP_KEYS = ("steps", "name", "description")  # The last two are for the file's readers.
_RESERVED = ("out", "file")  # Placeholders that no step or parameter may be named after.
_KINDS = ("run", "function", "sweep")
_RESOURCES = ("cpus", "gpus", "memory")
_OF_A_SWEEP = ("trainer", "command", "metric", "sheet")
_NOT_OF_A_SWEEP = ("foreach", "params")
_NAME = re.compile(r"\w[\w .-]{0,59}")


@dataclass(frozen=True)
class StepDefinition:
    """A step as the flow's file has it. Planning makes a `Step` and its trials of that."""

    name: str
    file: Path
    line: int
    kind: str
    work: str  # The script, FILE.py:FUNC or the grid.
    after: tuple[str, ...]
    foreach: tuple[str, ...]
    needs: Needs
    params: Mapping[str, Value]
    options: Mapping[str, str]  # Of a sweep.

    @property
    def place(self) -> str:
        return f"{self.file}, line {self.line}"


class _StepKeys(msgspec.Struct, forbid_unknown_fields=True):
    """The shape of a step. Values are text, as they were typed, so `no` and `1e-3` stay so."""

    name: str | None = None
    run: str | None = None
    function: str | None = None
    sweep: str | None = None
    needs: str | list[str] | None = None
    cpus: str | None = None
    gpus: str | None = None
    memory: str | None = None
    trainer: str | None = None
    command: str | None = None
    metric: str | None = None
    sheet: str | None = None
    foreach: str | list[str] | None = None
    params: dict[str, object] | None = None


def read_steps(path: Path) -> list[StepDefinition]:
    """Raises InputError with the problems of all steps."""
    file = YamlFile(path, read_text(path, "a flow"), as_typed=True)
    items = file.data.get("steps") if isinstance(file.data, dict) else None
    if not isinstance(items, list) or not items:
        raise file.error(_EXPECTED, "steps")
    errors = [
        file.error(f"unknown key {quoted(str(key))}. Move it into a step, or remove it.", key)
        for key in file.data
        if key not in _TOP_KEYS and not str(key).startswith("x-")
    ]
    steps = []
    for index in range(len(items)):
        try:
            steps.append(_StepReader(file, index).read())
        except InputError as error:
            errors.append(error)
    if errors:
        raise InputError(*map(str, errors))
    return steps


def value_of(name: str, text: str) -> Value:
    """A number, true or false where the text spells one, as in a grid's cell."""
    try:
        return inferred(name, ()).read(text, Notation())
    except CellError:
        return text


class _StepReader:
    def __init__(self, file: YamlFile, index: int) -> None:
        self._file, self._at = file, ("steps", index)
        written = file.data["steps"][index]
        if not isinstance(written, dict):
            raise self._error("a step is a mapping, such as `- name: train`.")
        if isinstance(written.get("sweep"), dict):
            raise self._error("sweep names the grid's file. Write trainer or command beside it.")
        keys = msgspec.structs.asdict(file.convert(_StepKeys, *self._at))
        self._values = {key: value for key, value in keys.items() if value is not None}

    def read(self) -> StepDefinition:
        values = self._values
        if "name" not in values:
            raise self._error("the step has no name. Add `name:`.")
        kind = self._kind()
        return StepDefinition(
            name=self._checked_name(self._text("name"), "name"),
            file=self._file.path,
            line=self._file.line(*self._at),
            kind=kind,
            work=self._text(kind),
            after=self._texts("needs"),
            foreach=self._texts("foreach"),
            needs=controls.needs_of({k: self._resource(k) for k in _RESOURCES if k in values}),
            params=dict(map(self._parameter, values.get("params", ()))),
            options={key: self._text(key) for key in _OF_A_SWEEP if key in values},
        )

    def _kind(self) -> str:
        values = self._values
        kinds = [kind for kind in _KINDS if values.get(kind, "").strip()]
        if len(kinds) != 1:
            found = " and ".join(kinds) or "nothing to do"
            raise self._error(f"the step has {found}. Give it one of run, function or sweep.")
        is_sweep = kinds == ["sweep"]
        for key in values.keys() & (_NOT_OF_A_SWEEP if is_sweep else _OF_A_SWEEP):
            fix = "Make it a column of the grid." if is_sweep else "It belongs to a sweep."
            raise self._error(f"{key} does not go with {kinds[0]}. {fix}", key)
        if "foreach" in values and not values["foreach"]:
            raise self._error("foreach names no file. Write data/*.csv.", "foreach")
        return kinds[0]

    def _resource(self, key: str) -> Value:
        control = controls.control(key)
        assert control is not None
        try:
            return control.read(self._text(key), Notation())
        except CellError as error:
            cause = re.sub(r", or rename the column.*| Several values.*", "", str(error))
            raise self._error(f"{cause.rstrip('.')}.", key) from None

    def _parameter(self, key: str) -> tuple[str, Value]:
        name, keys = self._checked_name(key.strip(), "params", key), ("params", key)
        is_empty = self._values["params"][key] is None
        text = "" if is_empty else self._text(*keys)
        return name, text if self._file.is_quoted(*self._at, *keys) else value_of(name, text)

    def _checked_name(self, name: str, *keys: str) -> str:
        if name in _RESERVED:
            message = f'"{name}" cannot be a name, since {{{name}}} is taken. Rename it.'
            raise self._error(message, *keys)
        if not _NAME.fullmatch(name):
            fix = "Use up to 60 letters, digits, spaces, dots, dashes and underscores."
            raise self._error(f"{quoted(name)} cannot be a name. {fix}", *keys)
        return name

    def _texts(self, key: str) -> tuple[str, ...]:
        """A single value counts as a list of one."""
        value = self._values.get(key, [])
        if isinstance(value, str):
            return (self._text(key),)
        return tuple(dict.fromkeys(self._text(key, index) for index in range(len(value))))

    def _text(self, *keys: str | int) -> str:
        text = self._file.convert(str, *self._at, *keys)
        if "\0" in text:
            raise self._error(f"YAML makes a null byte of \\0 in {keys[0]}. Write \\\\0.", *keys)
        return text.strip()

    def _error(self, message: str, *keys: str | int) -> InputError:
        return self._file.error(message, *self._at, *keys)
