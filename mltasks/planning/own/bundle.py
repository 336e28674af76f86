"""The files that travel with the user's program, and digests of those that trials depend on."""

import posixpath
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from mltasks.identity import file_digest, name_of
from mltasks.placeholders import column_for, fill, placeholders
from mltasks.plan import StoredFile, Trainer, Value
from mltasks.planning.findings import Findings
from mltasks.planning.own.dependencies import Dependencies
from mltasks.planning.own.paths import IN_S3, find_named, is_file
from mltasks.planning.own.program import Program
from mltasks.planning.own.references import References, of_command
from mltasks.planning.own.shipping import files_under
from mltasks.storage.address import Address, address_of
from mltasks.storage.finder import Finder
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
        self._root = root = program.root
        self._grid = grid.resolve()
        self._folders = [root, *folders]
        self._findings = findings
        self._in_s3 = Finder(folders)
        self.stored: dict[str, StoredFile] = {}
        self._file_digest = cache(file_digest)
        self._pattern_digest = cache(self._digest_matches)
        # The files that a cell names. They are shipped even if .gitignore lists them.
        self.named = cache(self._find)

        entries = [posixpath.normpath(entry) for entry in program.entries]
        found = {path.relative_to(root).as_posix(): path for path in files_under(root)}
        self._files = self._without_grid(found) | {entry: root / entry for entry in entries}
        self._dependencies = Dependencies(dict(self._files))

        self.trainer = program.trainer
        self._in_arguments: list[str] = []
        in_command = []
        if program.trainer.kind == "command":
            self.trainer = Trainer("command", tuple(map(self._argument, program.trainer.target)))
            in_command.append(of_command(self.trainer.target))
            if not _BUILD_TOOLS.isdisjoint(self.trainer.target):
                entries += self._dependencies.names
        reach = self._dependencies.reach(entries, in_command)
        self.references = reach.references
        self._templates = sorted({text for found in reach.references for text in found.templates})
        self._common = name_of([self.trainer.target, self._digest(reach.files), self._in_arguments])
        self._report_left_behind()

    def digests_for(self, params: Mapping[str, Value]) -> list[str]:
        """Of the code, and of the files whose names it builds from these parameters."""
        digests = [self._common]
        for template in self._templates:
            unknown = {name: "*" for name in placeholders(template) if not column_for(name, params)}
            digests.append(self._pattern_digest(*fill([template], {**params, **unknown})))
        return digests

    def files(self) -> dict[str, str]:
        return {name: str(path) for name, path in self._files.items()}

    def _argument(self, word: str) -> str:
        """A command's word names a file as a cell does, also after the = of an option."""
        option, equals, text = word.rpartition("=")
        named = self.named(option, text) if re.search(r"[./]", text) else None
        if named is None:
            return word
        self._in_arguments.append(named.digest)
        return option + equals + named.text

    def _find(self, header: str, text: str) -> Named | None:
        about_data = _DATA_HEADER.search(header)
        if text.startswith("/"):
            # A place on the node. Under another header it may as well be where trials write.
            found_here = about_data and text.isprintable() and is_file(Path(text))
            return Named(text, self._file_digest(Path(text))) if found_here else None
        if about_data and not any(placeholders(text)) and (address := address_of(text)):
            return self._store(address, IN_S3 + address.path)
        if (address := self._in_s3.beside_grid(text)) and not (self._root / text).exists():
            return self._store(address, text)
        found = find_named(text, self._folders)
        if found is None:
            if about_data and _DATA_FILE.fullmatch(text):
                self._findings.notice(f"{quoted(text)} looks like a file, but there is none.")
            return None
        there, files = found[0], self._without_grid(found[1])
        if not files:
            self._findings.notice(f"{quoted(text)} is empty or private, so it is not shipped.")
            return None
        self._files |= files
        further = self._dependencies.reach(files.keys() & self._dependencies.names).files
        return Named(there, self._digest({*files, *further}))

    def _store(self, address: Address, there: str) -> Named:
        files = {
            posixpath.normpath(there + path.removeprefix(address.path)): file
            for path, file in self._in_s3.files_at(address).items()
        }
        self.stored |= files
        return Named(there, name_of({name: file.version for name, file in files.items()}))

    def _digest_matches(self, text: str) -> str:
        named = self.named("", text)
        if named and named.text == text:
            return named.digest
        return self._digest(self._dependencies.reach((), [References(texts={text})]).files)

    def _digest(self, names: Iterable[str]) -> str:
        return name_of({name: self._file_digest(self._files[name]) for name in names})

    def _without_grid(self, files: Mapping[str, Path]) -> dict[str, Path]:
        return {
            name: path
            for name, path in files.items()
            if path.name != self._grid.name or path.resolve() != self._grid
        }

    def _report_left_behind(self) -> None:
        wanted = {text for found in self.references for text in found.texts}
        wanted |= {f"{m.split('.')[0]}.py" for found in self.references for m in found.modules}
        absent = sorted(
            name
            for name in wanted
            if re.fullmatch(r"\w[\w./-]*", name)
            and posixpath.normpath(name) not in self._files
            and is_file(self._root / name)
        )
        if absent:
            self._findings.notice(
                f"{self._root}: the code names {listing(absent)}, which will not be shipped. "
                "If trials need it, take it out of .gitignore."
            )
