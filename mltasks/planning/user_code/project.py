"""The project's files, which are shipped, and those of them that cells and commands name."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from mltasks.placeholders import column_for, fill, placeholders
from mltasks.plan import StoredFile, Trainer, Value
from mltasks.planning.findings import Findings
from mltasks.planning.folders import originals_of
from mltasks.planning.user_code.paths import (
    IN_S3,
    SCRIPT_SUFFIXES,
    find_named,
    is_file,
    locks_above,
    with_folders,
)
from mltasks.planning.user_code.shipping import contents_of
from mltasks.planning.user_code.source_scan import scan_sources
from mltasks.planning.versions.ignored import is_markdown
from mltasks.planning.versions.manifest import Inputs, spelled_out
from mltasks.planning.versions.name_search import NameSearch
from mltasks.s3.address import Address, address_of
from mltasks.s3.finder import S3Finder
from rayrig_common.messages import listing, quoted

_DATA_HEADER = re.compile(r"(?i)data|input|corpus")
_DATA_FILE = re.compile(r"(?i)[^/:][^:]*\.(csv|tsv|json|jsonl|parquet|np[yz]|xlsx|h5|ya?ml|gz)")


@dataclass(frozen=True)
class Caller:
    """The notebook or script that has given the grid or the trainer as a value."""

    files: Mapping[str, Path]  # Written from its function, by their names in the project.
    script: Path | None


@dataclass(frozen=True)
class Program:
    trainer: Trainer
    root: Path  # The folder that is shipped, and that trials run in.
    entries: tuple[str, ...]  # The files in it that the function or the command names.
    placeholders: tuple[str, ...] = ()
    in_shell_script: tuple[str, ...] = ()  # Those placeholders that a shell would read as code.
    arguments: tuple[str, ...] = ()  # A function's, but for those named params and trial.
    modules: tuple[str, ...] = ()  # The files that `python -m` may mean.
    passes_all: str | None = None  # The placeholder for all parameters, such as args.
    caller: Caller | None = None
    only: Path | None = None  # The package to ship, where the rest of `root` is not the project's.


@dataclass(frozen=True)
class NamedPath:
    """A file or a folder that a cell's text turned out to name."""

    text: str  # As trials get it.

    @cached_property
    def path(self) -> str:
        return posixpath.normpath(self.text)


