"""What a notebook's live functions, classes and values hold, beyond their source."""

import ast
import inspect
import math
from abc import ABCMeta
from collections.abc import Iterator
from contextlib import suppress
from pathlib import PosixPath
from types import FunctionType
from typing import Any

from rayrig.notebooks.source import (
    CannotSendError,
    names_used,
)

_LONGEST_LITERAL = 2000  # Items.


def is_wrapped_by_library(value: Any) -> bool:
    """Whether a library's decorator is among those around a function of __main__."""
    wrappers = []
    while callable(value) and "__wrapped__" in getattr(value, "__dict__", ()):
        wrappers.append(value)
        value = value.__wrapped__
    return (isinstance(value, FunctionType) and value.__module__ == "__main__") and not all(
        isinstance(each, FunctionType) and each.__globals__ is value.__globals__
        for each in wrappers
    )


def variables_of(function: FunctionType, node: ast.AST, *, with_globals: bool) -> dict[str, Any]:
    """Those of the functions around it and, if asked, of its module."""
    code, found = function.__code__, {}
    shared = {*code.co_freevars, *(function.__globals__ if with_globals else ())}
    for each in ast.walk(node):
        if isinstance(each, ast.Nonlocal | ast.Global) and shared.intersection(each.names):
            raise CannotSendError(
                f"{code.co_name} assigns to the outer variable {each.names[0]}. Keep that value in "
                "a list or an object."
            )
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # It has no value yet.
            found[name] = cell.cell_contents
    for name in names_used(node)[1] if with_globals else ():
        if name in function.__globals__:
            found.setdefault(name, function.__globals__[name])
    return found


def later_attributes(cls: type, node: ast.ClassDef) -> Iterator[tuple[str, object]]:
    """Those that running its statement again may not give, as after `Config.lr = 0.1`."""
    statements = {each.name: each for each in node.body if hasattr(each, "name")}
    for name, value in vars(cls).items():
        statement, target = statements.get(name), f"{cls.__qualname__}.{name}"
        if isinstance(statement, ast.ClassDef) and isinstance(value, type):
            yield from later_attributes(value, statement)
        elif isinstance(value, FunctionType):
            code = inspect.unwrap(value).__code__
            is_own = code.co_qualname == target or getattr(statement, "decorator_list", None)
            if (
                not is_own
                and value.__globals__.get("__name__") == "__main__"
                and code.co_filename != "<string>"
            ):
                yield target, value
        elif name.startswith("__") or name == "_abc_impl" or hasattr(value, "__get__"):
            continue
        elif type(cls) in (type, ABCMeta) and not (
            issubclass(cls, tuple) or name == "_is_protocol"
        ):
            yield target, value


def literal_of(value: object, most: float = _LONGEST_LITERAL) -> str | None:
    """Source that gives the value, the same in every process. None if there is none."""
    count = 0

    def text(item: Any) -> str:
        nonlocal count
        count, kind = count + 1, type(item)
        if count > most or (kind in (str, bytes) and len(item) > 100 * most):
            raise ValueError
        if item is None or kind in (str, bytes, bool, int, range):
            return ascii(item)
        if kind is float:
            return repr(item) if math.isfinite(item) else f"float('{item}')"
        if kind is PosixPath:
            return f"_rayrig_pathlib.Path({str(item)!a})"
        if kind is dict:
            return "{" + ", ".join(f"{text(k)}: {text(v)}" for k, v in item.items()) + "}"
        if kind in (list, tuple):
            items = "".join(f"{text(each)}, " for each in item)
            return f"[{items}]" if kind is list else f"({items})"
        if kind in (set, frozenset):
            return f"{kind.__name__}([{', '.join(sorted(map(text, item)))}])"
        raise ValueError

    try:
        return text(value)
    except (ValueError, RecursionError):
        return None
