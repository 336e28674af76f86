"""From declared requirements to a lock: conda gives Python and its packages, and uv the others."""

import os
import re
import subprocess
import sys
import tomllib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

from rattler import exceptions as conda_errors
from uv import find_uv_bin

from mltasks.plan import Requirements
from mltasks.planning.requirements import included_in, kind_of, lines_of, read_toml
from playbooks.controller import conda, downloads
from playbooks.controller.scripts import error_text
from rayrig.environments.conda_file import CondaFile, read_conda_file
from rayrig.environments.lock import LocalPackage, Lock, stamp_of
from rayrig_common.errors import InputError, RayrigError
from rayrig_common.scratch import scratch_folder

_TOOLS = ("pip", "uv>=0.9")
_UV_PLATFORMS = {
    "linux-64": "x86_64-manylinux_2_31",
    "linux-aarch64": "aarch64-manylinux_2_31",
    "osx-64": "x86_64-apple-darwin",
    "osx-arm64": "aarch64-apple-darwin",
}
_NAMES_ON_PYPI = {"pytorch": "torch", "matplotlib-base": "matplotlib", "dask-core": "dask"}
_PACKAGE_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
_PACKAGE = "\n[[packages]]\n"
_LOCAL_ARCHIVE = re.compile(r'\b(?:url = "(file:[^"]+)"|path = "([^"]+)")')
_CREDENTIALS = re.compile(r"(https?://)[^/\s\"]+@")


def resolve(requirements: Requirements, platform: str, *, gpus: bool) -> Lock:
    """Raises InputError, with the resolver's reason, if no set of packages meets them."""
    if platform not in _UV_PLATFORMS:
        raise InputError(f"--requirements and --python do not work on {platform} machines.")
    file = Path(requirements.path) if requirements.path else None
    declared = read_conda_file(file) if file and kind_of(file) == "conda" else CondaFile()
    records = _solve_conda(requirements, declared, platform, gpus)
    listed = conda.explicit(records).replace(conda.channel_url(), conda.public_channel_url())
    lock = Lock(platform, listed, variables=declared.variables)
    if file is None:
        return lock
    python = next(str(each.version) for each in records if each.name.normalized == "python")
    if tuple(map(int, python.split(".")[:2])) < (3, 9):
        raise InputError(f"{file} asks for Python {python}, which is too old. Choose 3.9 or later.")
    target = ["--python-version", python, "--python-platform", _UV_PLATFORMS[platform]]
    if kind_of(file) == "uv.lock":
        pylock = _uv(file, "export", "--frozen")
    elif kind_of(file) == "conda":
        pylock = _compile_beside_conda(file, declared.pip_lines, records, target)
    else:
        pylock = _uv(file, "pip", "compile", file.name, *target)
    return _with_pylock(lock, pylock, file)


def _solve_conda(
    requirements: Requirements, declared: CondaFile, platform: str, gpus: bool
) -> list[Any]:
    python, specs = requirements.python, declared.specs
    if python:  # It overrules the file's.
        specs = [f"python={python}", *(s for s in specs if not re.match(r"python($|[^\w-])", s))]
    try:
        return conda.solve([*specs, *_TOOLS], platform, declared.channels, cuda=gpus)
    except (conda_errors.SolverError, conda_errors.InvalidMatchSpecError) as error:
        if declared.specs:
            raise _unmet(requirements.path, str(error)) from None
        raise InputError(f"conda-forge has no Python {python}. Choose another --python.") from None
    except conda_errors.GatewayError as error:
        raise RayrigError(f"conda's packages cannot be listed: {error_text(str(error))}") from None


