"""The request of a sweep whose grid or trainer may be a value in the caller's Python."""

import ast
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mltasks.planning.folders import write_grid_folders
from mltasks.planning.user_code.function import WRITTEN_FILE, WRITTEN_FUNCTION
from mltasks.planning.user_code.project import Caller
from rayrig.notebooks.function import write_function
from rayrig.notebooks.grid import write_grid
from rayrig.sweeps.request import Request
from rayrig_common.errors import InputError
from rayrig_common.scratch import scratch_folder


@contextmanager
def request_for(arguments: Mapping[str, Any]) -> Iterator[Request]:
    """Its files last until the run folder has its own copies."""
    grid, trainer = arguments["grid"], arguments["trainer"]
    is_file = isinstance(grid, str | Path)
    if is_file and not callable(trainer):
        yield Request.of(arguments, trainer=trainer and str(trainer))
        return
    main = getattr(sys.modules["__main__"], "__file__", None)
    script = Path(main).resolve() if main else None
    with scratch_folder() as scratch:
        options: dict[str, Any] = {"trainer": trainer and str(trainer)}
        files: Mapping[str, Path] = {}
        if not is_file:
            write_grid_folders(scratch, [str(Path.cwd())])
            options["grid"] = scratch / "input" / "rayrig-grid.json"
            options["out"] = arguments["out"] or Path("runs", _name_of(trainer))
            write_grid(options["grid"], grid, takes_none=trainer is not None)
        if callable(trainer):
            project = Request.of(arguments, grid=".", trainer=None).root or _project(script)
            files = write_function(scratch, trainer, project)
            options |= {"trainer": f"{WRITTEN_FILE}:{WRITTEN_FUNCTION}", "project": project}
        request = Request.of(arguments, **options, caller=Caller(files, script))
        if files and (declared := request.declared()) and declared.python:
            _check_syntax(files[WRITTEN_FILE], declared.python)
        yield request


def _name_of(trainer: object) -> str:
    name = getattr(trainer, "__name__", "")
    return name if re.fullmatch(r"\w+", name) else "grid"


def _project(script: Path | None) -> Path:
    """The current folder, unless the user's script lies elsewhere."""
    is_program = script is None or not script.is_file() or "site-packages" in script.parts
    return (
        Path.cwd()
        if script is None or is_program or Path.cwd() in script.parents
        else script.parent
    )


def _check_syntax(file: Path, python: str) -> None:
    try:
        ast.parse(file.read_bytes(), feature_version=(3, int(python.split(".")[1])))
    except SyntaxError as error:
        raise InputError(
            f"The trainer cannot run on Python {python}. {error.msg}. Choose a later one with "
            "python=."
        ) from None
