"""Options that stand in rayrig.toml, or in [tool.rayrig] of pyproject.toml."""

import os
import re
import stat
import tomllib
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, get_args, get_type_hints

from mltasks.engine import notify
from provision.inventory import one_list
from rayrig.option_types import WrongTypeError, as_type, kinds_of
from rayrig.sweeps.request import Request
from rayrig_common.errors import InputError
from rayrig_common.messages import key_of, quoted, suggestion
from rayrig_common.text import read_text

_NOT_OPTIONS = ("grid", "ask", "caller", "notify")
_GIVEN_ELSEWHERE = {
    "grid": "Name the grid on the command line.",
    "notify": f"Its URL is a secret, and this file is shipped. Set the variable {notify.VARIABLE}.",
}
_WHAT_TO_RUN = {"trainer", "command"}
# A run folder has its own grid and code, and keeps its way of judging trials.
_FOR_RESUMING = {"inventory", "slots", "retries", "order", "deadline", "first", "detach", "down"}
_FOR_RESUMING |= {"env", "env_file", "max_fails"}
_TABLE = re.compile(r"(?m)^[^#\n]*\btool\W+rayrig\b|^\s*rayrig\s*\.")


@dataclass(frozen=True)
class FileSettings:
    file: Path
    options: Mapping[str, Any]  # By the names of Request's fields.

    def __str__(self) -> str:
        names = ", ".join(name.replace("_", "-") for name in self.options)
        return f"From {_shortest(self.file)}: {names}."


def settings_for(
    command: str, given: Mapping[str, Any], takes: Collection[str]
) -> FileSettings | None:
    """What the nearest file adds to the options that a command was given, if anything."""
    grid = given.get("grid", given.get("file"))
    grid = Path(grid) if isinstance(grid, str | Path) else None
    starts = [Path(given["project"])] if given.get("project") else []
    found = _nearest([*starts, *([grid.parent] if grid else []), Path()])
    if found is None:
        return None
    wanted = set(takes) - given.keys()
    if not _WHAT_TO_RUN.isdisjoint(given):
        wanted -= _WHAT_TO_RUN
    if given.get("trainer"):
        wanted -= {"capture"}
    if command in ("flow", "scale"):
        wanted -= {"out"}  # They cannot share a sweep's run folder.
    if command == "sweep" and grid:
        from rayrig.artifacts.description import is_artifact
        from rayrig.sweeps.s3 import is_run_folder  # Too slow to import for `try`.

        wanted &= _FOR_RESUMING if is_run_folder(grid) or is_artifact(grid) else wanted
    options = {name: value for name, value in found.options.items() if name in wanted}
    if "command" in options and "project" in wanted and found.file.parent != Path.cwd():
        options.setdefault("project", found.file.parent)  # Its words name files from there.
    return FileSettings(found.file, options) if options else None


def _nearest(starts: list[Path]) -> FileSettings | None:
    for folder in (up for start in starts if start.is_dir() for up in _upwards(start.resolve())):
        own, shared = _table(folder / "rayrig.toml"), _table(folder / "pyproject.toml")
        if own is not None and shared is not None:
            raise InputError(
                f"{folder} has options both in rayrig.toml and in [tool.rayrig] of "
                "pyproject.toml. Move them to one of the two."
            )
        for name, table in (("rayrig.toml", own), ("pyproject.toml", shared)):
            if table is not None:
                return FileSettings(folder / name, _options(folder / name, table))
    return None


def _upwards(start: Path) -> Iterator[Path]:
    """To the top of the repository or the home folder, and not into one that all share, as /tmp."""
    for folder in (start, *start.parents):
        if folder != start and folder.stat().st_mode & stat.S_ISVTX:
            return
        yield folder
        if folder == Path.home() or os.path.lexists(folder / ".git"):
            return


def _table(file: Path) -> dict[str, Any] | None:
    if not os.access(file, os.F_OK):
        return None
    text, is_own = read_text(file, "a TOML file"), file.name == "rayrig.toml"
    try:
        document = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        if not (is_own or _TABLE.search(text)):
            return None  # It is for other programs to complain.
        raise InputError(
            f'{_shortest(file)} is not valid TOML: {error}. Write options as metric = "loss".'
        ) from None
    match document:
        case {"tool": {"rayrig": dict(table)}} if not is_own or len(document) == 1:
            return table
        case {"tool": {"rayrig": _}} if not is_own:
            raise InputError(f"{_shortest(file)}: tool.rayrig is no table. Write [tool.rayrig].")
    return document if is_own else None


def _options(file: Path, table: Mapping[str, Any]) -> dict[str, Any]:
    hints = get_type_hints(Request)
    known = [field.name for field in fields(Request) if field.name not in _NOT_OPTIONS]
    place = _shortest(file) + ", [tool.rayrig]" * (file.name == "pyproject.toml")
    options, problems = {}, []
    for key, value in table.items():
        name = key.replace("-", "_")
        if name not in known:
            fix = suggestion(key, (each.replace("_", "-") for each in known))
            fix = _GIVEN_ELSEWHERE.get(key_of(key), fix)
            problems.append(f"{place}: there is no option {quoted(key)}. {fix}")
        elif name in options:
            problems.append(f"{place}: {key} is given twice. Remove one.")
        else:
            try:
                if name == "inventory" and isinstance(value, list):
                    lists = as_type(value, list[Path])
                    value = str(one_list(_value(name, lists, list[Path], file.parent)).absolute())
                options[name] = _value(name, as_type(value, hints[name]), hints[name], file.parent)
                if name != "down":  # It is checked along with the inventory.
                    Request(Path(), **{name: options[name]})
            except WrongTypeError as error:
                fix = " Put it in quotes." * (str in kinds_of(hints[name]))
                problems.append(f"{place}: {key} {error}.{fix}")
            except InputError as error:
                problems.append(f"{place}: {str(error).removeprefix('--')}")
    if options.keys() >= _WHAT_TO_RUN:
        problems.append(f"{place}: trainer and command both say what to run. Remove one of them.")
    if problems:
        raise InputError(*problems)
    return options


def _value(name: str, value: Any, hint: Any, folder: Path) -> Any:
    """With paths made relative to the current folder, as if they had been typed."""
    kinds = kinds_of(hint)
    if name == "trainer":
        return _shortest(folder / os.path.expanduser(value))  # noqa: PTH111  It never raises.
    if isinstance(value, list) and any(Path in get_args(kind) for kind in kinds):
        return [_value(name, each, Path, folder) for each in value]
    if Path in kinds and isinstance(value, str):
        is_address = "://" in value
        return Path(value if is_address else _shortest(folder / os.path.expanduser(value)))  # noqa: PTH111
    return value


def _shortest(path: Path) -> str:
    return min(os.path.relpath(path), str(path), key=len)
