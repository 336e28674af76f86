"""A trial for each file that a pattern matches."""

import glob
import posixpath
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

from mltasks.engine.folder import INPUTS, SweepFolder
from mltasks.engine.job import Job
from mltasks.engine.steps.standing import Standing
from mltasks.identity import name_of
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


def is_folded(standing: Standing) -> bool:
    """Whether one trial still stands in for those of files that another step has yet to write."""
    return standing.step.foreach is not None and any(t.part is None for t in standing.trials)


def unfolded_id(stand_in: Trial, file: str) -> str:
    return name_of([stand_in.id, file])


def unfold(job: Job, standing: Standing, folder: SweepFolder) -> Job:
    """The job with that trial replaced. The outputs that it waited for must be handed over."""
    (stand_in,), pattern = standing.trials, standing.step.foreach
    assert pattern is not None
    giver, _, pattern = pattern.removeprefix("{").partition("}/")
    files = [f"{INPUTS}/{giver}/{file}" for file in matches(pattern, folder.handover / giver)]
    trials = [
        replace(
            stand_in,
            id=standing.step.ids.get(file) or unfolded_id(stand_in, file),
            params={**stand_in.params, "file": file},
            part=part,
        )
        for file, part in zip(files, part_names(files), strict=True)
    ]
    others = [trial for trial in job.plan.trials if trial.id != stand_in.id]
    return replace(job, plan=replace(job.plan, trials=[*others, *trials]))
