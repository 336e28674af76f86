"""What a rerun has reproduced, in words and as JSON."""

import math
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import get_args

from mltasks.plan import Manifest, Value
from mltasks.record import Record
from rayrig.artifacts.locks import last_machine
from rayrig.artifacts.reproduction import (
    TOLERANCE,
    Compared,
    Reproduction,
    Verdict,
    final_trials,
    of_earlier_files,
    reproduction_in,
)
from rayrig_common.messages import counted, listing, rounded, without_controls

_MOST_SHOWN = 10
_WORDS = {"close": f"equal to {-math.log10(TOLERANCE):.0f} digits", "no number": "with no number"}


def reproduction_lines(folder: Path, rerun: Record) -> list[str]:
    """Nothing, unless the run folder repeats an artifact."""
    if (found := reproduction_in(folder, rerun)) is None:
        return []
    counts, differing = found.counts, found.differing
    words = {**_WORDS, "differs": "different"}
    parts = (f"{counts[v]:,} {words.get(v, v)}" for v in get_args(Verdict) if counts[v])
    by = f" by {found.metric}" * bool(found.metric)
    total = counted(len(found.trials), "trial")
    lines = [f"Reproduced: {found.reproduced:,} of {total}{by} ({', '.join(parts)})."]
    lines += (f"  {each.label}: {_change(each)}" for each in differing[:_MOST_SHOWN])
    if len(differing) > _MOST_SHOWN:
        lines.append(f"  and {len(differing) - _MOST_SHOWN:,} more.")
    if others := Counter(each.metric for each in found.others if each.verdict == "differs"):
        names = (f"{name} ({counted(count, 'trial')})" for name, count in others.items())
        lines.append(f"Other metrics that differ: {listing(names)}.")
    if found.best and not counts["not run"]:
        is_same = found.best == found.best_now
        change = f"was {found.best}, and is now {found.best_now or 'none'}"
        lines.append(f"The best combination {'is the same' if is_same else change}.")
    if left := len({t.id for t in found.artifact.record.plan.trials}) - len(found.trials):
        lines.append(f"Left out: {counted(left, 'trial')} that the original had not finished.")
    lines += (f"Not as in the original: {cause}." for cause in _causes(found, rerun))
    return [without_controls(line) for line in lines]


def reproduction_document(folder: Path, rerun: Record) -> dict[str, object]:
    """For `--json`. Nothing, unless the run folder repeats an artifact."""
    if (found := reproduction_in(folder, rerun)) is None:
        return {}

    def entry(each: Compared) -> dict[str, object]:
        return {
            "trial": each.trial.id,
            "row": each.trial.row,
            "seed": each.trial.seed,
            "label": each.label,
            "original": _plain(each.original),
            "rerun": _plain(each.rerun),
            "difference": each.difference,
        }

    document = {
        "metric": found.metric or None,
        "total": len(found.trials),
        "reproduced": found.reproduced,
        "verdicts": {verdict: found.counts[verdict] for verdict in get_args(Verdict)},
        "differing": list(map(entry, found.differing)),
        "best": found.best,
        "best_now": found.best_now,
        "changes": list(_causes(found, rerun)),
    }
    return {"reproduction": document}


def _causes(found: Reproduction, rerun: Record) -> Iterator[str]:
    """What is known to differ between the two sweeps, apart from their results."""
    original = found.artifact.record
    if earlier := of_earlier_files(original).intersection(d.trial.id for d in found.differing):
        yield f"the code, which the author edited after {len(earlier):,} of these had run"
    had = rerun.plan.files.keys() | rerun.plan.private.keys()
    for file in found.artifact.absent:
        if file.name not in had:
            yield f"the file {file.name}, which was not given"
        elif file.sha256 is None:
            yield f"perhaps the file {file.name}, which was given here and cannot be checked"
    before, now = (each.plan.manifest or Manifest() for each in (original, rerun))
    if files := [name for name in before.digests if before.digests[name] != now.digests.get(name)]:
        yield listing(files)
    yield from _changes_of_machine(original, rerun)


def _changes_of_machine(original: Record, rerun: Record) -> Iterator[str]:
    then, here = last_machine(original), last_machine(rerun)
    if not (then and here):
        return
    for key, name in (("processor", "processor"), ("python", "Python")):
        if (was := then.software.get(key)) != here.software.get(key):
            yield f"the {name}, {was} to {here.software.get(key)}"
    old, new = (then.packages, here.packages) if then.packages else (then.software, here.software)
    names = sorted(old.keys() - {"processor", "system", "python"}, key=lambda name: name not in new)
    if changed := [f"{n} {old[n]} to {new.get(n, 'none')}" for n in names if old[n] != new.get(n)]:
        yield f"the packages {listing(changed, 6)}"
    cores_then, cores_now = (_cores(each) for each in (original, rerun))
    if cores_then != cores_now:
        yield f"the cores for a trial, {cores_then} to {cores_now}"


def _cores(record: Record) -> str:
    latest = record.latest()
    return listing(f"{n:g}" for n in sorted({latest[t.id].cpus for t in final_trials(record)}))


def _change(each: Compared) -> str:
    """With as many digits as tell the two apart."""
    pair = (each.original, each.rerun)
    texts = ([v if isinstance(v, str) else rounded(v or 0, n) for v in pair] for n in range(4, 18))
    was, now = next(found for found in texts if found[0] != found[1])
    if not (difference := each.difference):
        return f"was {was}, now {now}"
    return f"was {was}, now {now} ({'+' * (difference > 0)}{rounded(difference, 2)})"


def _plain(value: Value) -> Value:
    """JSON has no NaN."""
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
