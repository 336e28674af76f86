"""Runs on the machine that holds a backend's sweeps, to list environments or to build one.

It needs the standard library alone. Its working folder holds request.json and the lock's files.
A build is `<folder>/<name>`, and counts once it has `bin/trial-python`, which is written last.
"""

import fcntl
import json
import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

ANSWER = "rayrig-answer "  # Starts the one line that the launcher reads.

_LAUNCHER = "bin/trial-python"
_UNUSED_SECONDS = 30 * 24 * 3600
# Another node may keep the build elsewhere, so programs find Python from their own place.
_MOVABLE_START = b"""#!/bin/sh
'''exec' "$(dirname "$0")/python" "$0" "$@" #'''
"""
_ACTIVATE = """#!/usr/bin/env bash
# This environment's Python, with the environment activated.
for name in ${{RAYRIG_GIVEN-}}; do [[ $name == PATH ]] || given+=("$name=${{!name}}"); done
export CONDA_PREFIX=${{0%/bin/*}}
export PATH=$CONDA_PREFIX/bin:$PATH PYTHONNOUSERSITE=1
export SSL_CERT_FILE=${{SSL_CERT_FILE:-$CONDA_PREFIX/ssl/cacert.pem}}
export UV_PROJECT_ENVIRONMENT=$CONDA_PREFIX UV_NO_SYNC=1  # For a command that starts with `uv run`.
unset PYTHONHOME PYTHONPATH VIRTUAL_ENV
activate() {{ . "$script"; }}
for script in "$CONDA_PREFIX"/etc/conda/activate.d/*.sh; do
    [[ ! -e $script ]] || activate >/dev/null
done
{exports}
export RAYRIG_GIVEN= "${{given[@]}}"  # What --env and the trial's allocation set has the last word.
exec "$CONDA_PREFIX/bin/python" "$@"
"""
_SCRIPT = """import sys
from importlib.metadata import EntryPoint
sys.exit(EntryPoint("", {function!r}, "").load()())
"""


class BuildError(Exception):
    """Holds the end of a sentence that starts with the machine's name."""


def platform_name(system: str, machine: str) -> str:
    """As conda names it."""
    family = "osx" if system == "Darwin" else system.lower()
    return f"{family}-{'64' if machine == 'x86_64' else machine}"


def look(folder: Path) -> dict[str, object]:
    built = [launcher.parents[1].name for launcher in folder.glob(f"*/{_LAUNCHER}")]
    return {"platform": platform_name(platform.system(), platform.machine()), "built": built}


def build(folder: Path, request: dict[str, Any]) -> None:
    root = folder / request["name"]
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "build.lock").open("a") as lock:
        cache = folder / "downloads"
        settings = request["downloads"] | {"UV_CACHE_DIR": str(cache / "uv")}
        try:
            fcntl.flock(lock, fcntl.LOCK_EX)
        except OSError:  # Some shared disks have no locks, and uv's cache cannot do without them.
            settings |= {"UV_CACHE_DIR": str(Path.cwd() / "uv"), "MAMBA_USE_LOCKFILES": "false"}
        if (root / _LAUNCHER).exists():
            return
        _remove_unused(folder)
        shutil.rmtree(root, ignore_errors=True)
        try:
            _install(root, cache, settings)
            for package in request["local"]:
                _add_metadata(root, package)
            _make_movable(root)
            _write_launcher(root, request["variables"])
        except BaseException:
            shutil.rmtree(root, ignore_errors=True)
            raise


