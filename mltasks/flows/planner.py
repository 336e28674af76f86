"""Planning a flow: read its steps, check them all, and name each trial by all that leads to it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import yaml

from mltasks.engine.folder import grid_in_archive
from mltasks.flows.document import FlowError, fields_of, line_of, read_document
from mltasks.flows.entry import Entry, read_entry
from mltasks.flows.order import broken_links, in_order
from mltasks.flows.script import check_placeholders
from mltasks.flows.settings import with_settings
from mltasks.flows.work import plan_step
from mltasks.goal import Goal
from mltasks.ids import content_id
from mltasks.plan import Plan, Source, Step, Trial, Value
from mltasks.planning.versions.manifest import Inputs, step_key, with_inputs
from rayrig_common.errors import InputError
from rayrig_common.messages import quoted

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
    drafts, errors = [], []
    for entry in entries:
        try:
            drafts.append(_checked_plan(entry, entries, path))
        except InputError as error:
            errors += [_in_step(entry, problem) for problem in error.problems]
    if errors:
        raise _refusal(path, errors)
    return _joined(path, entries, drafts)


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


def _checked_plan(entry: Entry, entries: Sequence[Entry], path: Path) -> tuple[Plan, Inputs]:
    for name in entry.params.keys() & entry.after:
        raise InputError(f"{{{name}}} is both a parameter and a step that it needs. Rename one.")
    if entry.kind == "run":
        check_placeholders(entry, [other.name for other in entries])
    if "metric" in entry.options:
        Goal.parse(entry.options["metric"])
    return plan_step(entry, path)


def _joined(path: Path, entries: Sequence[Entry], drafts: Sequence[tuple[Plan, Inputs]]) -> Plan:
    plans = [plan for plan, _ in drafts]
    steps, trials = [], []
    for entry, plan in zip(entries, plans, strict=True):
        metric, grid = entry.options.get("metric"), plan.source if entry.kind == "sweep" else None
        foreach = ", ".join(entry.foreach) or None
        steps.append(
            Step(entry.name, "", plan.trainer, entry.after, foreach, grid, metric, plan.labels)
        )
        trials += [replace(trial, step=entry.name) for trial in plan.trials]
    # A place gets the built-in trainer's libraries ready if the plan's trainer is that one.
    trainer = min((plan.trainer for plan in plans), key=lambda each: each.kind != "builtin")
    notices = tuple(dict.fromkeys(notice for plan in plans for notice in plan.notices))
    flow = Plan(Source(str(path.absolute()), None, 0), trainer, trials, {}, notices, tuple(steps))
    flow = with_inputs(flow, _all_inputs(path, entries, [inputs for _, inputs in drafts]))
    grids = {grid_in_archive(step.name): step.grid.path for step in steps if step.grid}
    return _chained(replace(flow, files={**flow.files, **grids}))


def _chained(flow: Plan) -> Plan:
    """Each trial is also named by its step, and by the trials of the steps before that."""
    keys: dict[str, str] = {}
    trials: list[Trial] = []
    for step in flow.steps:
        before = content_id({name: keys[name] for name in step.after})
        own = [
            replace(trial, id=content_id([step.name, trial.id, before]))
            for trial in flow.trials
            if trial.step == step.name
        ]
        keys[step.name] = step_key(step, own)
        trials += own
    steps = tuple(replace(step, key=keys[step.name]) for step in flow.steps)
    return replace(flow, trials=trials, steps=steps)


def _all_inputs(path: Path, entries: Sequence[Entry], inputs: Sequence[Inputs]) -> Inputs:
    files: dict[str, Path] = {}
    for entry, own in zip(entries, inputs, strict=True):
        for name, source in own.files.items():
            if (first := files.setdefault(name, source)) != source and not first.samefile(source):
                clash = f"{source} and {first} would both be shipped as {name}. Rename one."
                raise _refusal(path, [_in_step(entry, clash)])
    return Inputs(
        files,
        stored={name: file for each in inputs for name, file in each.stored.items()},
        on_nodes={name: file for each in inputs for name, file in each.on_nodes.items()},
        named=frozenset(name for each in inputs for name in each.named),
        project=frozenset(name for each in inputs for name in each.project),
        ignored=frozenset([path.name, *(name for each in inputs for name in each.ignored)]),
        builtin={name: digest for each in inputs for name, digest in each.builtin.items()},
        empty_folders=frozenset(name for each in inputs for name in each.empty_folders),
    )


def _in_step(entry: Entry, problem: str) -> FlowError:
    """What is an option to `sweep` is a key here."""
    if entry.kind == "function":
        problem = problem.replace("--trainer", "function")
    problem = re.sub(r"--(?=trainer|command|metric|sheet)", "", problem)
    return FlowError(entry.line, f"step {entry.name}: {problem}")


def _refusal(path: Path, errors: Iterable[FlowError]) -> InputError:
    return InputError(*(f"{path}, line {error.line}: {error}" for error in errors))
