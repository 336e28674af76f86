"""The files that travel with the user's program, and digests of those that trials depend on."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from mltasks.placeholders import placeholders
from mltasks.plan import Trainer
from mltasks.planning.findings import Findings
from mltasks.planning.identity import file_digest, name_of
from mltasks.planning.own.dependencies import Dependencies
from mltasks.planning.own.paths import find_named, is_file
from mltasks.planning.own.program import Program
from mltasks.planning.own.references import of_script
from mltasks.planning.own.shipping import files_under
from mltasks.tables.text import listing, quoted

# These find their sources themselves, by rules that planning cannot follow.
_BUILD_TOOLS = {"make", "cargo", "go", "npm", "mvn", "gradle", "dotnet", "cmake", "just", "sbt"}
_DATA_HEADER = re.compile(r"(?i)data|input|corpus")
_DATA_FILE = re.compile(r"(?i)[^/:][^:]*\.(csv|tsv|json|jsonl|parquet|np[yz]|xlsx|h5|ya?ml|gz)")


@dataclass(frozen=True)
class Named:
    """What a cell's text turned out to name."""

    text: str  # As trials get it.
    digest: str


class Bundle:
    def __init__(
        self, program: Program, grid: Path, folders: Sequence[Path], findings: Findings
    ) -> None:
        self._root = program.root
        self._folders = [program.root, *folders]
        self._findings = findings
        self._digest_of = cache(file_digest)
        self._named: dict[tuple[str, str], Named | None] = {}

        entries = [posixpath.normpath(entry) for entry in program.entries]
        self._files = {
            path.relative_to(program.root).as_posix(): path
            for path in files_under(program.root)
            if path.name != grid.name or path.resolve() != grid.resolve()
        } | {entry: program.root / entry for entry in entries}
        self._dependencies = Dependencies(dict(self._files))

        self.trainer = program.trainer
        in_command = []
        arguments: list[Named] = []
        if program.trainer.kind == "command":
            words = [self._argument(word, arguments) for word in program.trainer.target]
            self.trainer = Trainer("command", tuple(words))
            # Where one word with a placeholder leads is known only trial by trial.
            fixed = [word for word in words if " " in word or not any(placeholders(word))]
            in_command = [of_script(" ".join(fixed))]
            entries += self._dependencies.names if words[0] in _BUILD_TOOLS else []
        reach = self._dependencies.reach(entries, in_command)
        self.references = reach.references
        self.digest = name_of(
            [self.trainer.target, self._digests(reach.files), [named.digest for named in arguments]]
        )
        self._report_left_behind()

    def named(self, header: str, text: str) -> Named | None:
        """The files that a cell names. They are shipped even if .gitignore lists them."""
        if (header, text) not in self._named:
            self._named[header, text] = self._find(header, text)
        return self._named[header, text]

    def files(self) -> dict[str, str]:
        return {name: str(path) for name, path in self._files.items()}

    def _argument(self, word: str, found: list[Named]) -> str:
        """A command's word names a file as a cell does, also after the = of an option."""
        option, equals, text = word.rpartition("=")
        named = self.named(option, text) if re.search(r"[./]", text) else None
        if named is None:
            return word
        found.append(named)
        return option + equals + named.text

    def _find(self, header: str, text: str) -> Named | None:
        about_data = _DATA_HEADER.search(header)
        if text.startswith("/"):
            # A place on the node. Under another header it may as well be where trials write.
            found_here = about_data and text.isprintable() and is_file(Path(text))
            return Named(text, self._digest_of(Path(text))) if found_here else None
        found = find_named(text, self._folders)
        if found is None:
            if about_data and _DATA_FILE.fullmatch(text):
                self._findings.notice(f"{quoted(text)} looks like a file, but there is none.")
            return None
        there, files = found
        if not files:
            self._findings.notice(f"{quoted(text)} is empty or private, so it is not shipped.")
            return None
        known = files.keys() & self._dependencies.names
        self._files |= files
        return Named(
            there, name_of(self._digests({*files, *self._dependencies.reach(known).files}))
        )

    def _digests(self, names: Iterable[str]) -> dict[str, str]:
        return {name: self._digest_of(self._files[name]) for name in names}

    def _report_left_behind(self) -> None:
        wanted = {text for found in self.references for text in found.texts}
        wanted |= {f"{m.split('.')[0]}.py" for found in self.references for m in found.modules}
        absent = sorted(
            name
            for name in wanted
            if re.fullmatch(r"\w[\w./-]{0,200}", name)
            and posixpath.normpath(name) not in self._files
            and is_file(self._root / name)
        )
        if absent:
            self._findings.notice(
                f"{self._root}: the code names {listing(absent)}, which will not be shipped. "
                "If trials need it, take it out of .gitignore."
            )
