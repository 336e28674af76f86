"""The exact packages of an environment, and the folder that they are kept in."""

import hashlib
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import msgspec

from mltasks.ids import content_id
from mltasks.planning.requirements import read_toml
from mltasks.planning.versions.ignored import without_options
from rayrig_common.files import atomic_write

CONDA_FILE, PIP_FILE = "conda.txt", "pylock.toml"

_FACTS_FILE = "lock.json"
_LARGE_BYTES = 1 << 20


@dataclass(frozen=True)
class LocalPackage:
    """One that is imported from the shipped files. The environment gets only its metadata."""

    name: str
    version: str
    folder: str  # From that of the requirements file.
    scripts: Mapping[str, str] = field(default_factory=dict)  # As [project.scripts].


@dataclass(frozen=True)
class Lock:
    platform: str  # As conda names it.
    conda: str = ""  # An explicit list, as `micromamba create --file` reads it.
    pip: str = ""  # A pylock.toml.
    variables: Mapping[str, str] = field(default_factory=dict)  # Those of an environment.yml.
    local: list[LocalPackage] = field(default_factory=list)
    # The wheels and archives on this machine, by the names that `pip` has for them.
    archives: Mapping[str, str] = field(default_factory=dict)
    # Of the other local files that the resolver has read, from the requirements file's folder.
    stamps: Mapping[str, str] = field(default_factory=dict)

    @property
    def name(self) -> str:
        """Of its build. Projects with the same packages share one."""
        metadata = [[each.name, each.version, each.scripts] for each in self.local]
        return content_id([self.conda, self.pip, self.variables, metadata])

    def is_current(self, folder: Path) -> bool:
        return all(stamp_of(folder / name) == stamp for name, stamp in self.stamps.items())

    def save(self, folder: Path) -> None:
        if Lock.load(folder) == self:
            return
        folder.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(folder, durable=True) as draft:
            draft.mkdir()
            (draft / CONDA_FILE).write_text(self.conda, "utf-8")
            (draft / PIP_FILE).write_text(self.pip, "utf-8")
            (draft / _FACTS_FILE).write_bytes(msgspec.json.encode(replace(self, conda="", pip="")))
            shutil.rmtree(folder, ignore_errors=True)

    @staticmethod
    def load(folder: Path) -> "Lock | None":
        try:
            facts = msgspec.json.decode((folder / _FACTS_FILE).read_bytes(), type=Lock)
            conda, pip = ((folder / name).read_text("utf-8") for name in (CONDA_FILE, PIP_FILE))
        except (OSError, msgspec.DecodeError):
            return None
        return replace(facts, conda=conda, pip=pip)


def stamp_of(file: Path) -> str:
    """Changes when the file does. A large wheel is not read for it."""
    if not file.is_file():
        return ""
    if file.name == "pyproject.toml":
        return content_id(repr(without_options(read_toml(file))))
    if (status := file.stat()).st_size > _LARGE_BYTES:
        return f"{status.st_size} {status.st_mtime_ns}"
    return hashlib.sha256(file.read_bytes()).hexdigest()
