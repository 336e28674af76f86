"""artifact.json: what an artifact holds, and what it lacks. A new field needs a default."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec

from mltasks.engine.job import Rules
from mltasks.record import Record
from rayrig_common.errors import InputError
from rayrig_common.messages import listing, quoted

FORMAT = 1
DESCRIPTION, README, RESULTS = "artifact.json", "README.md", "results.csv"
GRID, PROJECT, LOCKS = "grid", "project", "locks"  # Its folders.
ORIGINAL = "original"  # The unpacked artifact, in the run folder that repeats it.
GET_AGAIN = "Download it again, or have its author run `rayrig export DIR artifact` again."

_ARCHIVE_SUFFIX = re.compile(r"\.(tar([^.]*\.(gz|bz2|xz))?|tgz)$", re.IGNORECASE)
_ID = re.compile(r"[a-z0-9]{12}")


@dataclass(frozen=True)
class AbsentFile:
    """A file of the project that trials had, and the artifact does not."""

    name: str
    why: Literal["large", "private", "chosen"]  # Chosen: by --leave-out.
    size: int | None = None  # Only a large one has this and the checksum.
    sha256: str | None = None
    variables: tuple[str, ...] = ()  # Those that a .env file sets.


@dataclass(frozen=True)
class Artifact:
    format: int
    rayrig: str  # The version that wrote it.
    record: Record  # Its paths start from the artifact's folder.
    rules: Rules
    checksums: Mapping[str, str]  # The SHA-256 of each file that a rerun reads.
    absent: Sequence[AbsentFile] = ()

    @property
    def paths_on_nodes(self) -> dict[str, str]:
        """The data that rows name by an absolute path, with its digests."""
        digests = self.record.plan.manifest.digests if self.record.plan.manifest else {}
        return {name: digest for name, digest in digests.items() if name.startswith("/")}

    def save(self, folder: Path) -> None:
        # The standard library writes the JSON because it keeps NaN, which a metric may be.
        (folder / DESCRIPTION).write_text(json.dumps(msgspec.to_builtins(self), indent=1) + "\n")


def is_artifact(path: Path) -> bool:
    """An archive, by its name, or the folder that was unpacked from one."""
    if path.is_dir():
        return (path / DESCRIPTION).is_file()
    return _ARCHIVE_SUFFIX.search(path.name) is not None


def stem_of(path: Path) -> str:
    return _ARCHIVE_SUFFIX.sub("", path.resolve().name) or "artifact"


def sha256_of(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def is_inside(name: str) -> bool:
    """Whether a name stays inside the folder that it starts from."""
    return bool(name) and "\0" not in name and name[0] != "/" and ".." not in name.split("/")


def read_artifact(folder: Path, shown: Path) -> Artifact:
    """`shown` is the archive or folder as the user named it."""
    try:
        document = json.loads((folder / DESCRIPTION).read_bytes())
        match document:
            case {"format": int(number), "rayrig": str()} if number > FORMAT:
                raise InputError(
                    f"{shown} has format {number}, and this rayrig reads up to {FORMAT}. "
                    "Upgrade rayrig."
                )
        artifact = msgspec.convert(document, Artifact)
    except (OSError, ValueError, RecursionError, msgspec.ValidationError) as error:
        raise InputError(
            f"{shown}: its {DESCRIPTION} cannot be read: {error}. {GET_AGAIN}"
        ) from None
    for name in _wrong_names(artifact):
        raise InputError(
            f"{shown}: its {DESCRIPTION} has the wrong name {quoted(name)}. {GET_AGAIN}"
        )
    return artifact


def check_files(artifact: Artifact, folder: Path, shown: Path) -> None:
    if changed := [
        name
        for name, checksum in artifact.checksums.items()
        if not (folder / name).is_file() or sha256_of(folder / name) != checksum
    ]:
        raise InputError(
            f"{shown}: these files are missing, or not as they were exported: {listing(changed)}. "
            "Start again from the author's archive. To train code that you have changed, name the "
            "grid instead, with --trainer or --command."
        )


def _wrong_names(artifact: Artifact) -> Iterator[str]:
    """Each of these becomes a path in the new run folder, or on a node."""
    plan = artifact.record.plan
    ids = (*(trial.id for trial in plan.trials), plan.version or "")
    yield from (each for each in ids if not _ID.fullmatch(each))
    names = [*artifact.checksums, *plan.files, *plan.stored, *plan.empty_folders]
    names += (file.name for file in artifact.absent)
    if plan.requirements and plan.requirements.path:
        names.append(plan.requirements.path)
    yield from (name for name in names if not is_inside(name))
    read = (plan.source.path, *plan.files.values())
    yield from (name for name in read if name not in artifact.checksums)
