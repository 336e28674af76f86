"""What .gitignore and .rayrigignore leave out. The latter has the last word."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from pathspec import GitIgnoreSpec

from rayrig_common.errors import InputError
from rayrig_common.messages import quoted
from rayrig_common.text import read_text

GIT, OWN = ".gitignore", ".rayrigignore"

# Git would take these for parts of a name, and so match nothing.
_MISTAKES = {
    r"\\\w|\w\\$": "Write / between folders.",
    r"\s#": "Give the comment a line of its own.",
    r"""^!?["'].*["']$""": "Leave out the quotes.",
    r"^!\s": "Leave out the space after the !.",
    r"^!?(\.\.|~)/": "A pattern names what is in this file's folder.",
}


@dataclass(frozen=True)
class _IgnoreFile:
    path: Path
    patterns: GitIgnoreSpec
    taken_back: tuple[str, ...] = ()

    def verdict(self, path: Path, is_folder: bool) -> bool | None:
        """Whether it is ignored. None if no pattern matches."""
        if self.path.parent not in path.parents:
            return None
        name = path.relative_to(self.path.parent).as_posix() + "/" * is_folder
        return self.patterns.check_file(name).include

    def reaches_into(self, folder: Path) -> bool:
        if self.path.parent not in folder.parents:
            return False
        parts = folder.relative_to(self.path.parent).parts
        for pattern in (each.strip("/").split("/") for each in self.taken_back):
            is_deeper = len(pattern) > len(parts) or "**" in pattern
            fixed = pattern[: pattern.index("**")] if "**" in pattern else pattern
            if is_deeper and all(map(fnmatchcase, parts, fixed)):
                return True
        return False


@dataclass(frozen=True)
class Ignores:
    """The files that apply in a folder, each kind from the top down."""

    git: tuple[_IgnoreFile, ...] = ()
    own: tuple[_IgnoreFile, ...] = ()

    @classmethod
    def above(cls, folder: Path) -> "Ignores":
        """Up to the top of its repository. The folder was asked for, so none can exclude it."""
        tops = [up for up in (folder, *folder.parents) if os.path.lexists(up / ".git")]
        folders = [up for up in folder.parents if not tops or up.is_relative_to(tops[0])][::-1]
        git = cls(git=_git_files(folders) if tops else ())
        own = cls(own=_own_files(folders))
        git, own = (
            cls() if any(each.by(up, True) for up in (folder, *folder.parents)) else each
            for each in (git, own)
        )
        return cls(git.git, own.own)

    def entering(self, folder: Path) -> "Ignores":
        return Ignores(self.git + _git_files([folder]), self.own + _own_files([folder]))

    def by(self, path: Path, is_folder: bool, folder_by: Path | None = None) -> Path | None:
        """The file that ignores the path, given the one that ignores the folder it is in."""
        for file in reversed(self.own if folder_by else self.git + self.own):
            if (verdict := file.verdict(path, is_folder)) is not None:
                return file.path if verdict else None
        return folder_by

    def reach_into(self, folder: Path) -> bool:
        """Whether a pattern such as !data/small.csv takes something of this folder back in."""
        return any(file.reaches_into(folder) for file in self.own)


def _git_files(folders: Iterable[Path]) -> tuple[_IgnoreFile, ...]:
    files = []
    for path in (folder / GIT for folder in folders):
        try:
            lines = path.read_text("utf-8-sig", "surrogateescape").splitlines()
        except OSError:
            continue
        # Git passes over a malformed line, where pathspec refuses the whole file.
        files.append(_IgnoreFile(path, GitIgnoreSpec.from_lines(filter(_is_pattern, lines))))
    return tuple(files)


def _own_files(folders: Iterable[Path]) -> tuple[_IgnoreFile, ...]:
    paths = (folder / OWN for folder in folders)
    return tuple(_read_own(path) for path in paths if os.access(path, os.F_OK))


def _read_own(path: Path) -> _IgnoreFile:
    patterns = []
    for number, line in enumerate(read_text(path, "a list of patterns").split("\n"), 1):
        if not (line := line.strip()) or line.startswith("#"):
            continue
        fixes = [fix for mistake, fix in _MISTAKES.items() if re.search(mistake, line)]
        if fixes or not _is_pattern(line):
            fix = fixes[0] if fixes else "Write it as in .gitignore."
            raise InputError(f"{path}, line {number}: {quoted(line)} is not a pattern. {fix}")
        patterns.append(re.sub(r"^(!?)\./", r"\1/", line))
    taken_back = tuple(pattern[1:] for pattern in patterns if pattern.startswith("!"))
    return _IgnoreFile(path, GitIgnoreSpec.from_lines(patterns), taken_back)


def _is_pattern(line: str) -> bool:
    try:
        GitIgnoreSpec.from_lines([line])
    except (ValueError, re.error):
        return False
    return True
