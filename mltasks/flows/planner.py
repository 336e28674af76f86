"""Planning a flow: read its steps, check them all, and name each trial by all that leads to it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import yaml

from mltasks.engine.folder import grid_in_bundle
from mltasks.errors import InputError
from mltasks.flows.document import FlowError, fields_of, line_of, read_document
from mltasks.flows.entry import Entry, read_entry
from mltasks.flows.order import broken_links, in_order
from mltasks.flows.script import check_placeholders
from mltasks.flows.settings import with_settings
from mltasks.flows.work import plan_step
from mltasks.goal import Goal
from mltasks.identity import name_of
from mltasks.plan import Plan, Source, Step, Trial, Value
from mltasks.tables.text import quoted

_EXPECTED = "a flow is a list under `steps:`, each with a name and one of run, function or sweep."
_LABELS = ("name", "description")  # For the file's readers.


def plan_flow(path: Path, settings: Mapping[str, Value | Path]) -> Plan:
    """Raises InputError with the problems of all steps."""
    try:
        entries = in_order(_read_entries(path))
    except FlowError as error:
        raise _refusal(path, [error]) from None
    except RecursionError:
        raise InputError(f"{path}: a mapping merges itself in. Remove its `<<`.") from None
    entries = with_settings(entries, settings, path.parent.resolve())
    plans, errors = [], []
    for entry in entries:
        try:
            plans.append(_checked_plan(entry, entries, path))
        except InputError as error:
            errors += [_in_step(entry, problem) for problem in error.problems]
    if errors:
        raise _refusal(path, errors)
    return _joined(path, entries, plans)


def _read_entries(path: Path) -> list[Entry]:
    document = read_document(path)
    fields = fields_of(document, _EXPECTED)
    items = fields.get("steps")
    if not isinstance(items, yaml.SequenceNode) or not items.value:
        raise FlowError(line_of(items or document), _EXPECTED)
    entries = []
    errors = [
        FlowError(line_of(value), f"unknown key {quoted(key)}. Move it into a step, or remove it.")
        for key, value in fields.items()
        if key not in ("steps", *_LABELS) and not key.startswith("x-")
    ]
    for item in items.value:
        try:
            entries.append(read_entry(item))
        except FlowError as error:
            errors.append(error)
    if errors := errors or list(broken_links(entries)):
        raise _refusal(path, errors)
    return entries


def _checked_plan(entry: Entry, entries: Sequence[Entry], path: Path) -> Plan:
    for name in entry.params.keys() & entry.after:
        raise InputError(f"{{{name}}} is both a parameter and a step that it needs. Rename one.")
    if entry.kind == "run":
        check_placeholders(entry, [other.name for other in entries])
    if "metric" in entry.options:
        Goal.parse(entry.options["metric"])
    return plan_step(entry, path)


def _joined(path: Path, entries: Sequence[Entry], plans: Sequence[Plan]) -> Plan:
    steps: dict[str, Step] = {}
    trials: list[Trial] = []
    files: dict[str, str] = {}
    for entry, plan in zip(entries, plans, strict=True):
        before = name_of({name: steps[name].key for name in entry.after})
        own = [
            replace(trial, id=name_of([entry.name, trial.id, before]), step=entry.name)
            for trial in plan.trials
        ]
        metric, grid = entry.options.get("metric"), plan.source if entry.kind == "sweep" else None
        key = name_of([sorted({trial.id for trial in own}), metric])
        foreach = ", ".join(entry.foreach) or None
        steps[entry.name] = Step(entry.name, key, plan.trainer, entry.after, foreach, grid, metric)
        trials += own
        _add_files(files, plan.files, path, entry)
        if grid:
            files[grid_in_bundle(entry.name)] = grid.path
    # A place gets the built-in trainer's libraries ready if the plan's trainer is that one.
    trainer = min((plan.trainer for plan in plans), key=lambda each: each.kind != "builtin")
    notices = tuple(dict.fromkeys(notice for plan in plans for notice in plan.notices))
    source = Source(str(path.absolute()), None, 0)
    stored = {name: file for plan in plans for name, file in plan.stored.items()}
    return Plan(source, trainer, trials, files, notices, tuple(steps.values()), stored)


def _add_files(files: dict[str, str], more: Mapping[str, str], path: Path, entry: Entry) -> None:
    for name, source in more.items():
        if not Path(first := files.setdefault(name, source)).samefile(source):
            clash = f"{source} and {first} would both be shipped as {name}. Rename one."
            raise _refusal(path, [_in_step(entry, clash)])


def _in_step(entry: Entry, problem: str) -> FlowError:
    """What is an option to `sweep` is a key here."""
    if entry.kind == "function":
        problem = problem.replace("--trainer", "function")
    problem = re.sub(r"--(?=trainer|command|metric|sheet)", "", problem)
    return FlowError(entry.line, f"step {entry.name}: {problem}")


def _refusal(path: Path, errors: Iterable[FlowError]) -> InputError:
    return InputError(*(f"{path}, line {error.line}: {error}" for error in errors))
