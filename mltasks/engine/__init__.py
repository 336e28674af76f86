"""Runs a plan's trials on Ray and keeps their results.

Every backend enters through `__main__`. `supervisor` keeps one `scheduler` alive. That asks
`policy` what to run where, runs it through the `pool` of `worker` slots, and writes to the
`journal`, which `feed` mirrors into the run folder.
"""

from pathlib import Path

import rayrig_common

# The code that is sent with a job, so that changing rayrig never rebuilds a node's environment.
# On a node they are not side by side: Ray unpacks each in a folder of its own.
ENGINE_PACKAGES = [Path(__file__).parents[1], Path(rayrig_common.__file__).parent]
