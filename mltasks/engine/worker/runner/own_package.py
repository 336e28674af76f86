"""Finds the package that a trainer's file lies in and imports from. Planning asks this too."""

from __future__ import annotations

import ast
import warnings
from collections.abc import Iterator
from pathlib import Path


def own_package(file: Path, within: Path | None = None) -> Path | None:
    """The top package's folder. None for a file that runs as a script does, from its own folder."""
    folders = [up for up in file.parents if up.name and (within is None or within in up.parents)]
    found: list[Path] = []
    for level, parts in _imports(file, set()) if folders else ():
        if level:
            top = min(level, len(folders)) - 1
            while top + 1 < len(folders) and (folders[top + 1] / "__init__.py").is_file():
                top += 1
            found.append(folders[top])
        elif named := [folder for folder in folders if _holds(folder, parts, file)]:
            return named[0]
    return min(found, key=lambda folder: len(folder.parts), default=None)


def _holds(folder: Path, parts: list[str], file: Path) -> bool:
    """A folder may also be named after a library that its scripts use, or after one of them."""
    if folder.name != parts[0]:
        return False
    if len(parts) > 1 and ((folder / parts[1]).is_dir() or (folder / f"{parts[1]}.py").is_file()):
        return not (file.parent / parts[0]).is_dir()
    start = folder / "__init__.py"
    is_top = start.is_file() and not (folder.parent / start.name).is_file()
    return is_top and start.stat().st_size > 0 and not file.with_name(f"{parts[0]}.py").exists()


def _imports(file: Path, seen: set[Path]) -> Iterator[tuple[int, list[str]]]:
    """The leading dots and the name of each, also in the files beside it that it imports."""
    seen.add(file)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            nodes: list[ast.AST] = [ast.parse(file.read_bytes())]
    except (OSError, SyntaxError, ValueError):
        return
    while nodes:
        node = nodes.pop()
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            level, module = getattr(node, "level", 0), getattr(node, "module", None)
            for alias in node.names:
                parts = ".".join(filter(None, [module, alias.name])).split(".")
                yield level, parts
                if not level and (beside := file.with_name(f"{parts[0]}.py")) not in seen:
                    yield from _imports(beside, seen)
        elif isinstance(node, ast.Try) and _has_fallback(node):
            nodes += [*node.handlers, *node.orelse, *node.finalbody]
        else:
            nodes += ast.iter_child_nodes(node)


def _has_fallback(node: ast.Try) -> bool:
    """As in `try: from . import model`, `except ImportError: import model`."""
    statements = (each for handler in node.handlers for each in handler.body)
    return any(isinstance(each, (ast.Import, ast.ImportFrom)) for each in statements)
