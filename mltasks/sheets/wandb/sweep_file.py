"""Reading the file. What has no equivalent in rayrig is refused by its name."""

import math
import re
from collections.abc import Hashable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any

from mltasks.argument_lists import LISTS, WANDB
from mltasks.placeholders import list_in, placeholders
from mltasks.plan import Value
from mltasks.sheets.grid.cells import Choices, spelled
from mltasks.sheets.grid.notation import CellError
from mltasks.sheets.tables.sheet import Sheet
from mltasks.sheets.wandb.distributions import distribution, weighted
from rayrig_common.errors import InputError
from rayrig_common.messages import nearest, quoted
from rayrig_common.text import read_text
from rayrig_common.yaml_files import YamlFile

_KEYS = ("program", "command", "method", "metric", "parameters", "run_cap", "early_terminate")
_DESCRIBING = ("name", "description", "project", "entity")
_METHODS = ("grid", "random", "bayes")
_GOALS = {"minimize": "min", "maximize": "max"}
_NUMBERS = ("min", "max", "mu", "sigma", "q")
_DEFAULT_COMMAND = ("${env}", "${interpreter}", "${program}", "${args}")
_PARAMETERS_KEY = re.compile(rb"(?m)^parameters:\s*$")
_NAME = re.compile(r"[+~]*\w[\w./@-]*")
_EXPONENT = re.compile(r"(?i)[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)e[-+]?[0-9]+")  # Text to PyYAML.


class Composite(str):
    """A list or a mapping, as the text that W&B passes for it."""


@dataclass(frozen=True)
class _ParameterSheet(Sheet):
    lines: tuple[int, ...] = field(default=())  # Of each column's parameter.

    def place(self, row: int | None = None, column: int | None = None) -> str:
        return str(self.path) if column is None else f"{self.path}, line {self.lines[column]}"


def is_sweep_file(path: Path) -> bool:
    if path.suffix.lower() in (".yaml", ".yml"):
        return True
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return _PARAMETERS_KEY.search(file.read(1 << 12)) is not None
    return False


