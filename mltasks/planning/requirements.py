"""--requirements and --python: what the user declares about the trials' own environment."""

import hashlib
import os
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from mltasks.ids import content_id
from mltasks.plan import Plan, Requirements
from mltasks.planning.versions.ignored import without_options
from mltasks.planning.versions.manifest import trainers_of
from rayrig_common.errors import InputError
from rayrig_common.text import missing_file_hint, read_text

Kind = Literal["uv.lock", "pyproject", "conda", "pip"]

_OLDEST_MINOR = 9
_MINORS = (11, 12, 13, 14, 15, 10, 9)  # For a project that allows several, the first that fits.
_VERSION = re.compile(r"3\.(\d+)(\.\d+)?")
_INCLUDE = re.compile(r"^[\s-]*(?:-[rc]|--requirement|--constraint)[\s=]*([^\s#]+)", re.MULTILINE)
_CONDA_PYTHON = re.compile(r"^[^#\n]*(?<![\w.-])python\s*([=<>~!]|\s\d)", re.MULTILINE)
_ARCHIVE = re.compile(r"""[^\s'"=@]+\.(?:whl|tar\.gz|zip)\b""")
_FIND_LINKS = re.compile(r"[\s-]*(?:-f|--find-links)[\s=]+(\S+)")
_PYPROJECT = "Give pyproject.toml instead."
_NOT_READ = {
    "poetry.lock": _PYPROJECT,
    "pdm.lock": _PYPROJECT,
    "Pipfile": "Run `pipenv requirements > requirements.txt`, and give that file.",
    "Pipfile.lock": "Run `pipenv requirements > requirements.txt`, and give that file.",
    "setup.py": "Give a requirements.txt with the line `-e .` instead.",
    "setup.cfg": "Give a requirements.txt with the line `-e .` instead.",
    "conda-lock.yml": "Give environment.yml instead.",
    "pixi.toml": "Run `pixi workspace export conda-environment environment.yml`, and give that.",
}
_KINDS = "Give a uv.lock, pyproject.toml, requirements.txt or environment.yml."


def read_requirements(file: Path | None, python: str | None) -> Requirements | None:
    """None if trials are to run in the default environment."""
    if python is not None:
        _check_python(python, "--python")
    if file is None:
        return None if python is None else Requirements(None, python, content_id([python]))
    if file.name in _NOT_READ:
        raise InputError(f"--requirements: {file.name} is not read. {_NOT_READ[file.name]}")
    if not file.is_file():
        why = "is a folder." if file.is_dir() else f"does not exist.{missing_file_hint(file)}"
        raise InputError(f"--requirements: {file} {why} {_KINDS}")
    lines = list(lines_of(file))
    python = _python_for(file, "\n".join(lines), python)
    archives = [_sha256(each) for line in lines for each in _archives_in(line, file.parent)]
    return Requirements(str(file.absolute()), python, content_id([python, lines, archives]))


def check_use(plan: Plan) -> None:
    """Refuse requirements for work that cannot run in an environment of its own."""
    if plan.requirements is None:
        return
    if all(trainer.kind == "builtin" for trainer in trainers_of(plan).values()):
        raise InputError(
            "--requirements and --python are for your own code, and the built-in trainer brings "
            "its packages. Leave them out, or add --trainer or --command."
        )
    if alone := next((trial for trial in plan.trials if trial.needs.alone), None):
        who = f"step {alone.step}" if alone.step else f"row {alone.row}"
        raise InputError(
            f"{Path(plan.source.path).name}, {who}: a Ray program must have the cluster's own "
            "Python and Ray. Leave out --requirements and --python, and add its packages to the "
            "node list, as rayrig_pip_packages."
        )


def kind_of(file: Path) -> Kind:
    if file.name == "uv.lock":
        return "uv.lock"
    if file.name == "pyproject.toml":
        return "pyproject"
    return "conda" if file.suffix.lower() in (".yml", ".yaml") else "pip"


def read_toml(file: Path) -> dict[str, Any]:
    try:
        # Not `read_text`, since a lock file may be larger than any that people type.
        return tomllib.loads(file.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"{file} cannot be read: {error}.") from None


def lines_of(file: Path, above: frozenset[Path] = frozenset()) -> Iterator[str]:
    """What it says without its comments, and so do the files that it includes with -r or -c."""
    if kind_of(file) in ("uv.lock", "pyproject"):
        yield repr(without_options(read_toml(file)))
        return
    text = re.sub(r"(?m)(^|\s)#.*", "", read_text(file, "a list of packages"))
    yield from filter(None, map(str.strip, text.splitlines()))
    for included in included_in(text, file):
        if included.resolve() not in above:
            yield from lines_of(included, above | {file.resolve()})


def included_in(text: str, file: Path) -> list[Path]:
    named = (file.parent / name.removeprefix("file:") for name in _INCLUDE.findall(text))
    return [each for each in named if each.is_file()]


def _archives_in(line: str, folder: Path) -> list[Path]:
    """The wheels on this machine that it names. One may be built again under the same version."""
    found = [folder / name.removeprefix("file://") for name in _ARCHIVE.findall(line)]
    if links := _FIND_LINKS.match(line):
        found += sorted((folder / links[1].removeprefix("file://")).glob("*.whl"))
    return [file for file in found if os.path.isfile(file)]  # noqa: PTH113 - it may be any text


def _sha256(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def _python_for(file: Path, text: str, asked: str | None) -> str | None:
    """None if the file names one itself, for conda to choose by."""
    if asked is None and kind_of(file) == "conda" and _CONDA_PYTHON.search(text):
        return None
    if asked is None and (pinned := file.with_name(".python-version")).is_file():
        found = _VERSION.search(read_text(pinned, "a Python version"))
        asked = _check_python(found[0], str(pinned)) if found else None
    allowed = _allowed_pythons(file)
    for version in [asked] if asked else (f"3.{minor}" for minor in _MINORS):
        patches = [version] if version.count(".") == 2 else (f"{version}.{n}" for n in range(40))
        if any(map(allowed.contains, patches)):
            return version
    which = f"Python {asked}" if asked else f"every Python from 3.{_OLDEST_MINOR} on"
    raise InputError(
        f'{file} has requires-python = "{allowed}", which rules out {which}. '
        "Change that line, or choose another version with --python."
    )


def _allowed_pythons(file: Path) -> SpecifierSet:
    if kind_of(file) not in ("uv.lock", "pyproject"):
        return SpecifierSet()
    document = read_toml(file)
    text = document.get("project", document).get("requires-python", "")
    try:
        return SpecifierSet(str(text))
    except InvalidSpecifier:
        raise InputError(
            f'{file}: requires-python = "{text}" is not understood. Write it as ">=3.11".'
        ) from None


def _check_python(version: str, place: str) -> str:
    if not (found := _VERSION.fullmatch(version)):
        raise InputError(f'{place}: "{version}" is not a version of Python 3. Write it as 3.12.')
    if int(found[1]) < _OLDEST_MINOR:
        hint = ' For 3.10, write "3.10" as text.' if version == "3.1" else ""
        raise InputError(
            f"{place}: Python {version} is too old. Choose 3.{_OLDEST_MINOR} or later.{hint}"
        )
    return version


def name_of(requirements: Requirements) -> str:
    return Path(requirements.path).name if requirements.path else f"Python {requirements.python}"


def folder_of(requirements: Requirements) -> Path:
    return Path(requirements.path).parent if requirements.path else Path("/")