def _compile_beside_conda(
    file: Path, lines: Sequence[str], records: Sequence[Any], target: Sequence[str]
) -> str:
    """What conda installs stays as it is, and uv adds the rest."""
    if not lines:
        return ""
    versions = {
        _NAMES_ON_PYPI.get(name := each.name.normalized, name): each.version
        for each in records
        if any(re.match(r"python($|\s)", needed) for needed in each.depends)
    }
    # As in conda itself, a package that the pip section names takes the place of conda's.
    included = (each for name in included_in("\n".join(lines), file) for each in lines_of(name))
    for line in (*lines, *included):
        versions.pop(re.split(r"[^\w.-]", line)[0].lower().replace("_", "-"), None)
    with scratch_folder() as scratch:
        (pins := scratch / "conda").write_text("".join(f"{n}=={v}\n" for n, v in versions.items()))
        installed = [f"--no-emit-package={name}" for name in versions]
        options = ["--constraints", str(pins), *installed, *target]
        return _uv(file, "pip", "compile", "-", *options, stdin="\n".join(lines))


def _uv(file: Path, *arguments: str, stdin: str = "") -> str:
    with scratch_folder() as scratch:
        settings = {"UV_PYTHON_DOWNLOADS": "never", "NO_COLOR": "1", "UV_NO_WRAP": "1"}
        if "compile" in arguments:
            settings |= downloads.index_variables() | downloads.local_index_variables()
            settings |= {"UV_PYTHON": sys.executable, "UV_INDEX_STRATEGY": "unsafe-best-match"}
        if certificates := downloads.certificates():
            (scratch / "authorities.pem").write_bytes(certificates)
            settings["SSL_CERT_FILE"] = str(scratch / "authorities.pem")
        result = subprocess.run(
            [find_uv_bin(), *arguments, "--quiet", "--no-header", "--format", "pylock.toml"],
            input=stdin,
            cwd=file.parent,
            env=os.environ | settings,
            capture_output=True,
            encoding="utf-8",
            check=False,
        )
    if result.returncode:
        raise _unmet(str(file), result.stderr)
    return _CREDENTIALS.sub(r"\1", result.stdout)


def _unmet(file: str | None, reason: str) -> InputError:
    return InputError(
        f"{file}: its packages cannot be had. Nothing was started. The resolver says:\n"
        + error_text(reason, lines=30)
    )


def _with_pylock(lock: Lock, pylock: str, file: Path) -> Lock:
    """Take out what lies on this machine: folders travel with the project, and wheels are sent."""
    kept, *entries = pylock.split(_PACKAGE)
    local: dict[str, LocalPackage] = {}
    if kind_of(file) in ("pyproject", "uv.lock") and (own := _local_package(file.parent, ".")):
        local[own.folder] = own
    archives: dict[str, str] = {}

    def send(found: re.Match[str]) -> str:
        path = url2pathname(urlsplit(found[1]).path) if found[1] else found[2]
        archives[name := f"archives/{Path(path).name}"] = path
        return f'path = "{name}"'

    for entry in entries:
        package = tomllib.loads(_PACKAGE + entry)["packages"][0]
        if "directory" not in package:
            kept += _PACKAGE + _LOCAL_ARCHIVE.sub(send, entry)
            continue
        folder = os.path.relpath(file.parent / package["directory"]["path"], file.parent)
        plain = LocalPackage(package["name"], "0", folder)
        local[folder] = _local_package(file.parent, folder) or plain
    read = [*archives.values(), *(f"{each}/{name}" for each in local for name in _PACKAGE_FILES)]
    return replace(
        lock,
        pip=kept,
        local=list(local.values()),
        archives=archives,
        stamps={name: stamp_of(file.parent / name) for name in read},
    )


def _local_package(base: Path, folder: str) -> LocalPackage | None:
    file = base / folder / "pyproject.toml"
    document = read_toml(file) if file.is_file() else {}
    project = document.get("project") or document.get("tool", {}).get("poetry", {})
    if "name" not in project:
        return None
    scripts = {name: str(function) for name, function in project.get("scripts", {}).items()}
    return LocalPackage(project["name"], project.get("version", "0"), folder, scripts)
