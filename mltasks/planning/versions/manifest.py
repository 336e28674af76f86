"""Add its files to a plan, with the manifest of those that results depend on."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Set
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from mltasks.ids import content_id
from mltasks.plan import Manifest, Plan, Requirements, Step, StoredFile, Trainer, Trial
from mltasks.planning.user_code.paths import is_under, with_folders
from mltasks.planning.versions.digests import digests_of, is_env_file, reads_docstrings
from mltasks.planning.versions.ignored import (
    holds_only_options,
    is_markdown,
    is_never_input,
    logs_among,
    outputs_among,
)
from mltasks.planning.versions.name_search import NameSearch
from rayrig_common.errors import InputError

BUILTIN_TRAINER = "the built-in trainer"  # In a manifest, with the version of its numbers.
REQUIREMENTS = "--requirements or --python"  # In a manifest, with the digest of what they declare.


@dataclass(frozen=True)
class Inputs:
    """What planning has found for a grid or a flow, by the names that trials use."""

    files: Mapping[str, Path] = field(default_factory=dict)  # To ship.
    stored: Mapping[str, StoredFile] = field(default_factory=dict)
    on_nodes: Mapping[str, Path] = field(default_factory=dict)  # Data at an absolute path.
    named: frozenset[str] = frozenset()  # By rows that do not run this time.
    project: frozenset[str] = frozenset()  # The paths that are shipped though nothing names them.
    ignored: frozenset[str] = frozenset()  # Grids and flows.
    builtin: Mapping[str, str] = field(default_factory=dict)  # Digests for its trials alone.
    empty_folders: frozenset[str] = frozenset()
    requirements: Requirements | None = None
    root: Path | None = None  # The project's folder.


def with_inputs(plan: Plan, inputs: Inputs) -> Plan:
    """The plan with its files. Each trial's id now also includes the digests of its files."""
    named = inputs.named.union(*{trial.reads for trial in plan.trials})
    columns = {column for trial in plan.trials for column in trial.params}
    try:
        manifest, in_files = _manifest(inputs, named, columns)
    except OSError as error:
        raise InputError(
            f"{error.filename} cannot be read: {error.strerror}. If trials do not need it, list "
            "it in .rayrigignore."
        ) from None
    search, digest_for = NameSearch(named), _digester(manifest)
    trainers = trainers_of(plan)

    @cache
    def reads_of(step: str | None, reads: tuple[str, ...]) -> tuple[str, ...]:
        """A step's script may also reach another step's file by a pattern, or as a module."""
        return tuple(sorted({*reads, *in_commands[step]}))

    in_commands = {
        step: search.in_command(trainer.target) if trainer.kind != "function" else set()
        for step, trainer in trainers.items()
    }
    trials = []
    for trial in plan.trials:
        if trainers[trial.step].kind != "builtin":
            built = sorted(in_files.for_row(trial.params) & named) if named else []
            reads = reads_of(trial.step, (*trial.reads, *built))
            trial = replace(trial, id=content_id([trial.id, digest_for(reads)]), reads=reads)
        trials.append(trial)
    paths = {name: str(path) for name, path in inputs.files.items()}
    return replace(
        with_manifest(plan, manifest),
        trials=trials,
        files={name: path for name, path in paths.items() if not is_env_file(name)},
        private={name: path for name, path in paths.items() if is_env_file(name)},
        stored=inputs.stored,
        requirements=inputs.requirements,
        project=str(inputs.root) if inputs.root else None,
        empty_folders=tuple(sorted(inputs.empty_folders)),
    )


def with_manifest(plan: Plan, manifest: Manifest) -> Plan:
    return replace(plan, manifest=manifest, version=content_id(manifest.digests))


def step_key(step: Step, trials: Iterable[Trial]) -> str:
    return content_id([sorted({trial.id for trial in trials}), step.metric])


def trainers_of(plan: Plan) -> dict[str | None, Trainer]:
    """By a trial's `step`."""
    return {step.name: step.trainer for step in plan.steps} or {None: plan.trainer}


