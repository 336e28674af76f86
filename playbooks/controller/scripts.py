"""A script and all that it needs, sent to a node in one trip over standard input.

The node needs only bash and gzip: a minimal Rocky Linux has no tar.
No value is in a command line, so none is interpreted by a shell or shown in a process list.
"""

import gzip
import re
import shlex
from collections.abc import Mapping
from typing import Any

# A pack's first line cuts the files from its end, one after another.
_OPEN = 'cd "$folder" && gzip -d >.pack && head -n 1 .pack | sh -e'
OPEN_AND_RUN = f"folder=$(mktemp -d) && trap 'rm -rf \"$folder\"' EXIT && {_OPEN} && bash run"
OPEN_AND_START = (
    f"folder=$(mktemp -d) && {_OPEN} && "
    "setsid --fork bash -c 'bash run; rm -rf \"$PWD\"' </dev/null >/dev/null 2>&1"
)
_START_OF_OUTPUT = "--rayrig--"  # A shell's start-up files may print before it.


def pack(script: str, variables: Mapping[str, object], files: Mapping[str, bytes]) -> bytes:
    settings = [f"{name}={_shell_value(value)}" for name, value in variables.items()]
    run = "\n".join(["set -euo pipefail", f"echo; echo {_START_OF_OUTPUT}", *settings, script])
    contents = {**files, "run": run.encode()}
    cuts = (
        f"tail -c {len(content)} .pack >{shlex.quote(name)}; truncate -s -{len(content)} .pack"
        for name, content in reversed(contents.items())
    )
    first_line = f"{'; '.join(cuts)}\n".encode()
    return gzip.compress(b"".join([first_line, *contents.values()]), compresslevel=1)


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