def _install(root: Path, cache: Path, settings: dict[str, str]) -> None:
    patient = {"UV_HTTP_TIMEOUT": "300", "UV_HTTP_RETRIES": "5"}
    variables: dict[str, str] = {**patient, **os.environ, **settings}
    variables |= {"NO_COLOR": "1", "UV_NO_WRAP": "1"}
    variables["PATH"] = os.pathsep.join([str(root / "bin"), *os.get_exec_path()])
    variables.pop("PYTHONPATH", None)
    if (authorities := Path("authorities.pem").absolute()).stat().st_size:
        for name in ("SSL_CERT_FILE", "CURL_CA_BUNDLE", "MAMBA_SSL_VERIFY"):
            variables[name] = str(authorities)
    cache.mkdir(exist_ok=True)
    micromamba = str(shutil.copy("micromamba", cache))  # The temporary folder may forbid programs.
    options = ["--yes", "--quiet", "--no-rc", "--no-pyc", "--root-prefix", str(cache / "conda")]
    create = [micromamba, "create", *options, "--prefix", str(root), "--file", "conda.txt"]
    _run(create, variables | {"HOME": str(cache)})  # It would list the build in ~/.conda.
    if "[[packages]]" in Path("pylock.toml").read_text("utf-8"):
        options = ["--quiet", "--no-config", "--python", str(root / "bin/python")]
        _run([str(root / "bin/uv"), "pip", "install", *options, "-r", "pylock.toml"], variables)


def _run(command: list[str], variables: dict[str, str]) -> None:
    result = subprocess.run(
        command, env=variables, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False
    )
    if result.returncode:
        lines = result.stdout.decode(errors="replace").strip().splitlines()
        said = "\n".join(lines if len(lines) < 25 else [*lines[:4], "...", *lines[-20:]])
        said = re.sub(r"://[^/\s]+@", "://****@", said)
        raise BuildError(f"{Path(command[0]).name} says:\n{said}")


def _add_metadata(root: Path, package: dict[str, Any]) -> None:
    """So that the project finds its own version, and its commands exist."""
    name, version = package["name"], package["version"]
    site = next(root.glob("lib/python3.*/site-packages"))
    (info := site / f"{re.sub(r'[-_.]+', '_', name)}-{version}.dist-info").mkdir(exist_ok=True)
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
    for command, function in package["scripts"].items():
        program = root / "bin" / Path(command).name
        _write_program(program, _MOVABLE_START + _SCRIPT.format(function=function).encode())


def _make_movable(root: Path) -> None:
    start = re.compile(rb"#!(/bin/sh\n'''exec' ['\"]?)?%b/bin/python.*\n(' '''\n)?" % _quoted(root))
    for program in (root / "bin").iterdir():
        if program.is_file() and not program.is_symlink():
            with program.open("rb") as file:
                found = start.match(file.read(4096))
            if found:
                _write_program(program, _MOVABLE_START + program.read_bytes()[found.end() :])


def _quoted(path: Path) -> bytes:
    return re.escape(os.fsencode(path))


def _write_launcher(root: Path, variables: dict[str, str]) -> None:
    exports = "\n".join(shlex.join(["export", f"{k}={v}"]) for k, v in variables.items())
    _write_program(draft := root / "launcher", _ACTIVATE.format(exports=exports).encode())
    os.sync()  # Or a power cut could leave a build that counts, and has empty files.
    draft.replace(root / _LAUNCHER)


def _write_program(path: Path, content: bytes) -> None:
    path.unlink(missing_ok=True)  # It may be a hard link into the downloads.
    path.write_bytes(content)
    path.chmod(0o755)


def _remove_unused(folder: Path) -> None:
    """Each use of a build touches its launcher."""
    for launcher in list(folder.glob(f"*/{_LAUNCHER}")):
        if launcher.stat().st_mtime < time.time() - _UNUSED_SECONDS:
            launcher.unlink()
            for unused in (launcher.parents[1], folder / "downloads"):
                shutil.rmtree(unused, ignore_errors=True)


def main() -> None:
    request = json.loads(Path("request.json").read_bytes())
    folder = Path(request["folder"])
    try:
        if request["action"] == "build":
            build(folder, request)
        answer = look(folder)
    except (BuildError, OSError) as error:
        answer = {"error": str(error)}
    sys.stdout.write(f"\n{ANSWER}{json.dumps(answer)}\n")


if __name__ == "__main__":
    main()