class SweepFile:
    """Making one raises InputError with all the file's problems."""

    def __init__(self, path: Path) -> None:
        self.file = YamlFile(path, read_text(path, "a sweep file"))
        self._data: dict[Any, Any] = self.file.data
        self._problems: list[str] = []
        specs = self._data.get("parameters") if isinstance(self._data, dict) else None
        if not isinstance(specs, dict) or not specs:
            is_flow = isinstance(self._data, dict) and "steps" in self._data
            raise self.file.error(
                "this is a flow. Run it with `rayrig flow`."
                if is_flow
                else "a YAML grid is a W&B sweep file, which has a mapping under `parameters:`.",
                "parameters",
            )
        self._refuse_others(self._data, (*_KEYS, *_DESCRIBING))
        self.method = self._data.get("method")
        if self.method not in _METHODS:
            self._refuse(f"method must be one of {', '.join(_METHODS)}.", "method")
        self.run_cap: int | None = self._data.get("run_cap")
        if self.run_cap is not None and not (type(self.run_cap) is int and self.run_cap > 0):
            self._refuse("run_cap must be a whole number of 1 or more.", "run_cap")
        self.stops_early = self._data.get("early_terminate") is not None
        self.metric = self._metric()  # As --metric takes it.
        self.parameters: dict[str, Choices] = {}
        for name, spec in specs.items():
            try:
                self.parameters[name] = self._choices(name, spec)
            except CellError as error:
                self._refuse(f"{name}: {error}", "parameters", name)
        self._raise_problems()

    def command(self) -> list[str]:
        """The words of `command` or `program`, with placeholders for the macros."""
        words = self._data.get("command") or _DEFAULT_COMMAND
        if not isinstance(words, list | tuple) or any(isinstance(w, list | dict) for w in words):
            raise self.file.error(
                "command must be a list, with a dash before each word.", "command"
            )
        command = [word for at, each in enumerate(words) for word in self._words(str(each), at)]
        if not (self._problems or any(map(list_in, command))):
            self._refuse(
                "the command has no ${args} or the like, so the program would get no parameters: "
                "rayrig does not fill wandb.config. Add one.",
                "command",
            )
        self._raise_problems()
        return command

    def sheet(self) -> Sheet:
        """To show the file as a table, and to name places in it."""
        specs = self._data["parameters"]
        cells = [_described(specs[name], choices) for name, choices in self.parameters.items()]
        lines = tuple(self.file.line("parameters", name) for name in specs)
        return _ParameterSheet(self.file.path, lambda: iter([[*specs], cells]), lines=lines)

    def _words(self, word: str, index: int) -> Iterator[str]:
        macro = re.fullmatch(r"\$\{(args\w*)\}", word)
        if macro and WANDB + macro[1] in LISTS:
            yield f"{{{WANDB}{macro[1]}}}"
        elif other := re.search(r"\$\{(args\w*|envvar:[^}]*)\}", word):
            fix = "Write ${args} as a word of its own, or any other value as it is."
            self._refuse(f"{other[0]} has no equivalent in rayrig. {fix}", "command", index)
        elif word == "${program}" and not isinstance(self._data.get("program"), str):
            self._refuse("there is no program. Add `program: train.py`, or give --trainer.")
        elif word != "${env}":
            macros = {"${interpreter}": "python", "${program}": str(self._data.get("program"))}
            word = macros.get(word, word)
            has_braces = "{{" in word or any(placeholders(word))
            yield word.replace("{", "{{").replace("}", "}}") if has_braces else word

    def _metric(self) -> str | None:
        if (metric := self._data.get("metric")) is None:
            return None
        if not (isinstance(metric, dict) and isinstance(metric.get("name"), str)):
            self._refuse("metric needs a `name:` below it, and may have a `goal:`.", "metric")
            return None
        self._refuse_others(metric, ("name", "goal"), "metric")
        if (direction := _GOALS.get(str(metric.get("goal", "minimize")))) is None:
            self._refuse("goal must be minimize or maximize.", "metric", "goal")
        return f"{metric['name']}:{direction}"

    def _choices(self, name: Hashable, spec: object) -> Choices:
        at = ("parameters", name)
        if not (isinstance(name, str) and _NAME.fullmatch(name)):
            raise CellError("this is no parameter's name. Use letters, digits, _, - and dots.")
        if not isinstance(spec, dict) or not spec:
            raise CellError("write `value:`, `values:` or `min:` and `max:` below it.")
        if "parameters" in spec:
            raise CellError(
                f"nested parameters have no equivalent in rayrig. Write them as {name}.NAME."
            )
        kind = spec.get("distribution")
        if "value" in spec and kind in (None, "constant"):
            self._refuse_others(spec, ("value", "distribution"), *at)
            return (self._value(spec["value"], *at, "value"),)
        if "values" in spec and str(kind).startswith(("None", "categorical")):
            self._refuse_others(spec, ("values", "distribution", "probabilities"), *at)
            return self._listed(spec, *at)
        numbers = {key: self._number(spec[key], *at, key) for key in _NUMBERS if key in spec}
        if kind is None and self._refuse_others(spec, _NUMBERS, *at):
            return ()
        choices = distribution(kind and str(kind), numbers, in_grid=self.method == "grid")
        self._refuse_others(spec, (*_NUMBERS, "distribution"), *at)
        return choices

    def _listed(self, spec: Mapping[str, Any], *at: Hashable) -> Choices:
        items, weights = spec["values"], spec.get("probabilities")
        if not (isinstance(items, list) and items and isinstance(weights, list | None)):
            raise CellError("values and probabilities must be lists, such as [0.1, 0.9].")
        values = [self._value(item, *at, "values", n) for n, item in enumerate(items)]
        if weights is None:
            return tuple({(type(value), value): value for value in values}.values())
        if self.method == "grid":
            raise CellError("a grid runs each value once. Remove probabilities.")
        shares = [self._number(each, *at, "probabilities", n) for n, each in enumerate(weights)]
        if any(value is None or isinstance(value, Composite) for value in values):
            raise CellError("with probabilities, each value must be a number, a text or a boolean.")
        return weighted(values, shares)

    def _value(self, value: object, *keys: Hashable) -> Value:
        if isinstance(value, str):
            is_number = _EXPONENT.fullmatch(value) and not self.file.is_quoted(*keys)
            return float(value) if is_number else str(value)
        if value is None or isinstance(value, int | float):
            return value
        return str(value) if isinstance(value, date) else Composite(self._within(value, *keys))

    def _within(self, value: object, *keys: Hashable) -> object:
        if len(keys) > 20:
            raise CellError("this value is nested too deeply, or holds itself.")
        if isinstance(value, list):
            return [self._within(item, *keys, n) for n, item in enumerate(value)]
        if isinstance(value, dict):
            return {key: self._within(item, *keys, key) for key, item in value.items()}
        return self._value(value, *keys) if isinstance(value, str) else value

    def _number(self, value: object, *keys: Hashable) -> float:
        number = self._value(value, *keys)
        if isinstance(number, bool | str | None) or not abs(number) < math.inf:
            raise CellError(f"{keys[2]} must be a number, not {quoted(str(value))}.")
        return number

    def _refuse_others(
        self, mapping: Mapping[Any, object], known: tuple[str, ...], *at: Hashable
    ) -> bool:
        others = [key for key in mapping if key not in known]
        for key in others:
            alike = nearest(str(key), {*known, "values"} - set(mapping), likeness=0.8)
            fix = f'Did you mean "{alike}"?' if alike else "Remove it."
            self._refuse(f"{quoted(str(key))} has no equivalent in rayrig here. {fix}", *at, key)
        return bool(others)

    def _refuse(self, message: str, *keys: Hashable) -> None:
        self._problems.append(str(self.file.error(message, *keys)))

    def _raise_problems(self) -> None:
        if self._problems:
            raise InputError(*self._problems)


def _described(spec: Mapping[str, object], choices: Choices) -> str:
    if isinstance(choices, tuple):
        texts = (spelled(v) if isinstance(v, str) else str(v).lower() for v in choices)
        return " | ".join(texts)
    return ", ".join(f"{key}: {value}" for key, value in spec.items())
