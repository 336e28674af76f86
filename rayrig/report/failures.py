"""A sweep's failed trials, grouped by the error that each met last."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from mltasks.plan import Value
from mltasks.record import Attempt, Status
from rayrig.formatting import natural_order
from rayrig.report.run_files import RunFiles
from rayrig.report.run_view import RunView, TrialView

Fate = Literal["failed", "not finished yet", "stopped later", "finished on a retry"]

_FATES: Mapping[Status, Fate] = {  # In the order in which they are shown.
    "failed": "failed",
    "pending": "not finished yet",
    "running": "not finished yet",
    "stopped": "stopped later",
    "done": "finished on a retry",
}
# A number tells errors apart if it is quoted, part of a name, or a code. Others only measure.
_PARTS = re.compile(
    r"""(?P<kept>
        (?<!\w)'[^']*' | "[^"]*"
        | (?:\b(?:status|signal|errno|error|code|line|port|http)|KeyError|SystemExit)[\s:=]*-?\d+
        | \b[^\W\d]\w*
    )
    | 0x[0-9a-f]+ | -?\d+(?:\.\d+)?(?:e[-+]?\d+)?""",
    re.IGNORECASE | re.VERBOSE,
)
_WORKING_FOLDER = re.compile(r"/[^\s'\"]*/slots/\d+/")


@dataclass(frozen=True)
class Failure:
    fate: Fate  # Of its trials.
    messages: Sequence[tuple[str, int]]  # Each wording with its number of trials, commonest first.
    place: str | None  # Where Python raised it.
    trials: Sequence[TrialView]
    nodes: Sequence[str]
    shared: Mapping[str, Value]  # The varied parameters in which its combinations agree.


def failures(files: RunFiles, run: RunView) -> list[Failure]:
    """Each trial is in one group at most. Failed trials come first, and the commonest error."""
    groups = defaultdict(list)
    for view in run.trials:
        if mishaps := [each for each in view.attempts if each.ending in ("failed", "lost")]:
            last = mishaps[-1]
            place = files.place_of_error(last) if last is view.latest else None
            groups[_FATES[view.status], place, _kind_of(last)].append((view, last))
    found = [_failure(run, fate, place, cases) for (fate, place, _), cases in groups.items()]
    fates = list(_FATES.values())
    return sorted(found, key=lambda failure: (fates.index(failure.fate), -len(failure.trials)))


def _kind_of(attempt: Attempt) -> str:
    """Its error, without what differs each time that the same thing goes wrong."""
    text = _WORKING_FOLDER.sub("", attempt.error or "").replace(attempt.trial, "#")
    if attempt.node:
        text = re.sub(rf"(?<![\w'\"]){re.escape(attempt.node)}(?![\w'\"])", "#", text)
    return _PARTS.sub(lambda part: part["kept"] or "#", text)


def _failure(
    run: RunView, fate: Fate, place: str | None, cases: list[tuple[TrialView, Attempt]]
) -> Failure:
    cases.sort(key=lambda case: (case[0].trial.row, case[0].combination.label, case[0].trial.seed))
    messages = Counter(attempt.error or "No cause was recorded." for _, attempt in cases)
    first, *others = {view.combination.key: view.trial.params for view, _ in cases}.values()
    return Failure(
        fate=fate,
        messages=messages.most_common(),
        place=place,
        trials=[view for view, _ in cases],
        nodes=sorted({attempt.node for _, attempt in cases}, key=natural_order),
        shared={
            name: first[name]
            for name in run.varied
            if others and name in first and all(each.get(name) == first[name] for each in others)
        },
    )
