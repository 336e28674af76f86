"""A sweep on the launcher's side: a `request` becomes a job, which `launch` starts on a backend.

`follow` keeps the run folder up to date, `tally` counts its `progress`, and `outputs` writes the
results. Flows and studies are launched and followed by the same code.
"""
