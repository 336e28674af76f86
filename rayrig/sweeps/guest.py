"""A Ray that rayrig did not start as the place of a sweep, reached through its Jobs API alone."""

import logging
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial

from mltasks.engine import feed
from mltasks.engine.entries import Pulse
from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job
from mltasks.engine.journal import Journal
from monitoring.clock import Span
from monitoring.ray.fetch import SAMPLER, RaySamples
from provision.errors import NodeError
from provision.ray_jobs import remote_commands
from provision.ray_jobs.address import RayAddress
from provision.ray_jobs.api import JobsApi, Submission
from provision.ray_jobs.preflight import RayFacts, examine
from provision.ssh.failures import last_lines
from rayrig.sweeps.afar import OnRows, Warnings, end, follow_patiently, on_clock
from rayrig.sweeps.full_disk import DiskWarning
from rayrig.sweeps.parcel import pack
from rayrig.sweeps.place import JobGoneError
from rayrig_common.errors import InputError

_log = logging.getLogger(__name__)

_ENGINE = ("msgspec", "numpy", "psutil")
_BUILTIN_TRAINER = ("tensorflow", "keras", "gensim", "pandas")
_INSTALL_SECONDS = 1800

# Each script gets the job's folder on the head, and the job's name.
_ENTER = 'cd "$1"; export PYTHONPATH="$PWD/code${PYTHONPATH:+:$PYTHONPATH}"\n'
_HOST = f"""{_ENTER}python -P sampler.py "$logs/$2.samples" &
trap "kill $! || true" EXIT
python -P -m mltasks.engine.hosted host "$PWD"
"""
_FEED = f'{_ENTER}exec python -P -m mltasks.engine.hosted "$3" "$PWD" "$4" $5'
_STOP = 'touch "$1/.rayrig/stop"'
_REMOVE = 'rm -rf "$1" "$logs/$2.samples" "$logs/$2-feed.stream"'


class Guest:
    def __init__(self, folder: SweepFolder, address: RayAddress) -> None:
        self._folder, self._address, self._api = folder, address, JobsApi(address)
        self._samples, self._warnings = RaySamples(folder.root / "traces"), Warnings()
        self._disk = DiskWarning(f"the head at {address.url}")

    def prepare(self) -> None:
        _log.info("Ray %s answers at %s.", self._findings.version("ray"), self._address.url)

    def adapt(self, job: Job) -> Job:
        findings = self._findings
        if job.plan.trainer.kind == "builtin":
            for difference in findings.differences(_BUILTIN_TRAINER):
                _log.warning("The cluster has %s, so metrics may differ slightly.", difference)
        if packages := self._packages(job):
            _log.info("Ray installs %s on each node, for this sweep.", ", ".join(packages))
            try:
                remote_commands.run(self._api, "true", environment=_with_pip(packages))
            except NodeError as error:
                raise InputError(f"{error}\nPut these packages in the cluster's image.") from None
        elastic = findings.autoscales and job.rules.nodes is None
        return on_clock(replace(job, elastic=elastic), findings.clock_ahead)

    def start(self, job: Job, journal: Journal) -> None:
        home, name = self._home(job), _name(job)
        with tempfile.TemporaryFile(dir=self._folder.private) as parcel:
            pack(self._folder, job, journal, {"sampler.py": SAMPLER.read_text()}, parcel)
            parcel.seek(0)
            remote_commands.unpack(self._api, parcel, home)
        environment = {**_with_pip(self._packages(job)), "env_vars": {"RAYRIG_PREFIX": home}}
        self._api.submit(name, remote_commands.entrypoint(_HOST, home, name), environment)

    def follow(self, job: Job, journal: Journal, on_news: Callable[[], None]) -> None:
        follow_patiently(journal, partial(self._mirror, "follow", job, journal), on_news)

    def fetch(self, job: Job, journal: Journal) -> None:
        self._mirror("fetch", job, journal, lambda: None)

    def is_running(self, job: Job) -> bool:
        return not self._submission(job).has_ended

    def stop(self, job: Job) -> None:
        self._submission(job)
        remote_commands.run(self._api, _STOP, self._home(job))

    def collect_traces(self, job: Job, until: float | None) -> None:
        file = f"{_name(job)}.samples"
        try:
            head = self._submission(job).driver_node_id
            if head and self._api.has_log(head, file):
                read = partial(self._api.log_tail, head, file)
                self._samples.collect(read, Span(job.requested, until))
        except (NodeError, JobGoneError) as error:
            self._warnings.give([f"The traces are incomplete. {error}"])

    def release(self, job: Job) -> None:
        with suppress(NodeError):
            remote_commands.run(self._api, _REMOVE, self._home(job), _name(job))

    @cached_property
    def _findings(self) -> RayFacts:
        return examine(self._api)

    def _packages(self, job: Job) -> list[str]:
        needed = [*_ENGINE, *(["optuna"] if job.rules.search else [])]
        needed += _BUILTIN_TRAINER if job.plan.trainer.kind == "builtin" else ()
        return [*self._findings.lacking(needed), *self._address.pip_packages]

    def _home(self, job: Job) -> str:
        return f"{self._address.folder.rstrip('/')}/{_name(job)}"

    def _submission(self, job: Job) -> Submission:
        if (submission := self._api.find(_name(job))) is None:
            raise JobGoneError(f"The Ray at {self._address.url}", self._folder)
        return submission

    def _mirror(self, action: str, job: Job, journal: Journal, on_rows: OnRows) -> None:
        name, host = _name(job), self._submission(job)
        action = "fetch" if host.has_ended else action  # Then there is no supervisor to wait for.
        arguments = [self._home(job), name, action, str(journal.last_seq())]
        if host.has_ended and host.status != "SUCCEEDED":
            arguments.append(feed.CHECKPOINTS)
        pip = (host.runtime_env or {}).get("pip", [])
        environment = _with_pip(pip["packages"] if isinstance(pip, dict) else pip)
        with remote_commands.streaming(
            self._api, f"{name}-feed", _FEED, arguments, environment
        ) as stream:
            if not feed.receive(stream, self._folder, journal, on_rows, self._disk.update):
                raise NodeError(f"Lost touch with the Ray at {self._address.url}.")
        if host.has_ended and journal.pulse().ending is None:
            end(journal, _ending(name, host), reason="its Ray job ended")


def _name(job: Job) -> str:
    return f"rayrig-{job.id}"


def _with_pip(packages: list[str]) -> dict[str, object]:
    """The same list gives the same environment, which each node then builds only once."""
    if not packages:
        return {}
    return {"pip": packages, "config": {"setup_timeout_seconds": _INSTALL_SECONDS}}


def _ending(name: str, host: Submission) -> Pulse:
    if host.status == "STOPPED":
        return Pulse(ending="stopped")
    problem = f"Ray's job {name} ended early:\n{last_lines(host.message or '')}"
    return Pulse(ending="broken", problem=problem)
