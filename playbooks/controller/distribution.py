"""Which node builds the software and who copies it from whom. Each step quadruples its holders."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

RECEIVERS = 3  # Of one node, in one step.
BUILD_ATTEMPTS = 2  # After that, the fault is not the node's.


def digest_of_files(names: Sequence[str], folder: str) -> str:
    """For a build's name, which must change with its recipe and locks."""
    return hashlib.sha256(b"".join(Path(folder, name).read_bytes() for name in names)).hexdigest()


def plan_distribution(
    wanted: Mapping[str, str],
    held: Mapping[str, Sequence[str]],
    before: Mapping[str, Any],
    failed: Collection[str] = (),
) -> dict[str, Any]:
    """The next step, given the nodes that are still in play.

    `wanted` and `held` name each node's builds at the start, and `before` is the last step's
    plan. Planning one step at a time lets a node drop out at any point. `failed` are that
    step's builders that failed and stay in play, since a node can do without this software.
    """
    served = [node for node in before.get("served", []) if node not in failed]
    attempts, without = list(before.get("attempts", [])), before.get("without", [])
    builders: list[str] = []
    given_up: list[str] = []
    copies: dict[str, dict[str, object]] = {}
    for build in filter(None, dict.fromkeys(wanted.values())):
        # A node that wants another build is about to delete this one, so it is no source.
        alike = [node for node in held if wanted.get(node, build) == build]
        holders = [node for node in alike if build in held[node] or node in served]
        settled = {*holders, *without}
        lacking = [node for node in wanted if wanted[node] == build and node not in settled]
        if not holders and attempts.count(build) >= BUILD_ATTEMPTS:
            given_up += lacking
        elif not holders:
            builders.append(min(lacking, key=lambda node: node in failed))
            attempts.append(build)
        for place, source in enumerate(holders):
            receivers = lacking[place :: len(holders)][:RECEIVERS]
            copies |= {node: {"source": source, "receivers": receivers} for node in receivers}
    return {
        "builders": builders,
        "copies": copies,
        "given_up": given_up,
        "served": [*served, *builders, *copies],
        "attempts": attempts,
        "without": [*without, *given_up],
        "busy": bool(builders or copies or given_up),
    }
