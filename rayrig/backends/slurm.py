"""Slurm as a backend, reached through a login node. A sweep takes as many jobs as it needs."""

import logging
import time
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path, PurePosixPath

from mltasks.engine import notify
from mltasks.engine.entries import JobState
from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job
from mltasks.engine.journal import Journal
from mltasks.engine.requests import job_as_asked
from monitoring.clock import Span, clock_offset
from monitoring.psutil import sampler as psutil_sampler
from monitoring.ray.fetch import SAMPLER
from provision.converge.outcome import NodeStep
from provision.errors import NodeError
from provision.slurm import software
from provision.slurm.cluster import SlurmCluster
from provision.slurm.login_node import LoginNode, SlurmJob
from provision.slurm.scripts import job_files
from provision.ssh.failures import last_lines
from rayrig.backends.base import JobGoneError, OnRows, on_clock
from rayrig.backends.environment import with_local_python
from rayrig.backends.remote_folder import control_script
from rayrig.backends.shell import ShellBackend
from rayrig.cluster_needs import ClusterNeeds
from rayrig.tracing.slurm import SharedDiskTraces
from rayrig_common.errors import InputError
from rayrig_common.file_cache import CACHE_IN_PREFIX
from rayrig_common.scratch import scratch_folder

_log = logging.getLogger(__name__)

_LEAVE_SECONDS = 30
_FOR_SLURM_TOO = ("PATH", "HOME", "LD_LIBRARY_PATH", "SLURM_CONF")
# After these, the sweep is not at fault. A job that completes has failed to submit the next.
_INTERRUPTED = ("TIMEOUT", "NODE_FAIL", "PREEMPTED", "BOOT_FAIL", "COMPLETED")

_SUBMIT = 'mv "$1.part" "$1"; exec "$1/submit"'
_LOG = "cat .rayrig/scheduler.log $(ls -tr slurm-*.log) 2>/dev/null || true"


