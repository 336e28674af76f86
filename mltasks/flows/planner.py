"""Plan a flow: order and check its steps, and give each trial an id that covers its inputs."""

import graphlib
import heapq
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from mltasks.engine.folder import grid_in_archive
from mltasks.flows.definition import StepDefinition, read_steps
from mltasks.flows.script import check_placeholders
from mltasks.flows.settings import with_settings
from mltasks.flows.step_trials import plan_step
from mltasks.goal import Goal
from mltasks.ids import content_id
from mltasks.plan import Plan, Requirements, Source, Step, Trial, Value
from mltasks.planning.requirements import check_use
from mltasks.planning.versions.manifest import Inputs, step_key, with_inputs
from rayrig_common.errors import InputError
from rayrig_common.messages import quoted, suggestion


def plan_flow(
    path: Path,
    settings: Mapping[str, Value | Path],
    requirements: Requirements | None = None,
    project: Path | None = None,
) -> Plan:
    """Raises InputError with the problems of all steps."""
    root = project or path.parent.resolve()
    definitions = with_settings(_in_order(read_steps(path)), settings, root)
    drafts, errors = [], []
    for definition in definitions:
        try:
            drafts.append(_checked_plan(definition, definitions, path, root))
        except InputError as error:
            errors += [_in_step(definition, problem) for problem in error.problems]
    if errors:
        raise InputError(*errors)
    check_use(flow := _joined(path, definitions, drafts, requirements))
    return flow


def _checked_plan(
    definition: StepDefinition, definitions: Sequence[StepDefinition], path: Path, root: Path
) -> tuple[Plan, Inputs]:
    for name in definition.params.keys() & definition.after:
        raise InputError(f"{{{name}}} is both a parameter and a step that it needs. Rename one.")
    if definition.kind == "run":
        check_placeholders(definition, [other.name for other in definitions])
    if "metric" in definition.options:
        Goal.parse(definition.options["metric"])
    return plan_step(definition, path, root)


def _joined(
    path: Path,
    definitions: Sequence[StepDefinition],
    drafts: Sequence[tuple[Plan, Inputs]],
    requirements: Requirements | None,
) -> Plan:
    plans = [plan for plan, _ in drafts]
    steps, trials = [], []
    for definition, plan in zip(definitions, plans, strict=True):
        metric, grid = (
            definition.options.get("metric") or plan.metric,
            plan.source if definition.kind == "sweep" else None,
        )
        foreach = ", ".join(definition.foreach) or None
        steps.append(
            Step(
                definition.name,
                "",
                plan.trainer,
                definition.after,
                foreach,
                grid,
                metric,
                plan.labels,
            )
        )
        trials += [replace(trial, step=definition.name) for trial in plan.trials]
    # A backend prepares the built-in trainer's libraries if the plan's trainer is that one.
    trainer = min((plan.trainer for plan in plans), key=lambda each: each.kind != "builtin")
    notices = tuple(dict.fromkeys(notice for plan in plans for notice in plan.notices))
    flow = Plan(Source(str(path.absolute()), None, 0), trainer, trials, {}, notices, tuple(steps))
    inputs = _all_inputs(path, definitions, [inputs for _, inputs in drafts])
    flow = with_inputs(flow, replace(inputs, requirements=requirements))
    grids = {grid_in_archive(step.name): step.grid.path for step in steps if step.grid}
    return _chained(replace(flow, files={**flow.files, **grids}))


def _chained(flow: Plan) -> Plan:
    """Extend each trial's id with its step, and with the trials of the steps before that."""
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


def _all_inputs(
    path: Path, definitions: Sequence[StepDefinition], inputs: Sequence[Inputs]
) -> Inputs:
    files: dict[str, Path] = {}
    for definition, own in zip(definitions, inputs, strict=True):
        for name, source in own.files.items():
            if (first := files.setdefault(name, source)) != source and not first.samefile(source):
                clash = f"{source} and {first} would both be shipped as {name}. Rename one."
                raise InputError(_in_step(definition, clash))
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


def _in_step(definition: StepDefinition, problem: str) -> str:
    """Add the step's place, and turn the names of `sweep`'s options into the flow's keys."""
    if definition.kind == "function":
        problem = problem.replace("--trainer", "function")
    problem = re.sub(r"--(?=trainer|command|metric|sheet)", "", problem)
    return f"{definition.place}: step {definition.name}: {problem}"


def _in_order(definitions: Sequence[StepDefinition]) -> list[StepDefinition]:
    """Each step after those that it needs, and otherwise in the file's order."""
    if problems := list(_name_problems(definitions)):
        raise InputError(*problems)
    position = {definition.name: index for index, definition in enumerate(definitions)}
    sorter = graphlib.TopologicalSorter(
        {definition.name: definition.after for definition in definitions}
    )
    try:
        sorter.prepare()
    except graphlib.CycleError as error:
        first, *others = reversed(error.args[1])
        cycle = f"{first} needs {', which needs '.join(others)}"
        message = f"the steps form a cycle: {cycle}. Take one of them out of its needs."
        raise InputError(f"{definitions[position[first]].place}: {message}") from None
    ready: list[int] = []
    ordered = []
    while sorter.is_active():
        for name in sorter.get_ready():
            heapq.heappush(ready, position[name])
        ordered.append(definitions[heapq.heappop(ready)])
        sorter.done(ordered[-1].name)
    return ordered


def _name_problems(definitions: Sequence[StepDefinition]) -> Iterator[str]:
    names = [definition.name for definition in definitions]
    first_lines: dict[str, int] = {}
    for definition in definitions:
        # Each name becomes a folder, and some disks ignore case.
        if (folded := definition.name.casefold()) in first_lines:
            taken = f"{quoted(definition.name)} is also the name of the step in line"
            yield f"{definition.place}: {taken} {first_lines[folded]}. Rename one."
        first_lines.setdefault(folded, definition.line)
        for name in definition.after:
            if name not in names:
                others = [other for other in names if other != definition.name]
                fix = suggestion(name, others) if others else "It is the only step."
                fix = f"Write several as [{name}]." if "," in name else fix
                message = f"step {definition.name} needs the unknown step {quoted(name)}. {fix}"
                yield f"{definition.place}: {message}"
