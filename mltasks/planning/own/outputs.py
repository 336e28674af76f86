"""Paths that Python code writes to. Were they inputs, each sweep would outdate its own results."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator

_WRITES_ITSELF = {"write_text", "write_bytes", "touch", "mkdir", "unlink"}
_WRITES_FIRST_ARGUMENT = re.compile(r"save\w*|to_(csv|json|parquet|excel|pickle)|makedirs|mkdir")
_WRITING_MODE = re.compile(r"[bt]?[wax][bt+]*")


def written_paths(module: ast.Module) -> set[ast.AST]:
    """The nodes of each expression that is written to, or is assigned to a name that is."""
    assigned: dict[str, list[ast.expr]] = defaultdict(list)
    targets: list[ast.expr] = []
    for node in ast.walk(module):
        match node:
            case ast.Assign(targets=[ast.Name(id=name)], value=value):
                assigned[name].append(value)
            case ast.Call():
                targets.extend(_written_by(node))
    for target in list(targets):
        if isinstance(target, ast.Name):
            targets += assigned[target.id]
    return {node for target in targets for node in ast.walk(target)}


def _written_by(call: ast.Call) -> Iterator[ast.expr]:
    arguments = [*call.args, *(keyword.value for keyword in call.keywords)]
    match call.func:
        case ast.Name(id="open") if any(map(_is_writing_mode, arguments[1:])):
            yield arguments[0]
        case ast.Attribute(attr="open", value=owner) if any(map(_is_writing_mode, arguments)):
            yield owner if _is_writing_mode(arguments[0]) else arguments[0]
        case ast.Attribute(attr=method, value=owner):
            if method in _WRITES_ITSELF:
                yield owner
            if _WRITES_FIRST_ARGUMENT.fullmatch(method):
                # Some take the object first, as torch.save does, and what it holds is no output.
                yield from (first for first in call.args[:1] if _is_spelled_out(first))


def _is_writing_mode(node: ast.expr) -> bool:
    match node:
        case ast.Constant(value=str(mode)):
            return _WRITING_MODE.fullmatch(mode) is not None
        case ast.BinOp(op=ast.BitOr()):
            return "O_CREAT" in ast.unparse(node)
    return False


def _is_spelled_out(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant | ast.JoinedStr | ast.BinOp)
