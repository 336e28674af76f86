"""A trial for each file that a pattern matches."""

import glob
import posixpath
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

from mltasks.engine.folder import INPUTS, SweepFolder
from mltasks.engine.job import Job
from mltasks.engine.steps.state import StepState
from mltasks.ids import content_id
from mltasks.plan import Trial


def matches(pattern: str, folder: Path) -> list[str]:
    """As a shell would find them, but files alone."""
    found = glob.iglob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207
    return sorted({posixpath.normpath(name) for name in found if (folder / name).is_file()})


def part_names(files: Sequence[str]) -> list[str]:
    """The shortest kind of name that tells all the files apart, fit to be a folder's."""
    paths = list(map(Path, files))
    for names in (
        [path.stem for path in paths],
        [path.name for path in paths],
        [path.parent.name for path in paths],
    ):
        if len(set(map(str.casefold, names)) - {"", ".", ".."}) == len(files):
            return names
    return [quote(file, safe=" ").lstrip(".") for file in files]


def is_unexpanded(state: StepState) -> bool:
    """Whether one trial still stands in for those of files that another step has yet to write."""
    return state.step.foreach is not None and any(t.part is None for t in state.trials)


def expanded_id(placeholder: Trial, file: str) -> str:
    return content_id([placeholder.id, file])


def expand(job: Job, state: StepState, folder: SweepFolder) -> Job:
    """The job with that trial replaced. The outputs that it waited for must have been gathered."""
    (placeholder,), pattern = state.trials, state.step.foreach
    assert pattern is not None
    source, _, pattern = pattern.removeprefix("{").partition("}/")
    files = [f"{INPUTS}/{source}/{file}" for file in matches(pattern, folder.handover / source)]
    trials = [
        replace(
            placeholder,
            id=state.step.ids.get(file) or expanded_id(placeholder, file),
            params={**placeholder.params, "file": file},
            part=part,
        )
        for file, part in zip(files, part_names(files), strict=True)
    ]
    others = [trial for trial in job.plan.trials if trial.id != placeholder.id]
    return replace(job, plan=replace(job.plan, trials=[*others, *trials]))
