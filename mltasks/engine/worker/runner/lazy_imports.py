"""Load once what each forked trial would otherwise import for itself.

scikit-image, librosa and MNE use `lazy_loader`, which imports a function's module at its first use.
"""

from __future__ import annotations

import ast
import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any


def load_lazy_names(project: Path) -> None:
    """Look up those that the project's imported files spell out, such as `filters.gaussian`."""
    if "lazy_loader" not in sys.modules:
        return
    sources = list(_sources(project))
    # A trial may set a variable that a library reads as it is imported.
    if any(b"environ" in source or b"putenv" in source for source, _ in sources):
        return
    for source, namespace in sources:
        for node in ast.walk(ast.parse(source)):
            # An optional package may be missing. A trial that needs it gets the error itself.
            with contextlib.suppress(Exception):
                _look_up(node, namespace)


def _sources(project: Path) -> Iterator[tuple[bytes, dict[str, Any]]]:
    for module in list(sys.modules.values()):
        if type(module) is ModuleType:  # Other kinds may import something when they are read.
            file = Path(vars(module).get("__file__") or "")
            if file.suffix == ".py" and project in file.parents and file.is_file():
                yield file.read_bytes(), vars(module)


def _look_up(node: ast.AST, namespace: dict[str, Any]) -> object:
    if isinstance(node, ast.Name):
        return namespace.get(node.id)
    if isinstance(node, ast.Attribute):
        owner = _look_up(node.value, namespace)
        if isinstance(owner, ModuleType):
            is_lazy = getattr(vars(owner).get("__getattr__"), "__module__", "") == "lazy_loader"
            return getattr(owner, node.attr) if is_lazy else vars(owner).get(node.attr)
    return None
