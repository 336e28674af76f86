"""Writes a function, with all that it uses, as a file of Python.

Code goes as source and not as bytecode, so any Python can run it, and it is the same in every
kernel. Other values go as literals where they can, and else in a pickle beside the file.
"""

import ast
import collections
import inspect
import io
import math
import os
import pickle
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path, PosixPath
from types import FunctionType, ModuleType
from typing import Any, cast

from rayrig.notebooks.imports import (
    folder_for,
    importable_as,
    imported_in,
    is_installed,
    submodules_in,
)
from rayrig.notebooks.source import (
    CannotSendError,
    FunctionNode,
    class_node,
    function_node,
    names_used,
)
from rayrig.notebooks.values import (
    is_wrapped_by_library,
    later_attributes,
    literal_of,
    variables_of,
)

DATA_FILE = "rayrig_function.pickle"
_PROTOCOL = 4

_START = '''"""Written by rayrig from a function that was given to rayrig.sweep."""
from __future__ import annotations
import importlib as _rayrig_importlib, pathlib as _rayrig_pathlib, sys as _rayrig_sys
_rayrig_here = _rayrig_pathlib.Path(__file__).parent
'''
_LOADER = f"""
import io as _rayrig_io, pickle as _rayrig_pickle
class _rayrig_Data(_rayrig_pickle.Unpickler):
    def persistent_load(self, expression):
        return eval(expression, globals())
_rayrig_data = _rayrig_Data(_rayrig_io.BytesIO((_rayrig_here / "{DATA_FILE}").read_bytes()))
def _rayrig_load(name):
    try:
        return _rayrig_data.load()
    except Exception as error:
        raise RuntimeError(
            f"{{name}} cannot be unpickled with the trials' Python and packages ({{error!r}}). "
            "Make it inside the function, or give python= and requirements= as the notebook has."
        ) from error
"""
_SUBMODULE = """
def _rayrig_submodule(name):
    parent, _, last = name.rpartition(".")
    if parent in _rayrig_sys.modules and last not in vars(_rayrig_sys.modules[parent]):
        try:
            _rayrig_importlib.import_module(name)
        except ImportError:
            pass
"""


class _Pickler(pickle.Pickler):
    def __init__(self, file: Any, expression_for: Callable[[object], str | None]) -> None:
        super().__init__(file, _PROTOCOL)
        self._expression_for = expression_for

    def persistent_id(self, value: object) -> str | None:
        return self._expression_for(value)


