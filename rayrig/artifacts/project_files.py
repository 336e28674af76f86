"""The project's files as a run folder stores them, and which of them an artifact takes."""

import posixpath
import re
import tarfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job
from mltasks.engine.shipment import Shipment, checked_pieces
from mltasks.planning.user_code.shipping import may_ship
from mltasks.planning.versions.digests import is_env_file
from mltasks.planning.versions.ignored import is_markdown, is_never_input
from mltasks.planning.versions.manifest import names_of
from mltasks.record import is_asked_for
from rayrig.artifacts.description import AbsentFile, is_inside, sha256_of
from rayrig.artifacts.screening import is_node_list
from rayrig.sweeps.packing import is_code
from rayrig_common.archives import extract
from rayrig_common.errors import InputError
from rayrig_common.messages import listing, quoted

MOST_DATA_BYTES = 100 << 20

_LICENCE = re.compile(r"(licen[cs]e|copying|notice|citation)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Choice:
    """What the author says about single files. The patterns are as those of --keep."""

    include: Sequence[str] = ()  # Whatever their size or content.
    leave_out: Sequence[str] = ()


@dataclass(frozen=True)
class ProjectFile:
    content: Path
    sha256: str
    size: int
    mode: int

    def copy_to(self, target: Path) -> None:
        target.parent.mkdir(parents=True, exist_ok=True)
        with target.open("wb") as copy:
            copy.writelines(checked_pieces(self.content, self.sha256))
        target.chmod(self.mode)


def stored_files(folder: SweepFolder, job: Job, scratch: Path) -> dict[str, ProjectFile]:
    """By their names in the project. The run folder is only read."""
    found: dict[str, ProjectFile] = {}
    archives = [folder.archive(job.bundle)]  # Release 0.1.0 had every file there.
    try:
        if (listed := folder.shipment(job.bundle)).exists():
            archives = []
            for part in Shipment.load(listed).parts:
                content = folder.parts / part.digest
                if part.name:
                    found[part.name] = ProjectFile(content, part.digest, part.size, part.mode)
                elif sha256_of(content) == part.digest:
                    archives.append(content)
        for name in (name for archive in archives for name in extract(archive, scratch)):
            status = (file := scratch / name).stat()
            found[name] = ProjectFile(file, sha256_of(file), status.st_size, status.st_mode & 0o755)
    except (FileNotFoundError, ValueError, tarfile.TarError):
        pass  # The message below names the files.
    names = job.plan.files
    found = {
        name: file for name, file in found.items() if is_inside(name) and file.content.exists()
    }
    if lacking := [name for name in names if name not in found]:
        raise InputError(
            f"{folder.parts.parent} has no intact copy of {listing(lacking)}. Copy the whole run "
            "folder again, or run its grid once more with it as --out, which trains nothing anew."
        )
    return {name: found[name] for name in names}


def choose(
    files: Mapping[str, ProjectFile], job: Job, choice: Choice
) -> tuple[list[str], list[AbsentFile]]:
    """The files to take, and those that are left out although trials may need them."""
    plan = job.plan
    lists = {name for path in (job.inventory, *job.node_lists) for name in names_of(path, plan)}
    taken, data = list[str](), list[str]()
    absent = [AbsentFile(name, "private") for name in plan.private]
    for name, file in files.items():
        if is_env_file(name) or not (plan.manifest or may_ship(file.content)):
            absent.append(AbsentFile(name, "private"))  # Release 0.1.0 stored these.
        elif is_asked_for(name, choice.leave_out):
            absent.append(AbsentFile(name, "chosen"))
        elif is_asked_for(name, choice.include) and name not in lists:
            taken.append(name)
        elif name in lists or not _may_matter(name, job):
            continue
        elif is_node_list(name, file.content):
            absent.append(AbsentFile(name, "private"))
        else:
            (taken if is_code(name) else data).append(name)
    room = MOST_DATA_BYTES
    for name in sorted(data, key=lambda name: (files[name].size, name)):
        if (room := room - files[name].size) >= 0:
            taken.append(name)
        else:
            absent.append(AbsentFile(name, "large", files[name].size, files[name].sha256))
    return sorted(taken), sorted(absent, key=lambda file: file.name)


def check_patterns(choice: Choice, names: Sequence[str]) -> None:
    """A mistyped --leave-out would publish the very file that it was to hold back."""
    for option, patterns in (("--include", choice.include), ("--leave-out", choice.leave_out)):
        for pattern in patterns:
            if not any(is_asked_for(name, [pattern]) for name in names):
                raise InputError(
                    f"{option} {quoted(pattern)} matches none of the sweep's files, which are "
                    f"{listing(names)}."
                )


def _may_matter(name: str, job: Job) -> bool:
    """Other grids, earlier node lists, logs and rayrig's options are shipped, but never read."""
    if job.plan.manifest is None:
        return not is_never_input(name)
    base = posixpath.basename(name)
    is_for_readers = is_markdown(name) or _LICENCE.match(base) is not None
    return name in job.plan.manifest.digests or base == "pyproject.toml" or is_for_readers
