"""`lookup('agent_program')` gives the path of the node agent, packed as one executable file.

One file costs one task, where `copy` would start Python twice for each module of the agent.
"""

import os
import zipfile
from pathlib import Path
from typing import Any

from ansible.plugins.lookup import LookupBase

from playbooks.controller.ansible_internals import local_temp_folder

AGENT = Path(__file__).parents[1] / "agent"
# Unbuffered, so that a log ends with its error.
LAUNCHER = b'#!/bin/sh\nexec "${0%/*}/in-env" python -Eu "$0" "$@"\n'


class LookupModule(LookupBase):  # type: ignore[misc]
    def run(self, terms: list[str], variables: Any = None) -> list[str]:
        sources = {f"rayrig_node/{path.name}": path.read_bytes() for path in AGENT.glob("*.py")}
        sources["__main__.py"] = b"import rayrig_node.__main__\n"
        program = local_temp_folder() / f"rayrig-node-{os.getpid()}"
        program.write_bytes(LAUNCHER)
        with zipfile.ZipFile(program, "a") as archive:
            for name, source in sorted(sources.items()):
                archive.writestr(zipfile.ZipInfo(name), source)  # Its date is always the same.
        return [str(program)]