class SlurmBackend(ShellBackend):
    def __init__(self, cluster: SlurmCluster) -> None:
        self._cluster, self._login = cluster, LoginNode(cluster)
        super().__init__(self._login.name, self._login.shell)
        self._traces: dict[str, SharedDiskTraces] = {}  # By job.
        self._last_told = ""

    @property
    def prefix(self) -> PurePosixPath:
        return self._login.folder

    @property
    def python(self) -> list[str]:
        return software.python_on(self._login)

    def prepare(self, needs: ClusterNeeds) -> None:
        if (asked := self._cluster.nodes) is not None and asked < (nodes := needs.nodes):
            raise InputError(
                f"--workers asks for {nodes} nodes, but a job of {self._cluster.path} has only "
                f"{asked}. Give it `nodes: {nodes}`."
            )
        self._login.check()
        if self._cluster.login:
            with scratch_folder() as scratch:
                software.install(
                    self._login, self._tell_of_building, scratch, libraries=needs.libraries
                )

    def adapt(self, job: Job) -> Job:
        job = replace(job, cache=f"{self.prefix}/{CACHE_IN_PREFIX}")
        if self._cluster.login:
            return on_clock(job, ahead=clock_offset(self._shell))
        return with_local_python(job)

    def start(self, job: Job, journal: Journal) -> None:
        work = [self._atop or "", "-m", "mltasks.engine", "run_until", "."]
        secrets = [name for name in job.rules.variables if name not in _FOR_SLURM_TOO]
        secrets.append(notify.VARIABLE)
        scripts = job_files(self._cluster, _name(job.id), self.python, work, secrets) | {
            "control": control_script(str(self._home(job.id)), self.python),
            "sampler.py": SAMPLER.read_text(),
            "psutil_sampler.py": Path(psutil_sampler.__file__).read_text(),
            str(SweepFolder(Path()).shared_mark): "",
        }
        self._send(job, journal, scripts, _SUBMIT)
        with suppress(NodeError):
            self._look(job)

    def restart(self, job: Job, folder: SweepFolder) -> None:
        self._run_in(job.id, "exec ./submit")

    def is_running(self, job: Job, folder: SweepFolder) -> bool:
        return self._is_active(_as_asked(job, folder), self._look(job))

    def fetch(self, job: Job, journal: Journal, on_rows: OnRows = lambda: None) -> None:
        super().fetch(_as_asked(job, journal.folder), journal, on_rows)

    def ending(self, job: Job) -> JobState | None:
        if self._is_active(job, queued := self._look(job)):
            return None
        if (wished := self._wished_ending(job)) or queued is None or queued.state == "CANCELLED":
            return wished or JobState(ending="stopped")
        if queued.state in _INTERRUPTED:
            return None
        log = last_lines(self._run_in(job.id, _LOG))
        return JobState(ending="broken", problem=f"{queued} Its log ends:\n{log}")

    def stop_by_id(self, job_id: str, folder: SweepFolder) -> None:
        self._run_in(job_id, "exec ./cancel")

    def enqueue(self, job_id: str, folder: SweepFolder, *, first: bool = False) -> list[str]:
        """The queue is Slurm's, in which a job can at most go before its own user's others."""
        for queued in self._login.queue() if first else ():
            if (queued.name, queued.state) == (_name(job_id), "PENDING"):
                self._login.put_first(queued)
                _log.info("Slurm job %d goes before your others, not other users'.", queued.id)
        return []

    def _unended(self) -> dict[str, SweepFolder]:
        """Oldest first, as `status` lists their jobs."""
        jobs = (queued for queued in self._login.queue() if not queued.is_over)
        ids, unended = [job.name.removeprefix(_name("")) for job in jobs], super()._unended()
        return {job_id: unended[job_id] for job_id in ids if job_id in unended}

    def log_location(self, job: Job, folder: SweepFolder) -> str:
        return f"in {self._home(job.id)} on {self.name}"

    def collect_traces(self, job: Job, folder: SweepFolder, until: float | None) -> None:
        try:
            new = SharedDiskTraces(folder.root, self._shell, self._atop, self.python)
            traces = self._traces.setdefault(job.id, new)
            self._warnings.give(traces.collect(self._home(job.id), Span(job.requested, until)))
        except NodeError as error:
            self._warnings.give([f"The traces are incomplete. {error}"])

    def release(self, job: Job, folder: SweepFolder) -> None:
        with suppress(NodeError, JobGoneError):
            self.stop(job, folder)
            folder.scheduler_log.write_text(self._run_in(job.id, _LOG))
            self._remove(job)

    def follow(self, job: Job, journal: Journal, on_news: OnRows) -> None:
        super().follow(job, journal, on_news)
        deadline = time.monotonic() + _LEAVE_SECONDS
        with suppress(NodeError):  # Let the job tidy its nodes, and complete rather than be ended.
            while self._is_active(job, self._latest(job)) and time.monotonic() < deadline:
                time.sleep(1)
            if job.notify:  # The last notification is recorded after the end.
                self.receive(job.id, journal, on_news, "fetch")

    def _is_active(self, job: Job, queued: SlurmJob | None) -> bool:
        """A job that still waits when the sweep should end is not waited for; `release` ends it."""
        if queued is None or queued.is_over:
            return False
        return not (queued.state == "PENDING" and self._wished_ending(job))

    def _wished_ending(self, job: Job) -> JobState | None:
        if self._run_in(job.id, "[ ! -e cancelled ] || echo yes"):
            return JobState(ending="stopped")
        is_late = job.rules.stop_at is not None and time.time() > job.rules.stop_at
        return JobState(ending="deadline") if is_late else None

    def _look(self, job: Job) -> SlurmJob | None:
        if queued := self._latest(job):
            self._tell(str(queued))
        return queued

    def _latest(self, job: Job) -> SlurmJob | None:
        return next((q for q in reversed(self._login.queue()) if q.name == _name(job.id)), None)

    def _tell_of_building(self, step: NodeStep) -> None:
        if step.title.startswith("Build"):
            self._tell(f"Installing rayrig's software on {step.node}. This happens once.")

    def _tell(self, message: str) -> None:
        if message != self._last_told:
            self._last_told = message
            _log.info("%s", message)

    @cached_property
    def _atop(self) -> str | None:
        if not self._cluster.atop:
            return None
        return self._login.program("atop", f"{software.prefix_on(self._login)}/bin/atop")


def _as_asked(job: Job, folder: SweepFolder) -> Job:
    """Its deadline may have been moved, even while no scheduler was there to note that."""
    if not job.takes_requests:
        return job
    with Journal(folder) as journal:
        return job_as_asked(journal)


def _name(job_id: str) -> str:
    return f"rayrig-{job_id}"
