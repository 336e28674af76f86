"""Search files and commands for the names of files. A match can only make more trials run."""

import ast
import fnmatch
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Set
from pathlib import Path

import yaml

from mltasks.placeholders import column_for, fill, placeholders
from mltasks.plan import Value
from mltasks.planning.python_source import (
    LARGEST_SOURCE,
    LONGEST_NAME,
    is_docstring,
    looked_up_key,
    parse_python,
    text_pattern,
)
from mltasks.planning.user_code.paths import with_folders
from mltasks.planning.versions.digests import yaml_events
from rayrig_common.messages import key_of

_YAML = (".yaml", ".yml")
_WORD = re.compile(r"[\w.*+@~/{}-]+")
_VARIABLE = re.compile(r"\$\{\w+\}|\$\w+")
_COMMENT = re.compile(r"(?m)^\s*(#|//).*")
_OUR_TABLE = re.compile(rb"(?ms)^\[tool\.rayrig\].*?(?=^\[|\Z)")
_LAUNCH = re.compile(r"\brayrig +[a-z]+ (.*\\\n)*.*")  # It names a grid, a node list and a log.
_HOLE = re.compile(r"\{(\w*)(?:[:!][^{}\s]*)?\}|%\d*[sd]")
_IMPORT = re.compile(r"(?<![\w-])(?:import|from|-m)\s+([\w.]+)")
_DOTTED = re.compile(r"\w+(\.\w+)*\.([A-Z]\w*|\w{5,})")  # Such as model.Net, and not model.csv.
_IMPORTERS = {"import_module", "__import__", "run_module"}


class NameSearch:
    """Looks for some paths, each of a file or a folder.

    A name that is built from `columns` alone is another in each row, which `for_row` gives. It
    spells out only those of the paths that are `unowned`, and that it could match.
    """

    def __init__(
        self, paths: Iterable[str], columns: Iterable[str] = (), unowned: Set[str] = frozenset()
    ) -> None:
        self._columns, self._unowned = set(map(key_of, columns)) - {""}, unowned
        self._templates: dict[str, list[str]] = {}
        self._by_name: dict[str, set[str]] = defaultdict(set)
        self._by_folder: dict[str, set[str]] = defaultdict(set)
        for path in paths:
            self._by_name[posixpath.basename(path)].add(path)
            for folder in list(with_folders(path))[1:]:
                self._by_folder[posixpath.basename(folder)].add(path)
        # A file that has none of these is not worth taking apart.
        ends = {posixpath.splitext(name)[1] or name[:2] for name in self._by_name}
        modules = {Path(name).stem for name in self._by_name if name.endswith((".py", *_YAML))}
        hints = sorted({*ends, *modules, *self._by_folder})
        self._hint = re.compile("|".join(map(re.escape, hints)).encode(errors="replace"))

    def in_file(self, path: Path) -> set[str]:
        if not self._by_name or path.stat().st_size > LARGEST_SOURCE:
            return set()
        if b"\0" in (source := path.read_bytes()) or not self._hint.search(source):
            return set()
        try:
            if path.suffix == ".py":
                return self._in_texts(_python_texts(parse_python(source), self._columns))
            if path.name == "pyproject.toml":
                source = _OUR_TABLE.sub(b"", source)
            if path.suffix in _YAML:
                return self._in_texts(_yaml_texts(source))
        except (SyntaxError, ValueError, RecursionError, yaml.YAMLError):
            pass
        return self._in_words(_LAUNCH.sub("", _COMMENT.sub("", source.decode(errors="replace"))))

    def for_row(self, params: Mapping[str, Value]) -> set[str]:
        """The paths that the files seen so far build from these parameters."""
        found: set[str] = set()
        for template, names in self._templates.items():
            if all(column_for(name, params) for name in names):
                built = "/" + posixpath.normpath(fill([template], params)[0]).lstrip("./")
                name = posixpath.basename(built)
                found.update(self._by_folder.get(name, ()))
                for path in self._by_name.get(name, ()):
                    if built.endswith(f"/{path}") or f"/{path}".endswith(built):
                        found.add(path)
        return found

    def in_command(self, command: Iterable[str]) -> set[str]:
        text = _COMMENT.sub("", " ".join(command))
        return self._in_words(text) | self._in_texts(w for w in _words(text) if "{" not in w)

    def _in_texts(self, texts: Iterable[str]) -> set[str]:
        """A text that is a folder's name and nothing else stands for all that is in the folder."""
        found: set[str] = set()
        for text in set(texts):
            name = posixpath.basename(text.rstrip("/"))
            found.update(self._by_name.get(name, ()), self._by_folder.get(name, ()))
            found |= self._in_words(text)
        return found

    def _in_words(self, text: str) -> set[str]:
        found: set[str] = set()
        modules = (name for dotted in _IMPORT.findall(text) for name in _module_files(dotted))
        for word in {*_words(text), *modules}:
            if "{" not in word:
                found |= self._in_word(word)
            elif names := list(placeholders(word)):
                pattern = _HOLE.sub("*", word)
                found |= self._in_word(pattern) & self._unowned
                last = posixpath.basename(pattern.rstrip("/"))
                if pattern.strip("*.") and fnmatch.filter([*self._by_name, *self._by_folder], last):
                    self._templates[word] = names
        return found

    def _in_word(self, word: str) -> set[str]:
        found: set[str] = set()
        *folders, name = word.split("/")
        for part in (*folders, name):
            found.update(self._by_name.get(part, ()))
        for folder in (each for each in folders if "*" in each):
            found |= self._matching("", folder)
        if "*" in name or not name:
            found |= self._matching(folders[-1] if folders else "", name or "*")
        return found

    def _matching(self, folder: str, pattern: str) -> set[str]:
        if folder.strip(".") and "*" not in folder:
            paths = self._by_folder.get(folder, set())
            return {path for path in paths if fnmatch.fnmatch(posixpath.basename(path), pattern)}
        is_specific = re.search(r"^\w\w|\.\w+$", pattern)
        names = fnmatch.filter(self._by_name, pattern) if is_specific else []
        return {path for name in names for path in self._by_name[name]}


