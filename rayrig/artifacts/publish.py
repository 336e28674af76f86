"""`rayrig export DIR artifact`: collect it, screen it, and pack it."""

import json
import logging
import re
from collections.abc import Iterator
from pathlib import Path

from mltasks.engine.folder import SweepFolder
from mltasks.record import is_asked_for
from rayrig.artifacts.archive import pack
from rayrig.artifacts.collect import collect, read_ended_sweep
from rayrig.artifacts.description import LOCKS, Artifact
from rayrig.artifacts.needs import needs_of
from rayrig.artifacts.project_files import MOST_DATA_BYTES, Choice
from rayrig.artifacts.reproduction import of_earlier_files
from rayrig.artifacts.screening import Screen, names_a_home, texts_in
from rayrig.formatting import volume
from rayrig_common.errors import InputError
from rayrig_common.messages import counted, listing
from rayrig_common.scratch import scratch_folder

_log = logging.getLogger(__name__)

_COMMAND, _ROWS = "the command", "a row's parameters"


def write_artifact(folder: Path, archive: Path, choice: Choice) -> Artifact:
    """Raises InputError, and writes nothing, if it would hold what looks like a secret."""
    if not archive.name.endswith((".tar.gz", ".tgz")):
        raise InputError(f"--out {archive} must name a .tar.gz file.")
    job, record = read_ended_sweep(run := SweepFolder(folder))
    if is_asked_for(grid := Path(job.plan.source.path).name, choice.leave_out):
        raise InputError(f"--leave-out matches the grid {grid}, which every artifact has.")
    archive.parent.mkdir(parents=True, exist_ok=True)
    with scratch_folder(archive.parent) as scratch:
        artifact = collect(run, job, record, choice, root := scratch / "artifact")
        homes = _screen(artifact, root, Screen.of(job), choice)
        pack(root, archive, job.requested)
    for notice in _notices(artifact, homes):
        _log.warning("%s", notice)
    return artifact


def _screen(artifact: Artifact, root: Path, screen: Screen, choice: Choice) -> list[str]:
    """Gives the places that name a home folder."""
    grid = Path(artifact.record.plan.source.path).name
    secrets: dict[str, str] = {}
    homes: dict[str, None] = {}
    for place, text in _texts(artifact, root):
        is_vouched = is_asked_for(grid if place in (_COMMAND, _ROWS) else place, choice.include)
        if not is_vouched and (secret := screen.secret_in(place, text)):
            secrets.setdefault(place, secret)
        if names_a_home(text):
            homes[place] = None
    if not secrets:
        return list(homes)
    fixes = []
    if secrets.keys() - {grid, _COMMAND, _ROWS}:
        fixes.append(
            "Give --leave-out FILE to hold a file back, or --include FILE if it is no secret."
        )
    if secrets.keys() & {grid, _COMMAND, _ROWS}:
        fixes.append(
            "A secret in the grid or the command cannot be left out: give it with --env, and run "
            f"the sweep again. If it is no secret, give --include {grid}."
        )
    problems = (f"{place} holds {secret}." for place, secret in secrets.items())
    raise InputError(*problems, " ".join(["No artifact was written.", *fixes]))


def _texts(artifact: Artifact, root: Path) -> Iterator[tuple[str, str]]:
    """Each with its place, as the author knows it."""
    plan = artifact.record.plan
    for name in artifact.checksums:
        place = name if name.startswith(f"{LOCKS}/") else name.partition("/")[2]
        yield from ((place, text) for text in texts_in(root / name))
    # An option's value is written as in an assignment, which is what the search knows.
    yield _COMMAND, re.sub(r"(--[\w-]+) (?!-)", r"\1=", " ".join(plan.trainer.target))
    cells = {
        item for trial in plan.trials for item in (*trial.params.items(), *trial.notes.items())
    }
    yield _ROWS, " ".join(f"{k}={json.dumps(v)}" for k, v in cells if isinstance(v, str))


def _notices(artifact: Artifact, homes: list[str]) -> Iterator[str]:
    record = artifact.record
    if needs := list(needs_of(artifact)):
        yield "A rerun also needs the following, as the README says:\n  " + "\n  ".join(needs)
    if any(file.why == "large" for file in artifact.absent):
        yield (
            f"An artifact takes up to {volume(MOST_DATA_BYTES)} of data, the smallest files first. "
            "Publish the others elsewhere, or take them with --include."
        )
    if record.plan.trainer.kind == "builtin" and record.plan.files:
        yield "The artifact holds the datasets. Check that you may publish them."
    if homes:
        yield f"A path in a home folder stands in {listing(homes)}. It is published as it is."
    if earlier := of_earlier_files(record):
        yield (
            f"The project was edited after {counted(len(earlier), 'trial')} had run, and the "
            "artifact has its last version. Train it afresh once, to see that their results hold."
        )
