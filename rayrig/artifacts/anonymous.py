"""A sweep's record without what tells of the author's machines: names, paths and printed text."""

import re
from collections.abc import Mapping
from dataclasses import replace

from mltasks.record import CANCELLED, Attempt, Record

# The rest of an error is the trial's own text, which may quote a path, a host or a secret.
_KIND_OF_ERROR = re.compile(
    r"^[A-Z]\w*(?=:|\. |$)|^given up|^cannot run|exited with status \d+|was killed by signal \d+"
    r"|^timed out|^out of memory"
)
# Every Python script that dies exits with status 1, so only its last line tells how.
_EXCEPTION = re.compile(r"\b[A-Z]\w*(Error|Exception)(?=:|$)")


def kind_of_error(error: str | None) -> str | None:
    """Such as `ValueError` or `exited with status 1, KeyError`. A kind is its own kind."""
    if error in (None, CANCELLED):
        return error
    found = _KIND_OF_ERROR.search(error or "")
    if found is None:
        return "error"
    cause = found[0].startswith("exited") and _EXCEPTION.search(found.string, found.end())
    return f"{found[0]}, {cause[0]}" if cause else found[0]


def anonymous(record: Record) -> Record:
    """Its plan is left as it is."""
    names = [machine.name for launch in record.launches for machine in launch.machines]
    names += (attempt.node for attempt in record.attempts if attempt.node)
    nodes = {name: f"node{number}" for number, name in enumerate(dict.fromkeys(names))}
    launches = [
        replace(launch, machines=[replace(m, name=nodes[m.name]) for m in launch.machines])
        for launch in record.launches
    ]
    attempts = [_attempt(attempt, nodes) for attempt in record.attempts]
    return replace(record, attempts=attempts, launches=launches)


def _attempt(attempt: Attempt, nodes: Mapping[str, str]) -> Attempt:
    return replace(
        attempt,
        node=nodes.get(attempt.node, ""),
        error=kind_of_error(attempt.error),
        metrics={name: v for name, v in attempt.metrics.items() if not isinstance(v, str)},
        notices=(),
        left=(),
        rungs=(),
    )
