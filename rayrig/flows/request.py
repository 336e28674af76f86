"""From what the user asked for to a flow's job. Nothing is touched until all of it is sound."""

from collections.abc import Callable, Mapping
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from mltasks.engine.folder import SweepFolder
from mltasks.flows import plan_flow
from mltasks.plan import Value
from rayrig.flows.outputs import refuse_to_overwrite
from rayrig.sweeps.following import OnProgress, Outcome
from rayrig.sweeps.launching import launch
from rayrig.sweeps.place import open_place
from rayrig.sweeps.request import Request, job_for, rules_of

if TYPE_CHECKING:
    from provision.cluster import Cluster


def carry_out(
    request: Request,
    settings: Mapping[str, Value | Path],
    bring_up: Callable[[Path], "Cluster"],
    on_progress: OnProgress,
) -> Outcome:
    """The request's `grid` is the flow's file."""
    rules = rules_of(request)
    plan = plan_flow(request.grid, settings)
    job = job_for(request, plan, rules)
    folder = SweepFolder(Path(job.home))
    refuse_to_overwrite(folder)
    ready_place = cache(partial(open_place, request.inventory, folder, bring_up))
    return launch(job, ready_place, on_progress, retry_failed=False, detach=request.detach)
