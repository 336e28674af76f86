"""What a rerun needs besides the artifact, in words for its author and its reader."""

from collections.abc import Iterator

from rayrig.artifacts.description import AbsentFile, Artifact
from rayrig.formatting import volume
from rayrig_common.messages import counted, listing

_MOST_NAMED = 10


def needs_of(artifact: Artifact) -> Iterator[str]:
    plan = artifact.record.plan
    for name in artifact.rules.variables:
        yield f"the variable {name}, with --env {name}=VALUE"
    for file in artifact.absent[:_MOST_NAMED]:
        yield f"the file {described(file)}"
    if more := artifact.absent[_MOST_NAMED:]:
        yield f"{counted(len(more), 'further file')}, which artifact.json lists under absent"
    if paths := artifact.paths_on_nodes:
        yield f"on each node, {listing(paths)}"
    if plan.stored:
        yield f"access to {listing(file.address for file in plan.stored.values())}"
    if gpus := max(trial.needs.gpus for trial in plan.trials):
        yield f"a node with {'a GPU' if gpus <= 1 else f'{gpus:g} GPUs'}"


def described(file: AbsentFile) -> str:
    if file.why == "large":
        return f"{file.name} ({volume(file.size or 0)}, SHA-256 {file.sha256})"
    if file.variables:
        return f"{file.name}, which set {listing(file.variables, 20)}"
    why = "may be private" if file.why == "private" else "the author has left out"
    return f"{file.name}, which {why}"
