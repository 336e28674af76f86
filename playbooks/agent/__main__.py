"""`rayrig-node COMMAND [ARGUMENT...]`. An argument `-` reads JSON keywords from standard input."""

import importlib
import json
import os
import sys
from pathlib import Path

from .prefix import AgentError, Prefix

# Each command is the function of that name in a module.
MODULES = {
    "look": "health",
    "check_services": "health",
    "record": "health",
    "sweeps": "health",
    "wait": "readiness",
    "probe": "ray_client",
    "run": "services",
    "restart": "services",
    "supervise_ray": "ray_service",
}


def main(command: str, *arguments: str) -> None:
    function = getattr(importlib.import_module(f".{MODULES[command]}", __package__), command)
    prefix = Prefix(Path(os.environ["RAYRIG_PREFIX"]))
    keywords = json.load(sys.stdin) if "-" in arguments else {}
    try:
        result = function(prefix, *(word for word in arguments if word != "-"), **keywords)
    except (AgentError, OSError) as error:
        sys.exit(str(error))
    print(json.dumps({} if result is None else result))  # noqa: T201


main(*sys.argv[1:])
