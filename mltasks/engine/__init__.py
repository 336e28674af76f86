"""Runs a plan's trials on Ray and keeps their results.

Every backend enters through `__main__`. `supervisor` keeps one `scheduler` alive. That asks
`policy` what to run where, runs it through the `pool` of `worker` slots, and writes to the
`journal`, which `feed` mirrors into the run folder.
"""

from pathlib import Path

# The code that travels with a job, so that changing rayrig never rebuilds a node's environment.
ENGINE_PACKAGES = [Path(__file__).parents[2] / name for name in ("mltasks", "rayrig_common")]