def ignoring(manifest: Manifest, paths: Set[str]) -> Manifest:
    ignored, named = paths | set(manifest.ignored), set(manifest.named)
    digests = {k: v for k, v in manifest.digests.items() if _counts(k, named, ignored)}
    return replace(manifest, digests=digests, ignored=tuple(sorted(ignored)))


def spelled_out(search: NameSearch, files: Mapping[str, Path]) -> set[str]:
    """The searched paths that some other file names."""
    found = (search.in_file(path).difference(with_folders(name)) for name, path in files.items())
    return set().union(*found)


def names_of(path: str | None, *plans: Plan) -> set[str]:
    """The names under which the plans ship a file of this machine, or those in a folder."""
    if path is None:
        return set()
    real, files = Path(path).resolve(), (item for plan in plans for item in plan.files.items())
    own = {real.name, Path(path).name}  # A folder that holds the whole project is in no name.
    alike = ((name, file) for name, file in files if not own.isdisjoint(name.split("/")))
    return {name for name, file in alike if Path(file).resolve().is_relative_to(real)}


def _counts(name: str, named: Set[str], ignored: Set[str]) -> bool:
    """A row may name an output, and an output may lie in a folder that a row names."""
    nearest = next((path for path in with_folders(name) if path in named or path in ignored), None)
    return nearest is None or nearest in named


def _manifest(inputs: Inputs, named: Set[str], columns: Set[str]) -> tuple[Manifest, NameSearch]:
    given = inputs.ignored | logs_among(inputs.files)
    outputs = set(outputs_among(inputs.files))
    files = {name: path for name, path in inputs.files.items() if _counts(name, named, given)}
    markdown = {name for name in files if is_markdown(name) and not is_under(name, named)}
    never_read = {name for name in files if is_never_input(name) or holds_only_options(files[name])}
    never_read -= named
    unread = markdown | never_read | {name for name in files if not _counts(name, named, outputs)}
    # A project's description names its README, and no trial reads that.
    prompts = {name for name in markdown if not Path(name).name.lower().startswith("readme")}
    search = NameSearch({*named, *prompts, *(unread - markdown)}, columns, unowned=prompts)
    code = {name: files[name] for name in files.keys() - unread - inputs.builtin.keys()}
    spelled = spelled_out(search, code)
    for name in unread - spelled:
        del files[name]
    outputs -= {path for name in unread & spelled for path in with_folders(name)}

    docstrings = any(_reads_docstrings(name, files[name]) for name in files if name.endswith(".py"))
    digests = {name: file.version for name, file in inputs.stored.items()}
    digests |= digests_of({**files, **inputs.on_nodes}, docstrings=docstrings)
    if inputs.requirements:
        digests[REQUIREMENTS] = inputs.requirements.digest
    own_markdown = filter(is_markdown, named - spelled)
    manifest = Manifest(
        digests=digests | dict(inputs.builtin),
        named=tuple(sorted({*named, *inputs.builtin})),
        shared=tuple(sorted(spelled & named)),
        extra=tuple(sorted({*(named - inputs.project), *own_markdown, *inputs.builtin})),
        ignored=tuple(sorted(given | outputs)),
        given=tuple(sorted(given)),
    )
    return manifest, search


def _reads_docstrings(name: str, path: Path) -> bool:
    with path.open("rb") as file:
        return reads_docstrings(name, file)


def _digester(manifest: Manifest) -> Callable[[tuple[str, ...]], str]:
    """For what a trial names, a digest of all the files that count for it."""
    named, shared = set(manifest.named), set(manifest.shared)
    common: dict[str, str] = {}
    own: dict[str, dict[str, str]] = defaultdict(dict)
    for name, digest in manifest.digests.items():
        owners = named.intersection(with_folders(name))
        if not owners or owners & shared:
            common[name] = digest
        for path in owners:
            own[path][name] = digest
    of_all, of_path = content_id(common), {path: content_id(own[path]) for path in named}
    return cache(lambda reads: content_id([of_all, [of_path[path] for path in reads]]))
