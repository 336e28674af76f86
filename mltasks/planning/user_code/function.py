"""--trainer FILE.py:FUNC, checked from its source. An import could be slow, or fail here."""

import ast
from collections.abc import Iterator, Sequence
from pathlib import Path

from mltasks.engine.worker.runner.own_package import own_package
from mltasks.plan import Trainer
from mltasks.planning.user_code.project import Program
from rayrig_common.errors import InputError
from rayrig_common.messages import quoted, suggestion
from rayrig_common.text import missing_file_hint

WRITTEN_FILE, WRITTEN_FUNCTION = "rayrig_function.py", "_trainer"

_USUAL_NAME = "train"
_PROJECT_MARKS = ("pyproject.toml", "setup.py", "setup.cfg", "rayrig.toml", ".git")
_SIGNATURE = "Write it as def {}(params, trial), where trial may be left out."


def read_function(option: str, folders: Sequence[Path], root: Path | None = None) -> Program:
    """The function runs in `root` if its file is in there. With no `root`, the file decides."""
    file, colon, function = option.rpartition(":")
    if not colon:
        file, function = option, _USUAL_NAME
    if not file.endswith(".py") or not function.isidentifier():
        raise InputError(f"--trainer {quoted(option)} is not understood. Write FILE.py:FUNCTION.")
    candidates = (folder / file for folder in (root or Path.cwd(), *folders))
    path = next((candidate for candidate in candidates if candidate.is_file()), None)
    if path is None:
        raise InputError(
            f"--trainer: there is no file {file}.{missing_file_hint(Path(root or '', file))}"
        )
    module = _parse(file, path)
    _check(file, module, function)
    path = path.parent.resolve() / path.name
    root, only = (root, None) if root else _project_of(path, folders)
    root = root if path.is_relative_to(root) else path.parent
    name = path.relative_to(root).as_posix()
    arguments = _arguments(dict(_bindings(module)).get(function))
    return Program(
        Trainer("function", (name, function)), root, (name,), arguments=arguments, only=only
    )


def _project_of(file: Path, folders: Sequence[Path]) -> tuple[Path, Path | None]:
    """The root, and the file's package if that is all to ship, as among other repositories."""
    if (package := own_package(file)) is None:
        return file.parent, None
    root = package.parent.parent if package.parent.name == "src" else package.parent
    has_grid = any(up.is_relative_to(root) and not up.is_relative_to(package) for up in folders)
    is_project = has_grid or any((root / name).exists() for name in _PROJECT_MARKS)
    is_whole = is_project and root != Path.home() and not (package / ".git").exists()
    return root, None if is_whole else package


def _parse(file: str, path: Path) -> ast.Module:
    try:
        return ast.parse(path.read_bytes())
    except SyntaxError as error:
        raise InputError(f"{file}, line {error.lineno or 1}: {error.msg}.") from None
    except (OSError, ValueError) as error:
        raise InputError(f"{file}: cannot be read as Python: {error}.") from None


def _check(file: str, module: ast.Module, function: str) -> None:
    bindings = dict(_bindings(module))
    if function not in bindings and not bindings.keys() & {"*", "__getattr__"}:
        functions = [name for name, node in bindings.items() if isinstance(node, ast.FunctionDef)]
        fix = suggestion(function, functions) if functions else _SIGNATURE.format(function)
        raise InputError(f"{file}: there is no function {quoted(function)}. {fix}")
    node = bindings.get(function)
    if isinstance(node, ast.AsyncFunctionDef) or (
        isinstance(node, ast.FunctionDef) and not node.decorator_list and not _fits(node.args)
    ):
        raise InputError(
            f"{file}, line {node.lineno}: rayrig cannot call {function} as it is defined. "
            + _SIGNATURE.format(function)
        )


def _arguments(node: ast.AST | None) -> tuple[str, ...]:
    if not isinstance(node, ast.FunctionDef) or node.decorator_list:
        return ()
    names = [argument.arg for argument in (*node.args.posonlyargs, *node.args.args)]
    return tuple(name for name in names if name not in ("params", "trial"))


def _fits(arguments: ast.arguments) -> bool:
    positional = len(arguments.posonlyargs) + len(arguments.args)
    return (
        (positional > 0 or arguments.vararg is not None)
        and positional - len(arguments.defaults) <= 2
        and None not in arguments.kw_defaults
    )


def _bindings(parent: ast.AST) -> Iterator[tuple[str, ast.AST]]:
    """The names that a module binds, also under an `if` or a `try`."""
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            yield node.name, node
        elif isinstance(node, ast.alias):
            yield node.asname or node.name, node
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id, node
        else:
            yield from _bindings(node)
