"""One item of a flow's `steps`, checked as far as it can be without the others."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import yaml

from mltasks.flows.document import FlowError, fields_of, is_empty, items_of, line_of, text_of
from mltasks.plan import Needs, Value
from mltasks.planning import controls
from mltasks.planning.user_code.values import inferred
from mltasks.sheets.grid.errors import CellError
from mltasks.sheets.grid.notation import Notation
from rayrig_common.messages import quoted, suggestion

RESERVED = ("out", "file")  # Placeholders that no step or parameter may be named after.

_KINDS = ("run", "function", "sweep")
_RESOURCES = ("cpus", "gpus", "memory")
_OF_A_SWEEP = ("trainer", "command", "metric", "sheet")
_NOT_OF_A_SWEEP = ("foreach", "params")
_KEYS = ("name", *_KINDS, "needs", *_RESOURCES, *_OF_A_SWEEP, *_NOT_OF_A_SWEEP)
_NAME = re.compile(r"\w[\w .-]{0,59}")


@dataclass(frozen=True)
class Entry:
    name: str
    line: int
    kind: str
    work: str  # The script, FILE.py:FUNC or the grid.
    after: tuple[str, ...]
    foreach: tuple[str, ...]
    needs: Needs
    params: Mapping[str, Value]
    options: Mapping[str, str]  # Of a sweep.


def read_entry(node: yaml.Node) -> Entry:
    line, written = line_of(node), fields_of(node, "a step is a mapping, such as `- name: train`.")
    for key in written.keys() - _KEYS:
        raise FlowError(
            line_of(written[key]), f"unknown key {quoted(key)}. {suggestion(key, _KEYS)}"
        )
    fields = {key: value for key, value in written.items() if not is_empty(value)}
    if "name" not in fields:
        raise FlowError(line, "the step has no name. Add `name:`.")
    kind = _kind(fields, line)

    def texts(key: str) -> tuple[str, ...]:
        items = items_of(fields[key]) if key in fields else []
        return tuple(dict.fromkeys(text_of(item, key) for item in items))

    return Entry(
        name=_name(text_of(fields["name"], "name"), line),
        line=line,
        kind=kind,
        work=text_of(fields[kind], kind),
        after=texts("needs"),
        foreach=texts("foreach"),
        needs=controls.needs_of({k: _resource(k, fields[k]) for k in _RESOURCES if k in fields}),
        params=_params(fields["params"]) if "params" in fields else {},
        options={key: text_of(fields[key], key) for key in _OF_A_SWEEP if key in fields},
    )


def value_of(name: str, text: str) -> Value:
    """A number, true or false where the text spells one, as in a grid's cell."""
    try:
        return inferred(name, ()).read(text, Notation())
    except CellError:
        return text


def _kind(fields: Mapping[str, yaml.Node], line: int) -> str:
    kinds = [kind for kind in _KINDS if kind in fields and _is_filled(fields[kind])]
    if len(kinds) != 1:
        found = " and ".join(kinds) or "nothing to do"
        raise FlowError(line, f"the step has {found}. Give it one of run, function or sweep.")
    if kinds == ["sweep"] and not isinstance(fields["sweep"], yaml.ScalarNode):
        raise FlowError(line, "sweep names the grid's file. Write trainer or command beside it.")
    for key in fields.keys() & (_NOT_OF_A_SWEEP if kinds == ["sweep"] else _OF_A_SWEEP):
        fix = "Make it a column of the grid." if kinds == ["sweep"] else "It belongs to a sweep."
        raise FlowError(line_of(fields[key]), f"{key} does not go with {kinds[0]}. {fix}")
    if kinds != ["sweep"] and "foreach" in fields and not fields["foreach"].value:
        raise FlowError(line_of(fields["foreach"]), "foreach names no file. Write data/*.csv.")
    return kinds[0]


def _is_filled(node: yaml.Node) -> bool:
    return bool(node.value.strip() if isinstance(node, yaml.ScalarNode) else node.value)


def _name(text: str, line: int) -> str:
    if text in RESERVED:
        raise FlowError(line, f'"{text}" cannot be a name, since {{{text}}} is taken. Rename it.')
    if not _NAME.fullmatch(text):
        fix = "Use up to 60 letters, digits, spaces, dots, dashes and underscores."
        raise FlowError(line, f"{quoted(text)} cannot be a name. {fix}")
    return text


def _resource(key: str, node: yaml.Node) -> Value:
    control = controls.control(key)
    assert control is not None
    try:
        return control.read(text_of(node, key), Notation())
    except CellError as error:
        cause = re.sub(r", or rename the column.*| Several values.*", "", str(error)).rstrip(".")
        raise FlowError(line_of(node), f"{cause}.") from None


def _params(node: yaml.Node) -> dict[str, Value]:
    params: dict[str, Value] = {}
    for name, value in fields_of(node, "params is a mapping, such as {factor: 2}.").items():
        text = text_of(value, name)
        has_quotes = isinstance(value, yaml.ScalarNode) and value.style
        params[_name(name, line_of(value))] = text if has_quotes else value_of(name, text)
    return params
