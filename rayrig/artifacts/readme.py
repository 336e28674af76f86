"""The README of an artifact."""

import re
import shlex
from collections import Counter

from mltasks.record import status_of
from mltasks.results.combinations import combinations_in
from rayrig.artifacts.description import DESCRIPTION, PROJECT, Artifact
from rayrig.artifacts.locks import INSTALLED, last_machine
from rayrig.artifacts.needs import needs_of
from rayrig.artifacts.reproduction import final_trials, of_earlier_files
from rayrig.exports.markdown import escaped, markdown_table
from rayrig.exports.table import table_of
from rayrig_common.messages import counted

_BEST_SHOWN = 5


def readme(artifact: Artifact) -> str:
    sections = [_summary(artifact), _how_to_repeat(artifact), _contents(artifact)]
    return "\n\n".join(paragraph for section in sections for paragraph in section) + "\n"


def _summary(artifact: Artifact) -> list[str]:
    record = artifact.record
    plan, latest, combinations = record.plan, record.latest(), combinations_in(record)
    statuses = Counter(status_of(latest.get(trial)) for trial in {t.id for t in plan.trials})
    counts = ", ".join(f"{count:,} {status}" for status, count in sorted(statuses.items()))
    words = plan.trainer.target
    target = shlex.join(words) if plan.trainer.kind == "command" else ":".join(words)
    trainer = f"the {plan.trainer.kind} {_code(target)}" if words else "the built-in trainer"
    paragraphs = [
        f"# A sweep of {escaped(plan.source.path.partition('/')[2])}",
        (
            f"rayrig ran {trainer} for {counted(len(combinations), 'combination')} of "
            f"parameters, in {counted(statuses.total(), 'trial')}: {counts}."
        ),
    ]
    if combinations[0].rank:
        paragraphs.append(markdown_table(table_of(record, top=_BEST_SHOWN)).rstrip())
    if earlier := of_earlier_files(record):
        paragraphs.append(
            f"The project was edited after {counted(len(earlier), 'trial')} had run. This artifact "
            "has its last version, and the `version` column of the results tells them apart."
        )
    return paragraphs


def _how_to_repeat(artifact: Artifact) -> list[str]:
    record = artifact.record
    finished = counted(len(final_trials(record)), "finished trial")
    paragraphs = [
        "## Repeat it",
        (
            f"Install rayrig {escaped(artifact.rayrig)} or later. ARTIFACT is the archive, or this "
            "folder. Add `-i NODES` to run on a cluster."
        ),
        "    rayrig sweep ARTIFACT --out rerun",
        (
            f"That trains the {finished} afresh, with the "
            "same parameters and seeds. It says which results were reproduced, and "
            "`rerun/reproduction.csv` has every number beside the original."
        ),
    ]
    if needs := list(needs_of(artifact)):
        where = " Put files in the current folder, or name theirs with `--project`."
        paragraphs.append(f"It also needs the following.{where * bool(artifact.absent)}")
        paragraphs.append("\n".join(f"- {escaped(need)}" for need in needs))
    if machine := last_machine(record):
        facts = filter(None, (machine.software.get(name) for name in ("processor", "system")))
        python = machine.software.get("python", "3")
        paragraphs.append(escaped(f"The trials ran with Python {python} on {', '.join(facts)}."))
    return paragraphs


def _contents(artifact: Artifact) -> list[str]:
    plan = artifact.record.plan
    is_builtin = plan.trainer.kind == "builtin"
    rows = {
        _code(plan.source.path): "The parameters",
        f"`{PROJECT}/`": "The prepared datasets" if is_builtin else "The code and its data",
        f"`{INSTALLED}`": "The packages that the trials had",
        "`locks/PLATFORM/`": "The exact packages that a rerun installs"
        if plan.requirements
        else "",
        "`results.csv`": "A line for each trial. Nodes are numbered, and errors cut to their kind",
        f"`{DESCRIPTION}`": "The trials, settings and results, and the SHA-256 of each file",
    }
    return ["## Contents", "\n".join(f"- {name}: {what}" for name, what in rows.items() if what)]


def _code(text: str) -> str:
    """Between more backticks than it holds."""
    ticks = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " * ("`" in text)
    return f"{ticks}{padding}{' '.join(text.split())}{padding}{ticks}"
