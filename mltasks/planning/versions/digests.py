"""A file's digest, which leaves out comments and layout where they cannot matter."""

import ast
import base64
import hashlib
import re
import tomllib
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import groupby
from pathlib import Path, PurePosixPath
from typing import IO

import yaml

from mltasks.ids import content_id
from mltasks.planning.python_source import LARGEST_SOURCE, is_docstring, parse_python
from mltasks.planning.versions.ignored import without_options
from mltasks.planning.versions.remembered import Remembered, grouped, sha256_of

_ENV_FILE = re.compile(r"\.env(\.(?!(example|sample|template|dist)$).+)?|\.envrc|[^.].*\.env")
_REQUIREMENTS = re.compile(r"(^|/)(requirements|constraints)([^/]*|/[^/]+)\.(txt|in)$")
_SECRET_ROUNDS = 100_000  # A digest is stored, and must not help to guess a short password.
# Comments that programs act on: an interpreter, uv's inline requirements, Hydra's package.
_PYTHON_DIRECTIVE = re.compile(rb"(?m)\A#!.*|^# /// [\w-]+\s*\n(?:#.*\n)*?# ///")
_YAML_DIRECTIVE = re.compile(rb"(?m)^#\s*@.*")
_RUNS_ON_DOCSTRINGS = re.compile(rb"(?m)^\s*(import|from) +(docopt|dspy|ply)\b")
_DOCSTRING_READERS = ("__doc__", "getdoc")
_PARSERS = ("ArgumentParser", "add_parser", "OptionParser")
_UNSTABLE_FIELDS = {"ctx", "kind", "type_comment", "type_ignores"}
_CLOSED_LINE = re.compile(r"""(?:[^'"`\\<#]|\S#|<(?!<)|\\.|'[^']*'|"[^"\\`(]*")*+(?:#.*)?""")


def is_env_file(name: str) -> bool:
    """Whether it may hold secrets, as the files that load_dotenv() reads do."""
    return _ENV_FILE.fullmatch(name.rpartition("/")[2]) is not None


def reads_docstrings(name: str, file: IO[bytes]) -> bool:
    """Whether it is Python that uses any, its own or another file's, for more than its --help."""
    source = file.read(LARGEST_SOURCE) if name.endswith(".py") else b""
    if not any(word.encode() in source for word in _DOCSTRING_READERS):
        return False
    try:
        nodes: list[ast.AST] = [parse_python(source)]
    except (SyntaxError, ValueError, RecursionError):
        return True
    while nodes:
        match node := nodes.pop():
            case ast.Call(func=ast.Name(id=word) | ast.Attribute(attr=word)) if word in _PARSERS:
                continue
            case ast.Name(id=word) | ast.Attribute(attr=word) | ast.alias(name=word):
                if word in _DOCSTRING_READERS:
                    return True
            case ast.Constant(value="__doc__"):
                return True
        nodes += ast.iter_child_nodes(node)
    return False


def digest_of(name: str, file: IO[bytes], *, docstrings: bool = False) -> str:
    start = file.read(LARGEST_SOURCE + 1)
    if is_env_file(name):
        secret = hashlib.pbkdf2_hmac("sha256", start + file.read(), b"rayrig", _SECRET_ROUNDS)
        return _short(secret)
    if len(start) <= LARGEST_SOURCE and (meaning := _reader_for(name, start, docstrings)):
        try:
            return content_id(meaning(start))
        except (SyntaxError, ValueError, RecursionError, yaml.YAMLError):
            pass  # Then every byte counts.
    digest = hashlib.sha256(start)
    while more := file.read(LARGEST_SOURCE):
        digest.update(more)
    return _short(digest.digest())


