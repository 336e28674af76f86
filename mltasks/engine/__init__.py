"""Runs a plan's trials on Ray and keeps their results.

Every backend enters through `__main__`. `supervisor` keeps one `scheduler` alive. That asks
`policy` what to run where, runs it through the `pool` of `worker` slots, and writes to the
`journal`, which `feed` mirrors into the run folder.
"""

from pathlib import Path

import rayrig_common

# The code that is sent with a job, so that changing rayrig never rebuilds a node's environment.
ENGINE_PACKAGES = [Path(__file__).parents[1], Path(rayrig_common.__file__).parent]


def engine_files() -> dict[str, bytes]:
    """The content of each, by its path from a folder on `sys.path`."""
    return {
        str(file.relative_to(package.parent)): file.read_bytes()
        for package in ENGINE_PACKAGES
        for file in sorted(package.rglob("*.py"))
    }
