"""Exports from Python. The command is a thin layer over this."""

from __future__ import annotations

import importlib
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from rayrig.arguments import with_types
from rayrig_common.errors import InputError, RayrigError

if TYPE_CHECKING:
    from collections.abc import Sequence

_TABLE_OPTIONS = ("out", "metric", "top", "step")
_OPTIONS = {
    "latex": _TABLE_OPTIONS,
    "markdown": _TABLE_OPTIONS,
    "figures": (*_TABLE_OPTIONS, "width"),
    "artifact": ("out", "include", "leave_out"),
}


@with_types
def export(
    folder: str | Path,
    to: Literal["latex", "markdown", "figures", "artifact", "tensorboard", "mlflow"],
    *,
    out: str | Path | None = None,
    metric: str | Sequence[str] | None = None,
    top: int | None = None,
    step: str | None = None,
    width: float | None = None,
    include: str | Sequence[str] | None = None,
    leave_out: str | Sequence[str] | None = None,
) -> Any:
    """Export a sweep, as `rayrig export` does. The arguments are that command's options.

    Returns the text of a table, the paths of the figures, the path of the artifact, or the command
    that opens TensorBoard or MLflow.
    """
    from mltasks.s3.address import refuse_address

    given = {"out": out, "metric": metric, "top": top, "step": step, "width": width}
    _check_options(to, given | {"include": include, "leave_out": leave_out})
    refuse_address(folder, "the folder to export")
    refuse_address(out or "", "an export")
    folder, out = Path(folder), Path(out) if out else None
    try:
        if to == "artifact":
            return _artifact(folder, out, _as_list(include), _as_list(leave_out))
        if to == "figures":
            return _figures(folder, out, _as_list(metric), top, step, width)
        if to in ("latex", "markdown"):
            return _table(folder, to, out, _as_list(metric), top, step)
        return _to_tool(folder, to)
    except OSError as error:
        place = out or error.filename or folder
        raise RayrigError(f"{place} cannot be written: {error.strerror}.") from None


def _check_options(to: str, options: dict[str, Any]) -> None:
    for name in (name for name, value in options.items() if value is not None):
        flag = f"--{name.replace('_', '-')}"
        if name not in _OPTIONS.get(to, ()):
            takers = ", ".join(each for each in _OPTIONS if name in _OPTIONS[each])
            raise InputError(f"{flag} is for {takers}, and not for {to}. Leave it out.")
    if (top := options["top"]) is not None and top < 1:
        raise InputError(f"--top is {top}. Give a whole number of 1 or more.")
    if (width := options["width"]) is not None and not 2.5 <= width <= 20:
        raise InputError(f"--width is {width:g}. Give it in inches, from 2.5 to 20.")


def _as_list(given: str | Sequence[str] | None) -> list[str]:
    return [given] if isinstance(given, str) else list(given or ())


def _artifact(folder: Path, out: Path | None, include: list[str], leave_out: list[str]) -> Path:
    from rayrig.artifacts.project_files import Choice
    from rayrig.artifacts.publish import write_artifact
    from rayrig.exports.ranked_sweep import refuse_study

    refuse_study(folder)
    write_artifact(folder, archive := out or folder / "artifact.tar.gz", Choice(include, leave_out))
    return archive


def _figures(
    folder: Path,
    out: Path | None,
    metrics: list[str],
    top: int | None,
    step: str | None,
    width: float | None,
) -> list[Path]:
    from rayrig.exports.ranked_sweep import read_ranked

    record, further = read_ranked(folder, metrics, step)
    from rayrig.exports.figures.writing import write_figures  # matplotlib is slow to import.

    target = out or folder / "figures" / (step or "")
    return write_figures(folder, record, further, target, top, width)


def _table(
    folder: Path, to: str, out: Path | None, metrics: list[str], top: int | None, step: str | None
) -> str:
    from rayrig.exports.latex import latex_table
    from rayrig.exports.markdown import markdown_table
    from rayrig.exports.ranked_sweep import read_ranked
    from rayrig.exports.table import table_of

    table = table_of(*read_ranked(folder, metrics, step), top)
    name = f"{folder.resolve().name} {step or ''}"
    text = latex_table(table, name) if to == "latex" else markdown_table(table)
    if out:
        out.parent.mkdir(parents=True, exist_ok=True)
        out.write_text(text, "utf-8", "replace")
    return text


def _to_tool(folder: Path, tool: str) -> str:
    from mltasks.engine.journal import read_record
    from rayrig.exports.trials import finished_trials

    record = read_record(folder)
    try:
        exporter = importlib.import_module(f"rayrig.exports.{tool}")
    except ModuleNotFoundError as error:
        raise InputError(
            f"This needs the package {error.name}. Install rayrig with its extra, rayrig[export]."
        ) from None
    return str(exporter.export(folder, finished_trials(folder, record)))
