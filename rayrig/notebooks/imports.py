"""What trials can import by name, and which of the project's folders they need for that."""

import ast
import os
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

from rayrig.notebooks.source import CannotSendError

_INSTALLED = {"site-packages", "dist-packages"}


def importable_as(value: object) -> tuple[str, str] | None:
    """The module and the name. The shortest path is the public one, which other versions have."""
    if value is os.environ:
        return "os", "environ"
    for stream in ("stdout", "stderr"):
        if value is getattr(sys, stream):
            return "sys", stream
    if not callable(value):
        return None
    # As random.random, which is a method of an object that its module hides.
    home = getattr(value, "__module__", None) or type(getattr(value, "__self__", value)).__module__
    name = getattr(value, "__name__", None)
    for module in (*_prefixes(str(home)), "numpy") if home != "__main__" else ():
        if (
            isinstance(name, str)
            and getattr(sys.modules.get(module), "__dict__", {}).get(name) is value
        ):
            return module, name
    return None


def is_installed(file: str) -> bool:
    path = Path(file)
    return not _INSTALLED.isdisjoint(path.parts) or path.is_relative_to(
        sysconfig.get_path("stdlib")
    )


def folder_for(module: str, project: Path) -> str | None:
    """The project's folder from which it is imported. None for an installed module."""
    top = sys.modules.get(module.partition(".")[0])
    places = getattr(top, "__path__", None) or [getattr(top, "__file__", None)]
    place = next(iter(places), None)
    if place is None or is_installed(place) or module.partition(".")[0] == "rayrig":
        return None
    folder = Path(place).parent.resolve()
    if not folder.is_relative_to(project):
        raise CannotSendError(
            f"the module {module} is in {folder}, outside the project {project}. Give project= a "
            "folder that holds it or, if trials have it installed, import it inside the function."
        )
    return folder.relative_to(project).as_posix()


def imported_in(node: ast.AST) -> Iterator[str]:
    for each in ast.walk(node):
        if isinstance(each, ast.Import):
            yield from (alias.name for alias in each.names)
        elif isinstance(each, ast.ImportFrom) and each.module:
            yield each.module


def submodules_in(node: ast.AST, namespace: dict[str, object]) -> Iterator[str]:
    """Such as sklearn.metrics, for `sklearn.metrics.f1_score`. Some may be no module."""
    for each in ast.walk(node):
        if isinstance(each, ast.Attribute) and isinstance(each.value, ast.Attribute):
            first, *rest = ast.unparse(each.value).split(".")
            module = namespace.get(first)
            if isinstance(module, ModuleType) and all(map(str.isidentifier, rest)):
                yield ".".join([module.__name__, *rest])


def _prefixes(module: str) -> Iterator[str]:
    parts = module.split(".")
    return (".".join(parts[:count]) for count in range(1, len(parts) + 1))
