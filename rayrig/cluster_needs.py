"""How much of a cluster must be up before a job can start."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from mltasks.engine.job import Job
from mltasks.engine.policy.autoscaling import is_timed
from mltasks.plan import Needs
from provision.cluster import Cluster


@dataclass(frozen=True)
class ClusterNeeds:
    nodes: int = 1  # How many the list must have.
    libraries: bool = True  # TensorFlow and the rest of the default environment.
    workers: bool = True  # If not, they may join while the job runs.


BringUp = Callable[[Path, ClusterNeeds], Cluster]  # Such as `ensure_up`.


def needs_of(job: Job, *, stays_attached: bool) -> ClusterNeeds:
    plan = job.plan
    libraries = plan.requirements is None or plan.trainer.kind == "builtin"
    fits_any_node = not is_timed(job) and all(trial.needs == Needs() for trial in plan.trials)
    return ClusterNeeds(
        libraries=libraries, workers=libraries or not (fits_any_node and stays_attached)
    )
