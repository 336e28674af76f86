"""The versions that rayrig's own nodes get."""

import re
from functools import cache
from pathlib import Path

import playbooks

_ROLE = Path(playbooks.__file__).parent / "roles/environment"
NODE_LOCK = _ROLE / "files/requirements.lock"
CUDA_LOCK = _ROLE / "files/cuda.lock"


@cache
def locked_versions() -> dict[str, str]:
    """By package, `python` among them."""
    pins = re.findall(r"^([a-z][\w.-]*)==([\w.]+)", NODE_LOCK.read_text(), re.MULTILINE)
    python = re.findall(r"'(python)==([\d.]+)'", (_ROLE / "vars/main.yml").read_text())
    return dict(reversed(pins + python))  # Of a package's pins, the first is for the oldest Python.
