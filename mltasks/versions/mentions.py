"""Whether a file or a command spells out the name of a file. This can only make more trials run."""

import ast
import fnmatch
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import yaml

from mltasks.versions.digests import LARGEST_SOURCE, is_docstring, parse_python, yaml_events
from mltasks.versions.paths import with_folders

_YAML = (".yaml", ".yml")
_WORD = re.compile(r"[\w.*+@~/{}-]+")
_VARIABLE = re.compile(r"\$\{\w+\}|\$\w+")
_COMMENT = re.compile(r"(?m)^\s*(#|//).*")
_IMPORT = re.compile(r"(?<![\w-])(?:import|from|-m)\s+([\w.]+)")
_DOTTED = re.compile(r"\w+(\.\w+)*\.([A-Z]\w*|\w{5,})")  # Such as model.Net, and not model.csv.
_IMPORTERS = {"import_module", "__import__", "run_module"}
_LONGEST_NAME = 300


class Mentions:
    """Looks for some paths, each of a file or a folder."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._by_name: dict[str, set[str]] = defaultdict(set)
        self._by_folder: dict[str, set[str]] = defaultdict(set)
        for path in paths:
            self._by_name[posixpath.basename(path)].add(path)
            for folder in list(with_folders(path))[1:]:
                self._by_folder[posixpath.basename(folder)].add(path)
        # A file that has none of these is not worth taking apart.
        ends = {posixpath.splitext(name)[1] or name for name in self._by_name}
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
                return self._in_texts(_python_texts(parse_python(source)))
            if path.suffix in _YAML:
                return self._in_texts(_yaml_texts(source))
        except (SyntaxError, ValueError, RecursionError, yaml.YAMLError):
            pass
        return self._in_words(_COMMENT.sub("", source.decode(errors="replace")))

    def in_command(self, command: Iterable[str]) -> set[str]:
        text = _COMMENT.sub("", " ".join(command))
        return self._in_words(text) | self._in_texts(_words(text))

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
            *folders, name = word.split("/")
            for part in (*folders, name):
                found.update(self._by_name.get(part, ()))
            if "*" in name or not name:
                found |= self._matching(folders[-1] if folders else "", name or "*")
        return found

    def _matching(self, folder: str, pattern: str) -> set[str]:
        if folder.strip(".*"):
            paths = self._by_folder.get(folder, set())
            return {path for path in paths if fnmatch.fnmatch(posixpath.basename(path), pattern)}
        names = fnmatch.filter(self._by_name, pattern) if re.search(r"\.\w+$", pattern) else []
        return {path for name in names for path in self._by_name[name]}


def _words(text: str) -> set[str]:
    """One with a {placeholder} names another file in each row."""
    words = set(_WORD.findall(_VARIABLE.sub("*", text)))
    return {word.rstrip(".") for word in words if "{" not in word and len(word) < _LONGEST_NAME}


def _module_files(dotted: str) -> Iterator[str]:
    for part in filter(None, dotted.split(".")):
        yield from (part, f"{part}.py")


def _python_texts(module: ast.Module) -> Iterator[str]:
    """Its imports and its strings, but for docstrings and for keys, as in params["data"]."""
    keys: set[ast.AST | None] = set()
    docstrings: set[ast.AST] = set()
    for node in ast.walk(module):
        keys.update(_keys_of(node))
        match node:
            case ast.Expr(value=value) if is_docstring(node):
                docstrings.add(value)
            case ast.Call(
                func=ast.Name(id=name) | ast.Attribute(attr=name),
                args=[ast.Constant(value=str(dotted)), *_],
            ) if name in _IMPORTERS:
                yield f"import {dotted}"
            case ast.List(elts=words) | ast.Tuple(elts=words):  # As in [python, "-m", "prepare"].
                yield " ".join(str(w.value) for w in words if isinstance(w, ast.Constant))
            case ast.alias(name=name) | ast.ImportFrom(module=str(name)):
                yield f"import {name}"
            case ast.Constant(value=str(text)) if node not in docstrings:
                yield from [text] if node not in keys or "." in text else []


def _keys_of(node: ast.AST) -> Iterable[ast.AST | None]:
    match node:
        case ast.Subscript(slice=key) | ast.Compare(left=key, ops=[ast.In() | ast.NotIn()]):
            return [key]
        case ast.Call(func=ast.Attribute(attr="get" | "pop" | "setdefault"), args=[key, *_]):
            return [key]
        case ast.Dict(keys=keys):
            return keys
    return []


def _yaml_texts(source: bytes) -> Iterator[str]:
    """Hydra names another file without its suffix, and a class with its module."""
    for event in yaml_events(source):
        if isinstance(event, yaml.ScalarEvent):
            yield event.value
            yield from (event.value + suffix for suffix in _YAML)
            if _DOTTED.fullmatch(event.value):
                yield f"import {event.value}"
