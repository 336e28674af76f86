"""What a sweep is to do. The journal stores these types, so a new field needs a default."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal

from rayrig_common.messages import counted, key_of, numbered

Value = str | int | float | bool | None

LABELS = ("name", "probe")  # The columns that only tell rows apart, unless the code asks for them.


@dataclass(frozen=True, slots=True)
class Needs:
    """What a trial reserves while it runs."""

    cpus: float | None = None  # None is one slot's share of its node.
    gpus: float = 0
    memory: int = 0  # Bytes.
    node: str | None = None
    alone: bool = False  # The whole cluster, for a Ray program with tasks of its own.


@dataclass(frozen=True, slots=True)
class Trial:
    """One training run. Rows that ask for the same work give trials with the same `id`."""

    id: str  # A hash of its parameters, seed and files, or the id of a result that still holds.
    row: int  # As the spreadsheet program shows it.
    params: Mapping[str, Value]
    seed: int = 0
    needs: Needs = Needs()
    cost: float = 1  # A guess at the work, relative to the plan's other trials.
    data: str | None = None  # The built-in trainer's prepared dataset, among the shipped files.
    notes: Mapping[str, Value] = field(default_factory=dict)  # Carried to the results.
    step: str | None = None  # In a flow, the step that it belongs to,
    part: str | None = None  # and for which of that step's files, or of its sweep's combinations.
    # The files and folders that its row, command or step names.
    reads: tuple[str, ...] = field(default=(), compare=False)
    # Shared by the built-in trainer's trials that differ only in their number of epochs,
    series: str | None = field(default=None, compare=False)
    program: str | None = field(default=None, compare=False)  # and by those that compile alike.


@dataclass(frozen=True)
class Trainer:
    """The code that a trial runs, in a copy of the shipped files."""

    kind: Literal["builtin", "function", "command", "script"]
    # Nothing, (file, function), the command's words with their {placeholders}, or (script,).
    target: tuple[str, ...] = ()


@dataclass(frozen=True)
class Source:
    """Where in the user's file the grid stands."""

    path: str
    sheet: str | None
    header_row: int
    later_header_rows: tuple[int, ...] = ()  # Of further tables below the first.
    folders: tuple[str, ...] = ()  # Where the files that its cells name are looked for.


@dataclass(frozen=True)
class Step:
    """Some trials of a flow, which start when those of the steps before them have finished."""

    name: str
    key: str  # A hash of its trials, and so of all that they depend on.
    trainer: Trainer
    after: tuple[str, ...] = ()  # The steps that it needs.
    foreach: str | None = None  # A pattern of files. Those of another step start with {its name}/.
    grid: Source | None = None  # If it is a sweep,
    metric: str | None = None  # and what ranks that.
    labels: tuple[str, ...] = field(default=(), compare=False)  # As those of a plan.
    # The ids, by file, for a `foreach` over another step's files that has been expanded before.
    ids: Mapping[str, str] = field(default_factory=dict, compare=False)


@dataclass(frozen=True)
class StoredFile:
    """An object in S3, as it was when the plan was made."""

    address: str
    version: str  # Its ETag.
    size: int


@dataclass(frozen=True)
class Manifest:
    """The files that results depend on. A folder's name stands for all that is in it."""

    digests: Mapping[str, str] = field(default_factory=dict)  # By their names on the nodes.
    named: tuple[str, ...] = ()  # These count only for the trials that name them,
    shared: tuple[str, ...] = ()  # except those that another file also names.
    extra: tuple[str, ...] = ()  # Those that are only here because they are named.
    once_named: tuple[str, ...] = ()  # By rows that the run folder has had, and no longer has.
    ignored: tuple[str, ...] = ()  # Grids, node lists and rayrig's own outputs.
    given: tuple[str, ...] = ()  # Those that only a launch could tell: its grid, node list and log.


@dataclass(frozen=True)
class Requirements:
    """The trials' own environment, as the user declares it."""

    path: str | None  # The file that lists its packages. None: Python alone.
    python: str | None  # None: as that file asks.
    digest: str  # Of both.


@dataclass(frozen=True)
class Plan:
    """A grid, or a flow, that has been read and checked."""

    source: Source
    trainer: Trainer
    trials: Sequence[Trial]
    files: Mapping[str, str] = field(default_factory=dict)  # To ship: name there, path here.
    notices: Sequence[str] = ()  # Worth telling the user, but no reason to stop.
    steps: Sequence[Step] = ()  # A flow's, each after those it needs. Their trainers are used.
    stored: Mapping[str, StoredFile] = field(default_factory=dict)  # For nodes to fetch, by name.
    version: str | None = None  # Names the content of the files that trials depend on.
    manifest: Manifest | None = None  # None in a run folder of release 0.1.0.
    labels: tuple[str, ...] = ()  # The parameters that only tell rows apart.
    private: Mapping[str, str] = field(default_factory=dict)  # As `files`, but never archived.
    empty_folders: tuple[str, ...] = ()  # Shipped too, since a script may expect to write there.
    requirements: Requirements | None = None  # None: the default environment.
    project: str | None = None  # The folder that is shipped, for a sweep of the user's code.
    metric: str | None = None  # What a sweep file ranks by, as --metric takes it.


def trials_in_words(trials: Collection[Trial], noun: str = "trial") -> str:
    """Such as "3 trials of rows 2, 5"."""
    if steps := sorted({trial.step for trial in trials if trial.step}):
        return f"{counted(len(trials), noun)} of {numbered('step', steps)}"
    return f"{counted(len(trials), noun)} of {numbered('row', sorted({t.row for t in trials}))}"


@lru_cache(maxsize=1024)
def is_seed(name: str) -> bool:
    return key_of(name) == "seed"