def _words(text: str) -> set[str]:
    words = set(_WORD.findall(_VARIABLE.sub("*", text)))
    return {word.rstrip(".") for word in words if len(word) < LONGEST_NAME}


def _module_files(dotted: str) -> Iterator[str]:
    for part in filter(None, dotted.split(".")):
        yield from (part, f"{part}.py")


def _python_texts(module: ast.Module, columns: Set[str]) -> Iterator[str]:
    """Its imports and its strings, but for docstrings and for keys, as in params["data"]."""
    keys: set[ast.AST | None] = set()
    passed: set[ast.AST] = set()  # Docstrings, and the pieces of a name that is built from cells.
    for node in ast.walk(module):
        keys.update(node.keys if isinstance(node, ast.Dict) else [looked_up_key(node)])
        match node:
            case ast.Expr(value=value) if is_docstring(node):
                passed.add(value)
            case ast.Call(
                func=ast.Name(id=name) | ast.Attribute(attr=name),
                args=[ast.Constant(value=str(dotted)), *_],
            ) if name in _IMPORTERS:
                yield f"import {dotted}"
            case ast.List(elts=words) | ast.Tuple(elts=words):  # As in [python, "-m", "prepare"].
                yield " ".join(str(w.value) for w in words if isinstance(w, ast.Constant))
            case ast.alias(name=name) | ast.ImportFrom(module=str(name)):
                yield f"import {name}"
            case ast.JoinedStr() | ast.BinOp(op=ast.Add()):
                text = _pattern(node, columns)
                if node in passed or ("{" in text and "*" not in text):
                    passed.update(ast.iter_child_nodes(node))
                yield from [] if node in passed else [_all_or_none(text)]
            case ast.Constant(value=str(text)) if node not in passed:
                if node not in keys or "." in text:
                    yield _all_or_none(_pattern(node, columns))


def _pattern(node: ast.expr, columns: Set[str]) -> str:
    """The text, with {column} for a hole that is a cell and * for any other."""

    def hole(name: str) -> str:
        return f"{{{key_of(name)}}}" if key_of(name) in columns else "*"

    return text_pattern(
        node, lambda text: _HOLE.sub(lambda found: hole(found[1] or ""), text), hole
    )


def _all_or_none(text: str) -> str:
    """A name with a hole that is no cell may be any row's."""
    return _WORD.sub(lambda word: _HOLE.sub("*", word[0]) if "*" in word[0] else word[0], text)


def _yaml_texts(source: bytes) -> Iterator[str]:
    """Hydra names another file without its suffix, and a class with its module."""
    for event in yaml_events(source):
        if isinstance(event, yaml.ScalarEvent):
            yield event.value
            yield from (event.value + suffix for suffix in _YAML)
            if _DOTTED.fullmatch(event.value):
                yield f"import {event.value}"
