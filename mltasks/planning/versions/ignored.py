"""The shipped files that no result depends on, unless a row or the code names them."""

import os
import re
import stat
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

_MARKDOWN = (".md", ".markdown")
_NOT_INPUT = re.compile(
    r"\.(git|rayrig)ignore|rayrig\.toml|nohup\.out|\..+\.sw[a-p]|.+~|\.#.+|#.+#"
)
_OF_A_LAB = ("inventory.yml", "manifest.rspec", "ssh_config", "known_hosts", "id_ed25519.pub")
_OF_A_STUDY = ("study.json", "versions.msgpack", "scaling.csv")
_RECORDING = re.compile(r"(.*/)?traces-\d{8}-\d{6}(?=/)|(.*/)?traces(?=/[^/]+/\.progress\.json)")
_PAGE = re.compile(
    rb"<!doctype html>.{0,400}content=\"default-src 'none'; script-src 'unsafe-", re.S
)
_LOG = re.compile(
    rb"(?m)^(\S+ \w+: )?\d+ done, (\d+ [a-z ]+, )*\d+ failed"
    rb"|^\S+ trials? from \S+ rows? of .* to ship\.$"
)
_JSON = re.compile(
    rb'\A\{\n  "folder": .*\n  "done": '
    rb'|\A\{\n  "trials": \[\n    \{\n      "trial": "[a-z2-7]{12}",\n      "row": '
)
_READ_BYTES = 16_384


def is_markdown(name: str) -> bool:
    return name.lower().endswith(_MARKDOWN)


def is_never_input(name: str) -> bool:
    """Ignore files, which show in what is shipped; our options; what nohup and editors leave."""
    return _NOT_INPUT.fullmatch(name.rpartition("/")[2]) is not None


def without_options(pyproject: dict[str, Any]) -> dict[str, Any]:
    """A pyproject.toml's content but for [tool.rayrig], which is as the command line."""
    tools = pyproject.get("tool")
    if not (isinstance(tools, dict) and "rayrig" in tools):
        return pyproject
    rest = {key: value for key, value in pyproject.items() if key != "tool"}
    others = {key: value for key, value in tools.items() if key != "rayrig"}
    return {**pyproject, "tool": others} if others else rest


def holds_only_options(path: Path) -> bool:
    if path.name == "pyproject.toml":
        with suppress(ValueError):
            content = tomllib.loads(path.read_text("utf-8"))
            return bool(content) and not without_options(content)
    return False


def logs_among(files: Mapping[str, Path]) -> set[str]:
    """The files that this process is printing to."""
    streams = set(_output_files())
    return {name for name, path in files.items() if _identity(path.stat()) in streams}


def outputs_among(files: Mapping[str, Path]) -> Iterator[str]:
    """The files and folders that look like rayrig's. Those of a run folder are not shipped."""
    for name, path in files.items():
        folder = name.removesuffix(path.name)
        is_printed = _holds(path, _LOG, (".log", ".out", ".err")) or _holds(path, _JSON, (".json",))
        if is_printed or (path.name in _OF_A_LAB and (path.parent / ".lab").is_dir()):
            yield name
        elif path.name == "study.json" and any(path.parent.glob("runs/*/journal.sqlite")):
            yield from (folder + each for each in _OF_A_STUDY)
        elif _holds(path, _PAGE, (".html", ".htm")):
            yield from [name, f"{folder}traces"] if path.name == "report.html" else [name]
        elif recording := _RECORDING.match(name):
            yield recording[0]


def _holds(path: Path, pattern: re.Pattern[bytes], suffixes: tuple[str, ...]) -> bool:
    if path.suffix.lower() not in suffixes:
        return False
    with path.open("rb") as file:
        return pattern.search(file.read(_READ_BYTES)) is not None


def _identity(status: os.stat_result) -> tuple[int, int]:
    return status.st_dev, status.st_ino


def _output_files() -> Iterator[tuple[int, int]]:
    """Where this process's output goes, straight or through tee."""
    for descriptor in (1, 2):
        with suppress(OSError):
            status = os.fstat(descriptor)
            if stat.S_ISREG(status.st_mode):
                yield _identity(status)
            elif stat.S_ISFIFO(status.st_mode):
                yield from _files_of_tee()


def _files_of_tee() -> Iterator[tuple[int, int]]:
    import psutil

    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if os.getpgid(process.pid) == os.getpgrp() and process.name() == "tee":
                yield from (_identity(Path(file.path).stat()) for file in process.open_files())