def digests_of(files: Mapping[str, Path], *, docstrings: bool) -> dict[str, str]:
    """By name. Data that has not changed since an earlier call is not read again."""

    def read(name: str) -> str:
        with files[name].open("rb") as file:
            return digest_of(name, file, docstrings=docstrings)

    digests, small = {}, {}
    for name, path in files.items():
        size = path.stat().st_size
        if size > LARGEST_SOURCE and not is_env_file(name):
            digests[name] = _short(bytes.fromhex(sha256_of(path)))
        elif is_env_file(name) or _reader_for(name, b"", docstrings):
            digests[name] = read(name)
        else:
            small[name] = size
    for names in grouped(small):
        known = Remembered(f"digests of {names}", [files[name] for name in names])
        if (found := known.recall()) is None:
            known.remember(found := list(map(read, names)))
        digests.update(zip(names, found, strict=True))
    return {name: digests[name] for name in files}


def yaml_events(source: bytes) -> Iterator[yaml.Event]:
    events: Iterator[yaml.Event] = yaml.parse(source, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    return events


def _short(digest: bytes) -> str:
    return base64.b32encode(digest[:10]).decode().lower()


def _reader_for(name: str, source: bytes, docstrings: bool) -> Callable[[bytes], object] | None:
    suffix = PurePosixPath(name).suffix
    if suffix in (".sh", ".bash") or re.match(rb"#!\S*(/|/env +)(ba|da|z)?sh\s", source):
        return _shell
    if _REQUIREMENTS.search(name):
        return _requirements
    if suffix == ".py":
        return partial(_python, docstrings=docstrings)
    return {".yaml": _yaml, ".yml": _yaml, ".toml": _toml}.get(suffix)


def _python(source: bytes, docstrings: bool) -> object:
    """Not `ast.dump`, whose text differs between versions of Python."""
    keeps_docstrings = docstrings or _RUNS_ON_DOCSTRINGS.search(source) is not None

    def tree(node: object) -> object:
        if isinstance(node, list):
            kept = (each for each in node if keeps_docstrings or not is_docstring(each))
            return [tree(each) for each in kept if not isinstance(each, ast.Pass)]
        if isinstance(node, ast.Constant):
            return hex(node.value) if type(node.value) is int else ascii(node.value)
        if isinstance(node, ast.JoinedStr):
            return ["f", *f_string(node)]
        if isinstance(node, ast.AST):
            fields = ((k, tree(v)) for k, v in ast.iter_fields(node) if k not in _UNSTABLE_FIELDS)
            return [type(node).__name__, {k: v for k, v in fields if v not in (None, [])}]
        return node

    def f_string(node: ast.JoinedStr) -> Iterator[object]:
        """Python 3.12 cuts the plain text into other pieces than 3.11 does."""
        for is_text, parts in groupby(node.values, lambda part: isinstance(part, ast.Constant)):
            if not is_text:
                yield from map(tree, parts)
            elif text := "".join(ast.literal_eval(part) for part in parts):
                yield text

    return [tree(parse_python(source)), _lines(_PYTHON_DIRECTIVE, source)]


def _yaml(source: bytes) -> object:
    fields = ("anchor", "tag", "value")
    events = [
        [type(event).__name__, *(getattr(event, field, None) for field in fields)]
        + ([bool(event.style)] if isinstance(event, yaml.ScalarEvent) else [])  # "1" is not 1.
        for event in yaml_events(source)
    ]
    return [events, _lines(_YAML_DIRECTIVE, source)]


def _toml(source: bytes) -> object:
    return ascii(without_options(tomllib.loads(source.decode())))


def _requirements(source: bytes) -> object:
    lines = (re.sub(r"(^|\s)#.*", "", line).strip() for line in source.decode().splitlines())
    return list(filter(None, lines))


def _shell(source: bytes) -> object:
    """From a here-document or an open quote on, a line that starts with # may be text."""
    lines, kept = source.decode().split("\n"), list[str]()
    for number, line in enumerate(lines):
        is_continued = bool(kept) and kept[-1].endswith("\\")
        if not is_continued and re.fullmatch(r"[ \t]*(#(?!!).*)?", line):
            continue
        if not _CLOSED_LINE.fullmatch(line.removesuffix("\\")):
            return kept + lines[number:]
        kept.append(line)
    return kept


def _lines(pattern: re.Pattern[bytes], source: bytes) -> list[str]:
    return [found[0].decode().strip() for found in pattern.finditer(source)]
