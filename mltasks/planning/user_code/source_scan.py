"""Which parameters and files the user's Python names, in its entry point and what that imports.

This can only add to the files that are shipped and that results depend on.
"""

import ast
import fnmatch
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from mltasks.placeholders import placeholders
from mltasks.planning.python_source import (
    LARGEST_SOURCE,
    LONGEST_NAME,
    looked_up_key,
    parse_python,
    text_pattern,
)
from mltasks.planning.user_code.paths import path_words

_CONFIGURATION = (".yaml", ".yml", ".toml", ".ini", ".cfg", ".json")
_DYNAMIC_IMPORTS = {"import_module", "__import__"}
_HOLE = re.compile(r"\{[^{}]*\}|%[sd]")
_LOOKUPS = {"get", "pop", "setdefault"}
_DECLARING_OPTIONS = {"add_argument", "add_option", "option"}  # Of argparse, optparse and Click.

OptionKind = Literal["value", "values", "flag", "on by default"]


@dataclass(frozen=True)
class SourceScan:
    keys: set[str] = field(default_factory=set)  # What is looked up, as in params["lr"].
    arguments: set[str] = field(default_factory=set)  # What **params could be handed to.
    templates: set[str] = field(default_factory=set)  # Names built from parameters: data/{x}.csv
    names: set[str] = field(default_factory=set)  # Texts, and modules as files; * is any part.
    options: dict[str, OptionKind] = field(default_factory=dict)  # Of its command line: --lr.


def scan_sources(entries: Iterable[str], files: Mapping[str, Path]) -> SourceScan:
    """Scan these files, and the modules that they import or name, but no other scripts."""
    sources, scan = _Sources(files), SourceScan()
    waiting, seen = set(entries), set()
    while waiting:
        seen.add(name := waiting.pop())
        for text in _read(files[name], scan):
            waiting.update(set(sources.named(text, posixpath.dirname(name))) - seen)
    return scan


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


def _read(path: Path, scan: SourceScan) -> Iterator[str | _Module]:
    """Add what a file asks for, and give what may lead to further modules."""
    if path.stat().st_size > LARGEST_SOURCE:
        return
    source = path.read_bytes()
    if path.suffix in _CONFIGURATION:
        yield from (w for w in set(path_words(source.decode(errors="replace"))) if "." in w)
        return
    try:
        module = parse_python(source)
    except (SyntaxError, ValueError, RecursionError):
        return
    _note_parameters(module, scan)
    scan.options.update(_options(module))
    for text in _texts(module):
        if isinstance(text, _Module):
            scan.names.add(f"{text.name.split('.')[0]}.py")
            yield text
        elif any(placeholders(text)):
            if re.fullmatch(r"\S*[./]\S*", text):
                scan.templates.add(text)
        elif len(text) < LONGEST_NAME:
            scan.names.add(text)
            yield text


def _note_parameters(module: ast.Module, scan: SourceScan) -> None:
    for node in ast.walk(module):
        match node, looked_up_key(node):
            case ast.Subscript(ctx=ast.Store() | ast.Del()), _:
                pass
            case ast.Call(func=ast.Name(id=name), args=[ast.Constant(value=str(key)), *_]), _:
                if name in _LOOKUPS:  # As after `get = params.get`.
                    scan.keys.add(key)
            case ast.arg(arg=name) | ast.AnnAssign(target=ast.Name(id=name)), _:
                scan.arguments.add(name)
            case _, ast.Constant(value=str(key)):
                scan.keys.add(key)


def _options(module: ast.Module) -> Iterator[tuple[str, OptionKind]]:
    for node in ast.walk(module):
        match node:
            case ast.Call(func=ast.Attribute(attr=name)) if name in _DECLARING_OPTIONS:
                texts = (each.value for each in node.args if isinstance(each, ast.Constant))
                settings = {each.arg: ast.unparse(each.value) for each in node.keywords}
                for text in texts:
                    if isinstance(text, str) and text.startswith("-"):
                        yield from _option_kinds(text, settings)


def _option_kinds(
    text: str, settings: Mapping[str | None, str]
) -> Iterator[tuple[str, OptionKind]]:
    action = settings.get("action", "")
    option, _, opposite = map(str.strip, text.partition("/"))
    if action.endswith("BooleanOptionalAction"):
        opposite = f"--no-{option.lstrip('-')}"
    if opposite:
        yield option, "on by default" if settings.get("default") == "True" else "flag"
        yield opposite, "flag"
    else:
        is_flag = action.startswith("'store_") or settings.get("is_flag") == "True"
        is_list = settings.get("nargs", "1") not in ("1", "'?'")
        yield option, "flag" if is_flag else "values" if is_list else "value"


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
    return text_pattern(node, lambda text: _HOLE.sub("*", text), lambda key: f"{{{key}}}")