class Project:
    def __init__(
        self, program: Program, grid: Path, folders: Sequence[Path], findings: Findings
    ) -> None:
        self._root = root = program.root
        self._grid, self._grids = grid.resolve(), originals_of(grid)
        self._folders = [root, *folders]
        self._findings = findings
        self._in_s3 = S3Finder(folders)
        self._stored: dict[str, StoredFile] = {}
        self._on_nodes: dict[str, Path] = {}
        self._named_by_others: set[str] = set()
        # The files that a cell names. They are shipped even if they are ignored.
        self.named = cache(self._find)

        entries = [posixpath.normpath(entry) for entry in program.entries]
        contents = contents_of(program.only or root)
        found = {path.relative_to(root).as_posix(): path for path in contents.files}
        self._empty_folders = frozenset(p.relative_to(root).as_posix() for p in contents.empty)
        self._files = self._without_grid(found) | {entry: root / entry for entry in entries}
        self._files |= program.caller.files if program.caller else {}
        self._in_project = {path for name in self._files for path in with_folders(name)}
        self.scan = scan_sources(entries, self._files)
        mains = [name for name in self._files if f"/{name}".endswith(program.modules)]
        self.options = self.scan.options | scan_sources(mains, self._files).options
        self._callers = set(self._caller_files(program)) - set(entries)
        self._files |= locks_above(root, folders)

        self.trainer = program.trainer
        self._in_program = set(entries)
        self._templates: list[str] = []
        if program.trainer.kind == "command":
            self.trainer = Trainer("command", tuple(map(self._argument, program.trainer.target)))
            self._templates = list(_templates_in(self.trainer.target))
        self._report_left_behind()

    def reads(self, params: Mapping[str, Value]) -> Set[str]:
        """What the command names, also with these parameters filled in."""
        if not (self._templates or self.scan.templates):
            return self._in_program
        texts = list(_filled(self._templates, params))
        # A name that the code builds from a cell is shipped too, if it would be left behind.
        # Markdown is taken in any case, since it counts only where it is named.
        for text in _filled(self.scan.templates, params):
            if is_markdown(text) or posixpath.normpath(text) not in self._in_project:
                texts.append(text)
        found = (named for text in texts if (named := self.named("", text)) and named.text == text)
        return self._in_program | {named.path for named in found}

    def leave_out(self, params: Mapping[str, Value]) -> None:
        """The project's files that a row names stay that row's own when it is not run."""
        cells = (value for value in params.values() if isinstance(value, str))
        prompts = filter(is_markdown, _filled(self.scan.templates, params))
        for text in (*cells, *prompts, *_filled(self._templates, params)):
            if (path := posixpath.normpath(text.replace("\\", "/"))) in self._in_project:
                self._named_by_others.add(path)

    def inputs(self) -> Inputs:
        own = (grid.relative_to(self._root) for grid in self._grids if self._root in grid.parents)
        return Inputs(
            self._files,
            self._stored,
            self._on_nodes,
            named=frozenset(self._named_by_others),
            project=frozenset(self._in_project),
            ignored=frozenset([*(grid.as_posix() for grid in own), *self._callers]),
            empty_folders=self._empty_folders,
            root=self._root,
        )

    def _caller_files(self, program: Program) -> Iterator[str]:
        """They hold the grid and cells' outputs, so they count only if the code names them."""
        if program.caller is None:
            return
        files, script = self._files, program.caller.script
        callers = {name for name in files if files[name] == script or name.endswith(".ipynb")}
        # Not configuration, where *.ipynb speaks to Git or a linter.
        code = {k: files[k] for k in files.keys() - callers if Path(k).suffix in SCRIPT_SUFFIXES}
        yield from callers - spelled_out(NameSearch(callers), code)

    def _argument(self, word: str) -> str:
        """A command's word names a file as a cell does, also after the = of an option."""
        option, equals, text = word.rpartition("=")
        named = self.named(option, text) if re.search(r"[./]", text) else None
        if named is None:
            return word
        self._in_program.add(named.path)
        return option + equals + named.text

    def _find(self, header: str, text: str) -> NamedPath | None:
        about_data = _DATA_HEADER.search(header)
        if text.startswith("/"):
            # A place on the node. Under another header it may as well be where trials write.
            if not (about_data and text.isprintable() and is_file(Path(text))):
                return None
            self._on_nodes[NamedPath(text).path] = Path(text)
            return NamedPath(text)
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
            self._findings.notice(
                f"{quoted(text)} is empty or private, so it is not shipped. If .gitignore "
                "lists its files, a line such as !data/ in .rayrigignore takes them back in."
            )
            return None
        self._files |= files
        return NamedPath(there)

    def _store(self, address: Address, there: str) -> NamedPath:
        self._stored |= {
            posixpath.normpath(there + path.removeprefix(address.path)): file
            for path, file in self._in_s3.files_at(address).items()
        }
        return NamedPath(there)

    def _without_grid(self, files: Mapping[str, Path]) -> dict[str, Path]:
        return {
            name: path
            for name, path in files.items()
            if path.name != self._grid.name or path.resolve() != self._grid
        }

    def _report_left_behind(self) -> None:
        absent = sorted(
            name
            for name in self.scan.names
            if re.fullmatch(r"\w[\w./-]*", name)
            and posixpath.normpath(name) not in self._files
            and is_file(self._root / name)
        )
        if absent:
            self._findings.notice(
                f"{self._root}: the code names {listing(absent)}, which will not be shipped. "
                f"If trials need it, take it back in with the line !{absent[0]} in .rayrigignore."
            )


def _templates_in(command: Sequence[str]) -> Iterator[str]:
    """The paths that it builds from parameters, such as data/{set}.csv."""
    for word in command:
        path = word.rpartition("=")[2]
        if any(placeholders(word)) and " " not in word and re.search(r"[./]", path):
            yield path


def _filled(templates: Iterable[str], params: Mapping[str, Value]) -> Iterator[str]:
    for template in templates:
        if all(column_for(name, params) for name in placeholders(template)):
            yield from fill([template], params)
