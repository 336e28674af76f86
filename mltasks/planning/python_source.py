"""Reading the user's Python without running it."""

import ast
import warnings
from collections.abc import Callable

LARGEST_SOURCE = 2**20
LONGEST_NAME = 300  # Of a text that may name a file.


def parse_python(source: bytes) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(source)


def is_docstring(node: object) -> bool:
    match node:
        case ast.Expr(value=ast.Constant(value=str())):
            return True
    return False


def text_pattern(node: ast.expr, literal: Callable[[str], str], key: Callable[[str], str]) -> str:
    """The text that an expression builds, with * for a part that is only known when it runs.

    `literal` rewrites each string in it, and `key` gives the part for one such as params["lr"].
    """
    match node:
        case ast.JoinedStr(values=parts):
            return "".join(text_pattern(part, literal, key) for part in parts)
        case ast.BinOp(left=left, op=ast.Add(), right=right):
            return text_pattern(left, literal, key) + text_pattern(right, literal, key)
        case ast.Constant(value=str(text)):
            return literal(text)
        case ast.FormattedValue(value=value, format_spec=None):
            return text_pattern(value, literal, key)
        case ast.Subscript(value=ast.Name(), slice=ast.Constant(value=str(name))):
            return key(name)
    return "*"


def looked_up_key(node: ast.AST) -> ast.expr | None:
    """The key in params["lr"], in params.get("lr") or in `"lr" in params`."""
    match node:
        case ast.Subscript(slice=key) | ast.Compare(left=key, ops=[ast.In() | ast.NotIn()]):
            return key
        case ast.Call(func=ast.Attribute(attr="get" | "pop" | "setdefault"), args=[key, *_]):
            return key
    return None
