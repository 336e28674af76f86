"""The source of a function or class that was defined in a notebook or a script."""

import __future__

import ast
import dis
import inspect
import linecache
import sys
import warnings
from collections.abc import Iterator
from types import CodeType, FunctionType

FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda

_LOADS = ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS")


class CannotSendError(Exception):
    """Names the cause and the fix. Whoever knows which variable led there adds that."""


def function_node(function: FunctionType) -> FunctionNode:
    code = function.__code__
    text = "".join(linecache.getlines(code.co_filename, function.__globals__))
    found = [node for node in _nodes(text) if isinstance(node, FunctionNode) and _made(node, code)]
    if not found:
        raise CannotSendError(
            f"Python has kept no source of {code.co_name}. Define it in a file or a notebook."
        )
    if _outline(code) not in map(_outline, _codes(_compiled(text, code.co_flags))):
        raise CannotSendError(
            f"{code.co_filename} has changed since {code.co_name} was defined. Run it again."
        )
    return found[-1]  # The innermost.


def class_node(cls: type) -> ast.ClassDef | None:
    """Python records no place for a class. Its methods tell, or else it is the last of its name."""
    members = (
        getattr(each, "__func__", getattr(each, "fget", each)) for each in vars(cls).values()
    )
    for method in (inspect.unwrap(each) for each in members if isinstance(each, FunctionType)):
        if (code := method.__code__).co_qualname.startswith(f"{cls.__name__}."):
            for node in _classes("".join(linecache.getlines(code.co_filename)), cls.__name__):
                if node.lineno <= code.co_firstlineno <= (node.end_lineno or 0):
                    return node
    main = vars(sys.modules["__main__"])
    script = "".join(linecache.getlines(main.get("__file__", "")))
    texts = [script, *main.get("_ih", ())]  # IPython's cells, in the order that they were run.
    return next((node for text in texts[::-1] for node in _classes(text, cls.__name__)[::-1]), None)


def names_used(node: ast.AST) -> tuple[list[str], list[str]]:
    """The outer names that defining it reads, and those that only calling it does."""
    now, later = dict[str, None](), dict[str, None]()
    for code in _codes(_compiled(f"from __future__ import annotations\n{ast.unparse(node)}")):
        names = (each.argval for each in dis.get_instructions(code) if each.opname in _LOADS)
        (later if code.co_flags & inspect.CO_OPTIMIZED else now).update(dict.fromkeys(names))
    for inner in ast.walk(node):
        if isinstance(inner, ast.ClassDef):  # Libraries read the annotations of its fields.
            hints = (each.annotation for each in inner.body if isinstance(each, ast.AnnAssign))
            parts = (part for hint in hints for part in ast.walk(hint))
            now.update({part.id: None for part in parts if isinstance(part, ast.Name)})
    return list(now), list(later)


def _nodes(text: str) -> list[ast.AST]:
    try:
        with warnings.catch_warnings(action="ignore"):
            return list(ast.walk(ast.parse(text)))
    except (SyntaxError, ValueError):
        return []


def _classes(text: str, name: str) -> list[ast.ClassDef]:
    nodes = _nodes(text) if name in text else ()
    inner = {
        each
        for node in nodes
        if isinstance(node, FunctionNode | ast.ClassDef)
        for each in ast.walk(node)
        if each is not node
    }
    found = (node for node in nodes if isinstance(node, ast.ClassDef) and node not in inner)
    return sorted((node for node in found if node.name == name), key=lambda node: node.lineno)


def _made(node: FunctionNode, code: CodeType) -> bool:
    if not isinstance(node, ast.Lambda):
        first = min(each.lineno for each in (node, *node.decorator_list))
        return (node.name, first) == (code.co_name, code.co_firstlineno)
    body = node.body
    start, end = (body.lineno, body.col_offset), (body.end_lineno or 0, body.end_col_offset or 0)
    places = (each.positions for each in dis.get_instructions(code) if "RETURN" not in each.opname)
    return (code.co_name, code.co_firstlineno) == ("<lambda>", node.lineno) and all(
        start <= (at.lineno or 0, at.col_offset or 0) <= end
        for at in places
        if at and at.end_col_offset
    )


def _compiled(text: str, flags: int = 0) -> CodeType:
    """A cell inherits `from __future__ import annotations` from an earlier one."""
    flags = flags & __future__.annotations.compiler_flag | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    with warnings.catch_warnings(action="ignore"):
        code: CodeType = compile(text, "", "exec", flags, dont_inherit=True)
    return code


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for each in code.co_consts:
        if isinstance(each, CodeType):
            yield from _codes(each)


def _outline(code: CodeType) -> object:
    """Not its bytecode, which differs where a cell was compiled statement by statement."""
    numbers = [each for each in code.co_consts if type(each) in (int, float)]
    return code.co_name, code.co_firstlineno, code.co_names, code.co_varnames, numbers
