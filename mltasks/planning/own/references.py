"""What a source file refers to: modules, files and parameters. Nothing is run to find out."""

import ast
import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from mltasks.placeholders import placeholders
from mltasks.planning.own.outputs import written_paths

SCRIPT_SUFFIXES = {".py", ".sh", ".bash", ".r", ".jl", ".js", ".mjs", ".ts", ".rb", ".pl", ".lua"}
SCRIPT_SUFFIXES |= {".m", ".php", ".awk", ".go", ".java", ".jar"}

_CONFIGURATION_SUFFIXES = {".yaml", ".yml", ".toml", ".ini", ".cfg", ".json"}

_WORD = re.compile(r"[\w.*+@~/-]+")
_COMMENT = re.compile(r"(?m)^\s*(#|//).*")
_VARIABLE = re.compile(r"\$?\{\w+\}|\$\w+")
_OUTPUT = re.compile(r"(?:\s\d?>>?|>>|\b(?:tee(?: -a)?|touch|mkdir(?: -p)?) ) *[^\s;|&]+")
_LARGEST_SOURCE = 2**20
_DYNAMIC_IMPORTS = {"import_module", "__import__"}
_LAUNCHERS = {"run", "system", "Popen", "call", "check_call", "check_output"}
_LOOKUPS = {"get", "pop", "setdefault"}


@dataclass(frozen=True)
class References:
    modules: set[str] = field(default_factory=set)  # Dotted; relative ones start with dots.
    texts: set[str] = field(default_factory=set)  # Any may name a file, with * for unknown parts.
    templates: set[str] = field(default_factory=set)  # Names built from parameters: data/{x}.csv
    keys: set[str] = field(default_factory=set)  # What is looked up, as in params["lr"].
    arguments: set[str] = field(default_factory=set)  # What **params could be handed to.


def words_in(text: str) -> list[str]:
    return _WORD.findall(text)


def references_of(path: Path) -> References:
    """Those of a data file are none."""
    if path.stat().st_size > _LARGEST_SOURCE:
        return References()
    source = path.read_bytes()
    first_line = source.partition(b"\n")[0] if source.startswith(b"#!") else b""
    if path.suffix == ".py" or b"python" in first_line:
        try:
            with warnings.catch_warnings(action="ignore"):
                return _of_python(ast.parse(source))
        except (SyntaxError, ValueError, RecursionError):
            pass  # It may be for a newer Python than this one, so go by its words.
    if first_line or path.suffix.lower() in SCRIPT_SUFFIXES or path.name == "Makefile":
        return of_script(_COMMENT.sub("", source.decode(errors="replace")))
    if path.suffix.lower() in _CONFIGURATION_SUFFIXES:
        words = words_in(source.decode(errors="replace"))
        return References(texts={word for word in words if "." in word})
    return References()


def of_command(words: Sequence[str]) -> References:
    templates = {word for word in words if any(placeholders(word)) and " " not in word}
    found = of_script(" ".join(word for word in words if word not in templates))
    paths = (word.rpartition("=")[2] for word in templates)
    found.templates.update(path for path in paths if re.search(r"[./]", path))
    return found


def of_script(text: str) -> References:
    """In a language that is not parsed, any word may be a module or a file."""
    words = set(words_in(_VARIABLE.sub("*", _OUTPUT.sub(" ", text))))
    return References(modules=words, texts=words)


def _of_python(module: ast.Module) -> References:
    found = References()
    passed_over = written_paths(module)
    for node in ast.walk(module):
        match node:
            case ast.Import(names=names):
                found.modules.update(alias.name for alias in names)
            case ast.ImportFrom(module=name, names=names, level=level):
                package = "." * level + (f"{name}." if name else "")
                found.modules.update(package + alias.name.strip("*") for alias in names)
            case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name), args=[first, *_]):
                _note_call(name, first, found)
            case ast.Subscript(slice=ast.Constant(value=str(key)), ctx=ast.Load()):
                found.keys.add(key)
            case ast.Compare(left=ast.Constant(value=str(key)), ops=[ast.In() | ast.NotIn()]):
                found.keys.add(key)
            case ast.arg(arg=name) | ast.AnnAssign(target=ast.Name(id=name)):
                found.arguments.add(name)
            case ast.Constant(value=str()) | ast.JoinedStr() | ast.BinOp(op=ast.Add()):
                if node not in passed_over:
                    _note_text(node, found)
                passed_over.update(ast.iter_child_nodes(node))
    return found


def _note_text(node: ast.expr, found: References) -> None:
    text = _pattern(node)
    if not any(placeholders(text)):
        found.texts.add(text)
    elif re.fullmatch(r"\S*[./]\S*", text):
        found.templates.add(text)


def _note_call(function: str, first: ast.expr, found: References) -> None:
    if function in _DYNAMIC_IMPORTS:
        found.texts.add(_VARIABLE.sub("*", _pattern(first)).replace(".", "/").strip("/") + ".py")
    elif function in _LOOKUPS and isinstance(first, ast.Constant):
        found.keys.add(str(first.value))
    elif function in _LAUNCHERS:
        found.texts.update(of_script(_pattern(first)).texts)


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
