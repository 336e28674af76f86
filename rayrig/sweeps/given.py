"""What a launch has besides its job, whether it starts that or edits a running one."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from mltasks.engine.job import Job
from mltasks.engine.links import Destination
from rayrig.backends.base import Backend
from rayrig.environments.locking import Locks
from rayrig.sweeps.inputs import MoveIn, private_links
from rayrig.sweeps.notifications import tell_that_they_stay
from rayrig.sweeps.reruns import Reruns

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Given:
    ready: Callable[[], Backend]  # Brings the cluster up, the first time.
    locks: Locks
    reruns: Reruns
    move_in: MoveIn | None  # None where the run folder is resumed with its own files.
    links: Mapping[str, str]  # To the plan's files in S3.
    variables: Mapping[str, str]
    destinations: Sequence[Destination]

    def after(self, last: Job | None, job: Job) -> Job:
        """The job, with what it keeps of the run folder's last one."""
        rules = job.rules
        # A metric that `report` was given holds until another is.
        if last and last.rules.is_reranked and rules.goal in (None, last.rules.goal):
            second = rules.second_goal or last.rules.second_goal
            rules = replace(rules, goal=last.rules.goal, second_goal=second, is_reranked=True)
        # A folder's trials keep getting a variable, until it is given with no value.
        names = {*(last.rules.variables if last else ()), *self.variables}
        needed = tuple(sorted(name for name in names if self.variables.get(name) != ""))
        return replace(job, rules=replace(rules, variables=needed))

    def secrets(self, job: Job) -> Mapping[str, str]:
        """As links. Raises InputError if the job lacks one, or would store one."""
        return private_links(job, self.variables, is_new=self.move_in is not None)

    def tell_what_stays(self, running: Job) -> None:
        if self.variables:
            _log.info("It keeps the values of --env that it had. `rayrig stop` ends it.")
        tell_that_they_stay(running, self.destinations)
