"""What the user's Python asks for by name. This can only add to the files that count."""

import ast
import fnmatch
import posixpath
import re
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from mltasks.placeholders import placeholders
from mltasks.planning.user_code.words import words_in

_LARGEST_SOURCE = 2**20
_LONGEST_NAME = 300
_CONFIGURATION = (".yaml", ".yml", ".toml", ".ini", ".cfg", ".json")
_DYNAMIC_IMPORTS = {"import_module", "__import__"}
_LOOKUPS = {"get", "pop", "setdefault"}


@dataclass(frozen=True)
class Asked:
    keys: set[str] = field(default_factory=set)  # What is looked up, as in params["lr"].
    arguments: set[str] = field(default_factory=set)  # What **params could be handed to.
    templates: set[str] = field(default_factory=set)  # Names built from parameters: data/{x}.csv
    names: set[str] = field(default_factory=set)  # Texts, and modules as files; * is any part.


def asked_by(entries: Iterable[str], files: Mapping[str, Path]) -> Asked:
    """By these files, and by the modules that they import or name. Other scripts have no say."""
    sources, asked = _Sources(files), Asked()
    waiting, seen = set(entries), set()
    while waiting:
        seen.add(name := waiting.pop())
        for text in _read(files[name], asked):
            waiting.update(set(sources.named(text, posixpath.dirname(name))) - seen)
    return asked


@dataclass(frozen=True)
class _Module:
    name: str  # Dotted.

    def files(self) -> Iterator[str]:
        """Where it, and each package that it is in, may lie."""
        parts = [part for part in self.name.split(".") if part]
        for count in range(1, len(parts) + 1):
            for end in (".py", "/__init__.py", "/__main__.py"):
                yield "/".join(parts[:count]) + end


class _Sources:
    """A program may build a path from any folder, so each file is known by each of its endings."""

    def __init__(self, files: Iterable[str]) -> None:
        self._by_ending: dict[str, set[str]] = defaultdict(set)
        self._by_folder: dict[str, set[str]] = defaultdict(set)
        for name in files:
            parts = name.split("/") if name.endswith((".py", *_CONFIGURATION)) else []
            for cut in range(len(parts)):
                self._by_ending["/".join(parts[cut:])].add(name)
                self._by_folder["/".join(parts[:cut])].add(name)

    def named(self, text: str | _Module, folder: str) -> Iterator[str]:
        if isinstance(text, _Module):
            for ending in text.files():
                found = self._by_ending.get(ending, set())
                yield from found & {ending, posixpath.join(folder, ending)} or found
            return
        name = re.sub(r"^(\.{0,2}/|\*+/)+", "", text).rstrip("/")
        if name and "*" not in name:
            yield from self._by_ending.get(name, ())
            yield from self._by_folder.get(name, ())
            yield from self._by_folder.get(posixpath.join(folder, name), ())
        elif re.search(r"^[\w-]+/|\.\w+$", name):
            for ending in fnmatch.filter(self._by_ending, name.replace("**/", "*")):
                yield from self._by_ending[ending]


def _read(path: Path, asked: Asked) -> Iterator[str | _Module]:
    """Add what a file asks for, and give what may lead to further modules."""
    if path.stat().st_size > _LARGEST_SOURCE:
        return
    source = path.read_bytes()
    if path.suffix in _CONFIGURATION:
        yield from (w for w in set(words_in(source.decode(errors="replace"))) if "." in w)
        return
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError):
        return
    _note_parameters(module, asked)
    for text in _texts(module):
        if isinstance(text, _Module):
            asked.names.add(f"{text.name.split('.')[0]}.py")
            yield text
        elif any(placeholders(text)):
            if re.fullmatch(r"\S*[./]\S*", text):
                asked.templates.add(text)
        elif len(text) < _LONGEST_NAME:
            asked.names.add(text)
            yield text


def _note_parameters(module: ast.Module, asked: Asked) -> None:
    for node in ast.walk(module):
        match node:
            case ast.Call(
                func=ast.Name(id=name) | ast.Attribute(attr=name),
                args=[ast.Constant(value=key), *_],
            ) if name in _LOOKUPS:
                asked.keys.add(str(key))
            case ast.Subscript(slice=ast.Constant(value=str(key)), ctx=ast.Load()):
                asked.keys.add(key)
            case ast.Compare(left=ast.Constant(value=str(key)), ops=[ast.In() | ast.NotIn()]):
                asked.keys.add(key)
            case ast.arg(arg=name) | ast.AnnAssign(target=ast.Name(id=name)):
                asked.arguments.add(name)


def _texts(module: ast.Module) -> Iterator[str | _Module]:
    parts: set[ast.AST] = set()
    for node in ast.walk(module):
        match node:
            case ast.Import(names=names):
                yield from (_Module(alias.name) for alias in names)
            case ast.ImportFrom(module=name, names=names, level=level):
                yield from (_Module(f"{'.' * level}{name or ''}.{each.name}") for each in names)
            case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name), args=[first, *_]):
                if name in _DYNAMIC_IMPORTS:
                    dotted = re.sub(r"\{\w+\}", "*", _pattern(first))
                    yield dotted.replace(".", "/").strip("/") + ".py"
            case ast.Constant(value=str()) | ast.JoinedStr() | ast.BinOp(op=ast.Add()):
                if node not in parts:
                    yield _pattern(node)
                parts.update(ast.iter_child_nodes(node))


def _pattern(node: ast.expr) -> str:
    """The text, with {name} for a part that is looked up by name and * for any other."""
    match node:
        case ast.JoinedStr(values=parts):
            return "".join(map(_pattern, parts))
        case ast.Constant(value=str(text)):
            return re.sub(r"\{[^{}]*\}|%[sd]", "*", text)
        case ast.BinOp(left=left, op=ast.Add(), right=right):
            return _pattern(left) + _pattern(right)
        case ast.FormattedValue(value=value, format_spec=None):
            return _pattern(value)
        case ast.Subscript(value=ast.Name(), slice=ast.Constant(value=str(key))):
            return f"{{{key}}}"
    return "*"
