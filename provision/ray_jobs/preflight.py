"""Whether a running Ray can take rayrig's jobs, and what it lacks."""

import re
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import msgspec

from provision.errors import NodeError
from provision.node_lock import locked_versions
from provision.ray_jobs import remote_commands
from provision.ray_jobs.api import JobsApi
from rayrig_common.errors import InputError

OLDEST_RAY, OLDEST_PYTHON = "2.49", "3.11"

_MARK = "rayrig found "
_NEWER_IMAGE = "Upgrade the cluster; `rayrig kuberay --recipe DIR` writes an image's recipe."
# For any Python 3. Only an autoscaler gives its nodes an instance id.
_PROBE = f"""
import json, os, platform, time
from importlib import metadata
names = lambda package: (package.metadata["Name"] or "").lower().replace("_", "-")
print("\\n{_MARK}" + json.dumps(dict(
    python=platform.python_version(),
    packages=dict((names(each), each.version) for each in metadata.distributions()),
    autoscales="RAY_CLOUD_INSTANCE_ID" in os.environ,
    clock=time.time(),
)))
"""


@dataclass(frozen=True)
class RayFacts:
    """What a job finds on the head. Ray requires its other nodes to have the same Python."""

    python: str
    packages: dict[str, str]
    autoscales: bool
    clock: float
    returned: float = 0  # On this machine's clock.

    @property
    def clock_ahead(self) -> float:
        """A job takes seconds to report, so a smaller difference cannot be told from none."""
        ahead = self.clock - self.returned
        return 0 if -5 < ahead < 0 else ahead

    def version(self, package: str) -> str | None:
        return self.packages.get(package) or self.packages.get(f"{package}-cpu")

    def lacking(self, packages: Iterable[str]) -> list[str]:
        """As requirements, in the versions that rayrig's own nodes have."""
        return [f"{name}=={locked_versions()[name]}" for name in packages if not self.version(name)]

    def differences(self, packages: Iterable[str]) -> Iterator[str]:
        for name in packages:
            theirs, ours = self.version(name), locked_versions()[name]
            if theirs and _release(theirs) != _release(ours):
                yield f"{name} {theirs} (rayrig's own nodes have {ours})"


def examine(api: JobsApi) -> RayFacts:
    """Raises InputError if no job of rayrig's could run there."""
    url = api.address.url
    try:
        ray = api.ray_version()
    except NodeError as error:
        raise InputError(
            f"{error} Give the address of its dashboard, usually port 8265. On Kubernetes, "
            "`kubectl port-forward` leads there."
        ) from None
    if _release(ray) < _release(OLDEST_RAY):
        raise InputError(
            f"The cluster at {url} runs Ray {ray}. rayrig's scheduler runs on the cluster's own "
            f"Ray, and needs {OLDEST_RAY} or later; the Ray on this machine plays no part. "
            + _NEWER_IMAGE
        )
    report = remote_commands.run(api, 'python -c "$1"', _PROBE).rpartition(_MARK)[2]
    found = msgspec.json.decode(report.partition("\n")[0])
    facts = msgspec.convert(found | {"returned": time.time()}, RayFacts)
    if _release(facts.python) < _release(OLDEST_PYTHON):
        raise InputError(
            f"The cluster at {url} runs Python {facts.python}, and rayrig's scheduler needs "
            f"{OLDEST_PYTHON} or later there. {_NEWER_IMAGE}"
        )
    if facts.version("ray") != ray:
        raise InputError(
            f"The cluster at {url} runs Ray {ray}, but the `python` that its jobs get has "
            f"{facts.version('ray') or 'none'}. Start Ray with its own Python first on PATH."
        )
    return facts


def _release(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)[:2]]