class FunctionWriter:
    """The file's globals are those of __main__. Any other function gets its own as arguments."""

    def __init__(self, project: Path) -> None:
        self.trail: list[str] = []  # The variables that have led to the value at hand.
        self.data = io.BytesIO()
        self._project, self._main = project, vars(sys.modules["__main__"])
        self._lines: list[str] = []
        self._folders: set[str] = set()
        self._submodules: set[str] = set()
        self._names: dict[int, tuple[str, object]] = {}  # By id, so each value is kept alive.
        self._begun: set[int] = set()
        self._bound: set[str] = set()
        self._waiting: dict[str, None] = {}  # Globals that are read only when a function is called.
        # One for all values, so that two variables for the same object stay so.
        self._pickler = _Pickler(self.data, self._in_pickle)

    def write(self, name: str, value: object) -> None:
        self._lines.append(f"{name} = {self._expression(value)}")
        while self._waiting:
            self._bind(next(iter(self._waiting)))

    def source(self) -> str:
        folders = sorted(self._folders - {"."})
        parts = [
            _START,
            *(f"_rayrig_sys.path.insert(0, str(_rayrig_here / {each!r}))" for each in folders),
        ]
        parts += [_LOADER] * bool(self.data.tell()) + self._lines
        parts += [_SUBMODULE] * bool(self._submodules)
        parts += (f"_rayrig_submodule({name!r})" for name in sorted(self._submodules))
        return "\n".join(parts) + "\n"

    def _bind(self, name: str) -> None:
        self._waiting.pop(name, None)
        if name in self._main and name not in self._bound and name not in ("__name__", "__file__"):
            self._bound.add(name)
            if (expression := self._of_variable(name, self._main[name], name)) != name:
                self._lines.append(f"{name} = {expression}")

    def _of_variable(self, variable: str, value: object, name: str | None = None) -> str:
        self.trail.append(variable)
        expression = self._expression(value, name)
        self.trail.pop()
        return expression

    def _expression(self, value: object, name: str | None = None) -> str:
        """Writes what it takes to make the value, under this name if it needs one."""
        if id(value) in self._names:
            return self._names[id(value)][0]
        literal = literal_of(value)
        if literal is not None and not isinstance(value, list | dict | set):
            return literal
        name = name or f"_value{len(self._names) + len(self._begun)}_{len(self._lines)}"
        with self._beginning(value):
            if literal is not None:
                self._lines.append(f"{name} = {literal}")
            elif isinstance(value, ModuleType):
                self._import(value.__name__, f"import {value.__name__} as {name}")
            elif found := importable_as(value):
                self._import(found[0], f"from {found[0]} import {found[1]} as {name}")
            elif isinstance(value, type) and value.__module__ == "__main__":
                return self._class(value)
            elif is_wrapped_by_library(value):
                name = self._decorated(value)
            elif isinstance(value, FunctionType):
                return self._function(value, name)
            else:
                self._pickle(value, name)
        self._names[id(value)] = name, value
        return name

    @contextmanager
    def _beginning(self, value: object) -> Iterator[None]:
        if id(value) in self._begun:
            raise CannotSendError("it is needed to make itself. Make it inside the function.")
        self._begun.add(id(value))
        yield
        self._begun.remove(id(value))

    def _import(self, module: str, line: str | None = None) -> None:
        if module == "__main__":
            raise CannotSendError("trials do not have __main__. Use its variables by their names.")
        if folder := folder_for(module, self._project):
            self._folders.add(folder)
        self._lines += [line] if line else []

    def _function(self, function: FunctionType, name: str) -> str:
        node, code = self._with_defaults(function_node(function), function), function.__code__
        if not isinstance(node, ast.Lambda):
            node.decorator_list = []  # This is what they were given, or what they gave back.
        own = variables_of(function, node, with_globals=function.__globals__ is not self._main)
        itself = [variable for variable, value in own.items() if value is function]
        own = {variable: value for variable, value in own.items() if value is not function}
        attributes = dict(vars(function))
        if not own and self._main.get(code.co_name) is function:
            name = code.co_name
            self._bound.add(name)
            self._define(node)
        else:
            values = [self._of_variable(variable, value) for variable, value in own.items()]
            self._define(_maker_of(node, own, itself), own)
            self._lines.append(f"{name} = _rayrig_make({', '.join(values)})")
            attributes |= {"__name__": function.__name__, "__qualname__": function.__qualname__}
        self._names[id(function)] = name, function
        for key, value in attributes.items():
            self._lines.append(f"{name}.{key} = {self._expression(value)}")
        return name

    def _decorated(self, wrapper: Any) -> str:
        """A library's decorator is applied again, since what it has made cannot be sent."""
        function = inspect.unwrap(wrapper)
        node = self._with_defaults(function_node(function), function)
        if (
            isinstance(node, ast.Lambda)
            or not node.decorator_list
            or self._main.get(node.name) is not wrapper
            or function.__closure__
        ):
            raise CannotSendError(
                f"a library has wrapped {function.__name__}. Wrap it with a decorator at the top "
                "level, or inside the function."
            )
        self._bound.add(node.name)
        self._define(node)
        return node.name

    def _class(self, cls: type) -> str:
        outer, _, inner = cls.__qualname__.partition(".")
        if inner and isinstance(self._main.get(outer), type):
            return f"{self._expression(self._main[outer])}.{inner}"
        if inner or self._main.get(outer) is not cls:
            raise CannotSendError(
                f"the class {cls.__name__} is not at the top level, or was defined again after it "
                "was used. Define it there, and run the cells that use it again."
            )
        self._bound.add(outer)
        for base in (each for each in cls.__bases__ if each.__module__ == "__main__"):
            self._expression(base)  # Refuses one that has been defined again.
        if (node := class_node(cls)) is None:
            if not (issubclass(cls, tuple) and cls.__bases__ == (tuple,)):
                raise CannotSendError(f"{outer} has no class statement. Define it with one.")
            fields, defaults = vars(cls)["_fields"], tuple(vars(cls)["_field_defaults"].values())
            maker, given = map(self._expression, (collections.namedtuple, defaults))
            self._lines.append(f"{outer} = {maker}({outer!r}, {fields}, defaults={given})")
        else:
            self._keep_defaults(cls, node)
            self._define(node)
        self._names[id(cls)] = outer, cls
        for target, value in later_attributes(cls, node) if node else ():
            self._lines.append(f"{target} = {self._of_variable(target, value)}")
        return outer

    def _keep_defaults(self, cls: type, node: ast.ClassDef) -> None:
        fields = vars(cls).get("__dataclass_fields__", {})
        for each in node.body:
            if isinstance(each, ast.FunctionDef):
                method = getattr(found := vars(cls).get(each.name), "__func__", found)
                first = (each.decorator_list[0] if each.decorator_list else each).lineno
                if isinstance(method, FunctionType) and method.__code__.co_firstlineno == first:
                    self._with_defaults(each, method)
            elif isinstance(each, ast.AnnAssign) and not isinstance(each.value, ast.Call | None):
                field = fields.get(ast.unparse(each.target))
                if field and (literal := literal_of(field.default)):
                    each.value = ast.parse(literal, mode="eval").body

    def _with_defaults(self, node: FunctionNode, function: FunctionType) -> FunctionNode:
        """The values that they got when it was defined. A variable may have changed since."""

        def parsed(value: object) -> ast.expr:
            return ast.parse(self._expression(value), mode="eval").body

        named = function.__kwdefaults__ or {}
        node.args.defaults = list(map(parsed, function.__defaults__ or ()))
        node.args.kw_defaults = [
            parsed(named[each.arg]) if each.arg in named else None for each in node.args.kwonlyargs
        ]
        return node

    def _define(self, node: ast.AST, own: Mapping[str, object] = {}) -> None:
        now, later = names_used(node)
        self._waiting |= dict.fromkeys(name for name in later if name not in self._bound)
        for name in now:
            self._bind(name)
        if now or isinstance(node, ast.ClassDef):
            self._bind_simple()
        self._submodules.update(submodules_in(node, {**self._main, **own}))
        for module in imported_in(node):
            with suppress(CannotSendError):  # Trials may have it installed.
                self._import(module)
        self._lines.append(f"\n{ast.unparse(node)}\n")

    def _bind_simple(self) -> None:
        """A decorator, a class's body and unpickling may call functions, which need globals."""

        def is_simple(value: Any) -> bool:
            is_plain = isinstance(value, FunctionType) and not (value.__closure__ or vars(value))
            is_imported = isinstance(value, ModuleType) or importable_as(value)
            return id(value) not in self._begun and bool(
                is_plain or is_imported or literal_of(value)
            )

        while names := [name for name in self._waiting if is_simple(self._main.get(name))]:
            for name in names:
                self._bind(name)

    def _pickle(self, value: object, name: str) -> None:
        try:
            with Path(os.devnull).open("wb") as nowhere:
                _Pickler(nowhere, self._in_pickle).dump(value)  # Writes the code that it holds.
            self._bind_simple()
            self._pickler.dump(value)
        except CannotSendError:
            raise
        except Exception as error:  # A class's own way of pickling may raise anything.
            raise CannotSendError(
                f"that cannot be pickled ({error}). Make it inside the function."
            ) from None
        self._lines.append(f"{name} = _rayrig_load({''.join(self.trail[-1:]) or 'The trainer'!r})")

    def _in_pickle(self, value: object) -> str | None:
        """An expression for what pickle would take from __main__, or write in varying ways."""
        if type(value) in (str, int, float, bytes):
            return None
        if isinstance(value, list | dict | set) and id(value) in self._names:
            return self._names[id(value)][0]
        if type(value) in (set, frozenset, PosixPath):
            return literal_of(value, most=math.inf)
        if isinstance(value, type) and value.__module__ != "__main__":
            self._import(value.__module__)
        elif isinstance(value, FunctionType) and is_installed(value.__code__.co_filename):
            return self._expression(value) if is_wrapped_by_library(value) else None
        elif isinstance(value, type | FunctionType | ModuleType) or is_wrapped_by_library(value):
            return self._expression(value)
        return None


def _maker_of(node: FunctionNode, variables: Iterable[str], itself: Iterable[str]) -> ast.AST:
    """A function that takes the variables, and returns the function that uses them."""
    made = f"_made_{getattr(node, 'name', 'lambda')}"  # Its own name may stand for another value.
    lines = [f"def _rayrig_make({', '.join(variables)}):", f"{made} = ..."]
    lines += [*(f"{name} = {made}" for name in itself), f"return {made}"]
    maker: Any = ast.parse("\n ".join(lines)).body[0]
    if isinstance(node, ast.Lambda):
        maker.body[0].value = node
    else:
        node.name, maker.body[0] = made, node
    return cast(ast.AST, maker)
