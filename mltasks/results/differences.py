"""What differs between sweeps: their parameters, code, data, packages and hardware."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import PurePath

from mltasks.ids import content_id
from mltasks.plan import Value
from mltasks.planning.versions.manifest import BUILTIN_TRAINER, REQUIREMENTS
from mltasks.record import Machine, Record
from mltasks.results.labels import settings_of
from rayrig_common.messages import with_short_exponent

Table = dict[str, list[str]]  # For each name, a cell for each sweep.
Facts = Mapping[str, str] | None  # None if the run folder has not recorded them.

ABSENT, UNKNOWN = "-", "not recorded"
_SEEDS, _PAIRING = "(seeds)", "(which values go together)"
_LISTED_VALUES = 6
_HASH_LENGTH = 8
# Programs and their settings. Any other file counts as data.
_CODE = re.compile(
    r"\.(py[ix]?|ipynb|(ba)?sh|r|jl|m|cc?|cpp|h|hpp|cu|f90|rs|go|java|js|lua|pl"
    r"|toml|ya?ml|ini|cfg|gin|lock)$",
    re.IGNORECASE,
)
_SOFTWARE_OF_NODES = ("processor", "system")


def differences_of(records: Sequence[Record]) -> dict[str, Table]:
    """For each topic, only the lines in which the sweeps differ, or that one has not recorded."""
    topics: dict[str, Callable[[Record], Facts]] = {
        "Parameters": _parameters,
        "Code": _code,
        "Data": _data,
        "Packages": _packages,
        "Hardware": _hardware,
    }
    found = {topic: _differing(list(map(facts, records))) for topic, facts in topics.items()}
    if found["Parameters"].keys() - {_SEEDS, _PAIRING}:
        found["Parameters"].pop(_PAIRING, None)  # The other lines imply it.
    return {topic: _with_versions(table) for topic, table in found.items()}


class _Digest(str):
    """Stands for some content. A reader learns no more from it than which are the same."""

    __slots__ = ()


def _with_versions(table: Table) -> Table:
    def numbered(cells: list[str]) -> list[str]:
        digests = [str(cell) for cell in dict.fromkeys(cells) if isinstance(cell, _Digest)]
        if len(digests) == 1:
            return ["present" if cell in digests else cell for cell in cells]
        return [f"version {digests.index(cell) + 1}" if cell in digests else cell for cell in cells]

    return {name: numbered(cells) for name, cells in table.items()}


def _differing(columns: Sequence[Facts]) -> Table:
    known = [facts for facts in columns if facts is not None]
    names = dict.fromkeys(name for facts in known for name in facts)
    table = {
        name: [UNKNOWN if facts is None else facts.get(name, ABSENT) for facts in columns]
        for name in names
        if len({facts.get(name) for facts in known}) > 1
    }
    if len(known) < len(columns):
        return {"(all)": [UNKNOWN if facts is None else "recorded" for facts in columns]} | table
    return table


def _parameters(record: Record) -> Facts:
    trials = record.plan.trials
    settings = [settings_of(trial) for trial in trials]
    names = dict.fromkeys(name for each in settings for name, v in each.items() if v is not None)
    values = {name: _values(each.get(name) for each in settings) for name in names}
    pairs = {repr(sorted((k, v) for k, v in each.items() if v is not None)) for each in settings}
    return values | {
        _SEEDS: _values(trial.seed for trial in trials),
        _PAIRING: _Digest(_hash(sorted(pairs))),
    }


def _values(values: Iterable[Value]) -> str:
    """All of a few. Many are summed up, with a hash that any change of one alters."""
    numbers, others = set(), set()
    for value in values:
        if isinstance(value, int | float) and not isinstance(value, bool) and not math.isnan(value):
            numbers.add(value)
        else:
            others.add("empty" if value is None else str(value))
    texts = [*(with_short_exponent(str(number)) for number in sorted(numbers)), *sorted(others)]
    if len(texts) <= _LISTED_VALUES:
        return ", ".join(texts)
    return f"{len(texts):,} values, {texts[0]} to {texts[-1]} (hash {_hash(texts)})"


def _code(record: Record) -> Facts:
    plan = record.plan
    if plan.manifest is None:
        return None
    joint = ":" if plan.trainer.kind == "function" else " "
    facts = {"(trainer)": joint.join(plan.trainer.target) or "built-in"}
    older = {each.version for each in record.latest().values() if each.ending == "done"}
    if older := older - {None, plan.version}:  # As after --keep-results.
        facts["(results of earlier files)"] = "version " + ", ".join(sorted(map(str, older)))
    return facts | {name: each for name, each in _digests(record).items() if _is_code(record, name)}


def _data(record: Record) -> Facts:
    if record.plan.manifest is None:
        return None
    facts = {name: each for name, each in _digests(record).items() if not _is_code(record, name)}
    prepared: dict[str, set[str]] = {}
    for trial in record.plan.trials:
        if trial.data:  # Its file's name is the hash of its content.
            dataset = PurePath(str(trial.params.get("dataset"))).name
            prepared.setdefault(dataset, set()).add(PurePath(trial.data).stem)
    return facts | {f"{name}, as read": _Digest(sorted(each)) for name, each in prepared.items()}


def _digests(record: Record) -> dict[str, str]:
    digests = record.plan.manifest.digests if record.plan.manifest else {}
    return {name: _Digest(digests[name]) for name in sorted(digests) if name != REQUIREMENTS}


def _is_code(record: Record, name: str) -> bool:
    is_run = name == BUILTIN_TRAINER or name in record.plan.trainer.target[:1]
    return is_run or bool(_CODE.search(name))


def _packages(record: Record) -> Facts:
    machines = [machine for launch in record.launches for machine in launch.machines]
    if not any(machine.packages for machine in machines):
        return None
    versions: dict[str, set[str]] = {}
    for machine in machines:
        python = {name: each for name, each in machine.software.items() if name == "python"}
        for name, version in {**python, **machine.packages}.items():
            versions.setdefault(name.lower().replace("_", "-"), set()).add(version)
    return {name: ", ".join(sorted(versions[name])) for name in sorted(versions)}


def _hardware(record: Record) -> Facts:
    by_name = {machine.name: machine for launch in record.launches for machine in launch.machines}
    nodes = [_of_node(machine) for machine in by_name.values()]
    if not nodes:
        return None

    def tallied(name: str) -> str:
        kinds = Counter(node[name] for node in nodes)
        if len(kinds) == 1:
            return nodes[0][name]
        return ", ".join(f"{kind} on {count:,}" for kind, count in sorted(kinds.items()))

    return {"nodes": f"{len(nodes):,}", **{name: tallied(name) for name in nodes[0]}}


def _of_node(machine: Machine) -> dict[str, str]:
    return {
        "cores of a node": f"{machine.cpus:g}",
        "memory of a node": f"{machine.memory / 2**30:,.0f} GB",
        "GPUs of a node": f"{machine.gpus:g}",
        "slots of a node": str(machine.slots),
        **{name: machine.software.get(name, ABSENT) for name in _SOFTWARE_OF_NODES},
    }


def _hash(texts: Sequence[str]) -> str:
    return content_id(texts)[:_HASH_LENGTH]
