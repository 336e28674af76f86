"""A Slurm cluster as the place of a sweep, which runs in as many jobs as it needs."""

import logging
import shlex
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import PurePosixPath

from mltasks.engine import feed
from mltasks.engine.entries import Pulse
from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job
from mltasks.engine.journal import Journal
from monitoring.clock import Span, clock_offset
from monitoring.ray.fetch import SAMPLER
from provision.converge.outcome import NodeStep
from provision.errors import NodeError
from provision.slurm import software
from provision.slurm.cluster import SlurmCluster
from provision.slurm.login_node import LoginNode, Queued
from provision.slurm.scripts import job_files
from provision.ssh.failures import last_lines
from rayrig.sweeps.afar import OnRows, Revivals, Warnings, end, follow_patiently, on_clock
from rayrig.sweeps.environment import python_with_tensorflow
from rayrig.sweeps.full_disk import DiskWarning
from rayrig.sweeps.outpost import Outpost
from rayrig.sweeps.place import JobGoneError
from rayrig.tracing.slurm import SharedDiskTraces
from rayrig_common.scratch import scratch_folder

_log = logging.getLogger(__name__)

_LEAVE_SECONDS = 30
# After these, the sweep is not at fault. A job that completes has failed to submit the next.
_INTERRUPTED = ("TIMEOUT", "NODE_FAIL", "PREEMPTED", "BOOT_FAIL", "COMPLETED")

_UNPACK = """set -e
mkdir -p "${1%/*}"; mkdir -m 700 "$1.part"; tar -xmf - -C "$1.part"; mv "$1.part" "$1"
exec "$1/submit\""""
_CONTROL = """#!/bin/sh
cd "$(dirname "$0")" || exit
case $1 in
submit | cancel) exec "./$1" ;;
is-cancelled) [ ! -e cancelled ] || echo yes ;;
log) cat .rayrig/scheduler.log $(ls -tr slurm-*.log) 2>/dev/null || true ;;
*) PYTHONPATH=$PWD/code exec {python} -P -m mltasks.engine.slurm_job "$1" . "$2" $3 ;;
esac
"""


class Batch:
    def __init__(self, folder: SweepFolder, cluster: SlurmCluster) -> None:
        self._folder, self._cluster, self._login = folder, cluster, LoginNode(cluster)
        self._warnings, self._last_told = Warnings(), ""
        self._disk = DiskWarning(self._login.name)

    def prepare(self) -> None:
        self._login.check()
        if self._cluster.login:
            with scratch_folder() as scratch:
                software.install(self._login, self._tell_of_building, scratch)

    def adapt(self, job: Job) -> Job:
        if self._cluster.login:
            return on_clock(job, ahead=clock_offset(self._login.shell))
        builtin = job.plan.trainer.kind == "builtin"
        return replace(job, python=python_with_tensorflow()) if builtin else job

    def start(self, job: Job, journal: Journal) -> None:
        work = [self._atop or "", "-m", "mltasks.engine.slurm_job", "work", "."]
        scripts = job_files(self._cluster, _name(job), self._python, work) | {
            "control": _CONTROL.format(python=shlex.join(self._python)),
            "sampler.py": SAMPLER.read_text(),
            "rows.jsonl": "",
        }
        unpack = ["sh", "-c", _UNPACK, "sh", str(self._home(job))]
        self._outpost(job).send(job, journal, scripts, unpack)
        with suppress(NodeError):
            self._look(job)

    def follow(self, job: Job, journal: Journal, on_news: Callable[[], None]) -> None:
        follow_patiently(journal, partial(self._turn, job, journal, Revivals()), on_news)
        deadline = time.monotonic() + _LEAVE_SECONDS
        with suppress(NodeError):  # Let the job tidy its nodes, and complete rather than be ended.
            while _is_on(self._latest(job)) and time.monotonic() < deadline:
                time.sleep(1)

    def fetch(self, job: Job, journal: Journal) -> None:
        self._outpost(job).mirror("fetch", journal, lambda: None)
        if journal.pulse().ending is None:
            self._look(job)

    def is_running(self, job: Job) -> bool:
        return _is_on(self._latest(job))

    def stop(self, job: Job) -> None:
        self._outpost(job).control("cancel")

    def collect_traces(self, job: Job, until: float | None) -> None:
        try:
            self._warnings.give(self._traces.collect(self._home(job), Span(job.requested, until)))
        except NodeError as error:
            self._warnings.give([f"The traces are incomplete. {error}"])

    def release(self, job: Job) -> None:
        with suppress(NodeError, JobGoneError):
            self.stop(job)
            self._folder.scheduler_log.write_text(self._outpost(job).control("log"))
            self._login.shell.run(["rm", "-rf", str(self._home(job))])

    def _turn(self, job: Job, journal: Journal, revivals: Revivals, on_rows: OnRows) -> None:
        """The queue is read first, so that a job found over has no rows left to come."""
        outpost, queued = self._outpost(job), self._look(job)
        wish = self._wished_end(job)
        if wish and queued and queued.state == "PENDING":
            self.stop(job)
        elif _is_on(queued):
            outpost.mirror("follow", journal, on_rows)
            return
        outpost.mirror("fetch", journal, on_rows, feed.CHECKPOINTS)
        if journal.pulse().ending:
            return
        if wish or queued is None or queued.state == "CANCELLED":
            end(journal, wish or Pulse(ending="stopped"), "the sweep was stopped")
        elif queued.state in _INTERRUPTED:
            revivals.note(journal, log=f"in {self._home(job)} on {self._login.name}")
            outpost.control("submit")
        else:
            problem = f"{queued} Its log ends:\n{last_lines(outpost.control('log'))}"
            end(journal, Pulse(ending="broken", problem=problem), "its job failed")

    def _wished_end(self, job: Job) -> Pulse | None:
        if self._outpost(job).control("is-cancelled"):
            return Pulse(ending="stopped")
        is_late = job.rules.stop_at is not None and time.time() > job.rules.stop_at
        return Pulse(ending="deadline") if is_late else None

    def _look(self, job: Job) -> Queued | None:
        if queued := self._latest(job):
            self._tell(str(queued))
        return queued

    def _latest(self, job: Job) -> Queued | None:
        return next((q for q in reversed(self._login.queue()) if q.name == _name(job)), None)

    def _tell_of_building(self, step: NodeStep) -> None:
        if step.title.startswith("Build"):
            self._tell(f"Installing rayrig's software on {step.node}. This happens once.")

    def _tell(self, message: str) -> None:
        if message != self._last_told:
            self._last_told = message
            _log.info("%s", message)

    @cached_property
    def _python(self) -> list[str]:
        return software.python_on(self._login)

    @cached_property
    def _atop(self) -> str | None:
        if not self._cluster.atop:
            return None
        return self._login.program("atop", f"{software.prefix_on(self._login)}/bin/atop")

    @cached_property
    def _traces(self) -> SharedDiskTraces:
        return SharedDiskTraces(self._folder.root, self._login.shell, self._atop, self._python)

    def _home(self, job: Job) -> PurePosixPath:
        return self._login.folder / "sweeps" / job.id

    def _outpost(self, job: Job) -> Outpost:
        login = self._login
        return Outpost(login.name, login.shell, self._home(job), self._folder, self._disk)


def _name(job: Job) -> str:
    return f"rayrig-{job.id}"


def _is_on(queued: Queued | None) -> bool:
    return queued is not None and not queued.is_over
