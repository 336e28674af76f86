"""What one step runs, and on which files: a plan of its own, as if it were a small grid."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from mltasks.engine.steps.foreach import matches, part_names
from mltasks.flows.definition import StepDefinition
from mltasks.flows.script import as_command, with_paths_moved, with_scripts_relative
from mltasks.ids import content_id
from mltasks.plan import Needs, Plan, Source, Trainer, Trial
from mltasks.planning import PlanOptions
from mltasks.planning.findings import Findings
from mltasks.planning.planner import draft_plan
from mltasks.planning.schema import WorkError
from mltasks.planning.user_code.function import read_function
from mltasks.planning.user_code.paths import is_file
from mltasks.planning.user_code.project import Program
from mltasks.planning.user_code.schema import UserCodeSchema
from mltasks.planning.user_code.shipping import may_ship
from mltasks.planning.versions.manifest import Inputs
from mltasks.results.trial_results import combination_of
from rayrig_common.errors import InputError
from rayrig_common.messages import quoted

_OF_A_STEP = re.compile(r"\{([^{}]+)\}/.+")


def plan_step(definition: StepDefinition, flow: Path, root: Path) -> tuple[Plan, Inputs]:
    """Its trials' ids depend on the step's definition alone. Its paths start from `root`."""
    if definition.kind == "sweep":
        folder = flow.parent if root == flow.parent.resolve() else root
        return _plan_sweep(definition, folder / definition.work, root)
    findings = Findings()
    if definition.kind == "function":
        program = read_function(definition.work, [], root)
    else:
        definition = replace(definition, work=with_scripts_relative(definition.work, root))
        program = Program(Trainer("command", as_command(definition)), root, entries=())
    schema = UserCodeSchema(program, flow, [root], findings)
    trials = []
    for part, file in _parts(definition, flow, root):
        try:
            work = schema.work({**definition.params, **({"file": file} if file else {})}, seed=0)
        except WorkError as error:
            raise InputError(*error.faults.values()) from None
        name = content_id([definition.work, work.identity, None if part else definition.foreach])
        trials.append(
            Trial(
                name,
                definition.line,
                work.params,
                needs=definition.needs,
                part=part,
                reads=work.reads,
            )
        )
    trainer = schema.trainer
    if definition.kind == "run":
        pairs = zip(program.trainer.target, trainer.target, strict=True)
        moved = {old: new for old, new in pairs if ".." in old and old != new}
        trainer = Trainer("script", (with_paths_moved(definition.work, moved),))
    source = Source(str(flow), None, 0)
    return Plan(source, trainer, trials, notices=findings.notices), schema.inputs()


def _plan_sweep(definition: StepDefinition, grid: Path, root: Path) -> tuple[Plan, Inputs]:
    trainer, command, sheet = map(definition.options.get, ("trainer", "command", "sheet"))
    given = ("out", *definition.after)
    plan, inputs = draft_plan(grid, PlanOptions(trainer, command, sheet, root=root, given=given))
    trials = [
        replace(
            each, needs=_or(each.needs, definition.needs), part=content_id(combination_of(each))
        )
        for each in plan.trials
    ]
    return replace(plan, trials=trials), inputs


def _or(row: Needs, step: Needs) -> Needs:
    cpus, gpus, memory = row.cpus or step.cpus, row.gpus or step.gpus, row.memory or step.memory
    return replace(row, cpus=cpus, gpus=gpus, memory=memory)


def _parts(
    definition: StepDefinition, flow: Path, root: Path
) -> list[tuple[str | None, str | None]]:
    """Each trial's part and file. Until a step has written its files, one trial stands for all."""
    source_steps = [match[1] for match in map(_OF_A_STEP.fullmatch, definition.foreach) if match]
    if source_steps and len(definition.foreach) > 1:
        raise InputError("foreach takes a single pattern if that is of another step's files.")
    if source_steps and source_steps[0] not in definition.after:
        raise InputError(
            f"foreach has {{{source_steps[0]}}}, which is not among the step's needs. Add it."
        )
    if source_steps or not definition.foreach:
        return [(None, None)]
    found = (file for each in definition.foreach for file in _files(each, flow, root))
    files = list(dict.fromkeys(found))
    return list(zip(part_names(files), files, strict=True))


def _files(pattern: str, flow: Path, root: Path) -> Iterator[str]:
    own = os.path.relpath(flow.parent.resolve() / flow.name, root)
    names = [pattern] if is_file(root / pattern) else matches(pattern, root)
    found = [name for name in names if name != own and _is_meant(name, pattern, root)]
    if not found:
        fix = f"Write {pattern.rstrip('/')}/*." if matches(f"{pattern}/*", root) else "Correct it."
        raise InputError(f"foreach: no file in {root} matches {quoted(pattern)}. {fix}")
    for name in found:
        relative = os.path.relpath(root / name, root)
        yield f"./{relative}" if relative.startswith("-") else relative


def _is_meant(name: str, pattern: str, root: Path) -> bool:
    """A wildcard does not lead into a run folder or an environment, or to a private key."""
    path = Path(name)
    by_wildcard = [path, *(up for up in path.parents[:-1] if not Path(pattern).is_relative_to(up))]
    return all(may_ship(root / each) for each in by_wildcard)
