"""A script and all that it needs, sent to a node in one trip over standard input.

The node needs only bash and tar. No value passes through a command line, so no value is
interpreted by a shell or shown in a process list.
"""

import io
import re
import shlex
import tarfile
from collections.abc import Mapping
from typing import Any

OPEN_AND_RUN = (
    'folder=$(mktemp -d) && trap \'rm -rf "$folder"\' EXIT && cd "$folder" && tar -xzm && bash run'
)
OPEN_AND_START = (
    'folder=$(mktemp -d) && cd "$folder" && tar -xzm && '
    "setsid --fork bash -c 'bash run; rm -rf \"$PWD\"' </dev/null >/dev/null 2>&1"
)
_START_OF_OUTPUT = "--rayrig--"  # A shell's start-up files may print before it.


def pack(script: str, variables: Mapping[str, object], files: Mapping[str, bytes]) -> bytes:
    settings = [f"{name}={_shell_value(value)}" for name, value in variables.items()]
    run = "\n".join(["set -euo pipefail", f"echo; echo {_START_OF_OUTPUT}", *settings, script])
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=1) as archive:
        for name, content in {**files, "run": run.encode()}.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return packed.getvalue()


def read_report(stdout: str) -> dict[str, Any]:
    """What a script printed: its lines of NAME=VALUE."""
    lines = stdout.partition(_START_OF_OUTPUT)[2].strip().splitlines()
    pairs = (line.partition("=") for line in lines)
    truth = {"true": True, "false": False}
    return {name: truth.get(value, value) for name, equals, value in pairs if equals}


def error_text(stderr: str, lines: int = 12) -> str:
    """The end of what a failed script said, without the passwords of any addresses in it."""
    return re.sub(r"://[^/\s]+@", "://****@", "\n".join(stderr.strip().splitlines()[-lines:]))


def _shell_value(value: object) -> str:
    if isinstance(value, list):
        return f"({shlex.join(map(str, value))})"
    return str(value).lower() if isinstance(value, bool) else shlex.quote(str(value))
