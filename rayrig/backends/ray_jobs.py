"""A Ray that rayrig did not start as a backend, reached through its Jobs API alone."""

import logging
import secrets
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import IO

from mltasks.engine.entries import JobState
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
from rayrig.backends.base import Backend, JobGoneError, on_clock
from rayrig.backends.remote_folder import (
    CLAIM,
    SEND_INPUTS,
    Package,
    RemoteSweep,
    cache_function,
    control_script,
    listing_command,
    missing_in,
    parse_listing,
    receive_inputs,
)
from rayrig.cluster_needs import ClusterNeeds
from rayrig.formatting import listed
from rayrig_common.errors import InputError, RayrigError
from rayrig_common.file_cache import CACHE_IN_PREFIX

_log = logging.getLogger(__name__)

_ENGINE = ("msgspec", "numpy", "psutil")
_BUILTIN_TRAINER = ("tensorflow", "keras", "gensim", "pandas")
_INSTALL_SECONDS = 1800
_UNASKED_BYTES = 4 << 20  # Sending so much is quicker than a job that asks the head what it has.

# Each script gets the sweep's folder on the head first. That disk may forbid executing files.
_RUN = """cd "$1"; python -P sampler.py "$logs/$2.samples" &
trap "kill $! || true" EXIT
sh control run
"""
_CONTROL = """cd "$1"; shift
[ ! -e control ] || exec sh control "$@"
# Release 0.1.0 sent no control script.
[ "$1" != stop ] || exec touch .rayrig/stop
export PYTHONPATH="$PWD/code${PYTHONPATH:+:$PYTHONPATH}"
exec python -P -m mltasks.engine.hosted "$1" "$PWD" "$2"
"""
_FROM_UPLOAD = f'exec <"$1/{remote_commands.UPLOADED}"; rm -r "$1"; shift\n'
_ASK = 'exec <question; mkdir -p "${1%/*}"; mkdir -m 700 "$1"; cd "$1"; ' + CLAIM
# Ray's own folder is the one place that all its users share, and that no other Ray does.
_NAME_QUEUE = f'\necho "${{logs%/*}}/rayrig-queue" >{SweepFolder(Path()).queue_name}'
_RUN_PYTHON = """trap 'rm -rf "$1"' EXIT; cd "$1"; python -I main.py"""
_REMOVE = 'rm -rf "$1" "$logs/$2.samples" "$logs/$2"-*.stream; file_cache trim'


class RayJobsBackend(Backend):
    def __init__(self, address: RayAddress) -> None:
        super().__init__(f"the head at {address.url}")
        self._address, self._api = address, JobsApi(address)
        self._samples: dict[str, RaySamples] = {}  # By job.

    def control(
        self,
        job_id: str,
        folder: SweepFolder,
        action: str,
        *arguments: str,
        stdin: IO[bytes] | None = None,
    ) -> str:
        script, words = _CONTROL, [self._home(job_id), action, *arguments]
        environment = self._environment_of(job_id)
        if stdin:
            upload = f"{self._home(job_id)}/input-{secrets.token_hex(6)}"
            remote_commands.upload(self._api, stdin, upload)
            script, words = _FROM_UPLOAD + script, [upload, *words]
        return remote_commands.run(self._api, script, *words, environment=environment)

    @contextmanager
    def stream(
        self, job_id: str, folder: SweepFolder, action: str, *arguments: str
    ) -> Iterator[IO[bytes]]:
        name, words = f"{_name(job_id)}-{action}", [self._home(job_id), action, *arguments]
        with self._streaming(name, _CONTROL, words, self._environment_of(job_id)) as stream:
            yield stream

    def run_python(self, archive: IO[bytes]) -> str:
        folder = f"{self.environments}/incoming-{secrets.token_hex(6)}"
        remote_commands.unpack(self._api, archive, folder)
        return remote_commands.run(self._api, _RUN_PYTHON, folder)

    @property
    def environments(self) -> str:
        return f"{self._address.folder.rstrip('/')}/environments"

    def prepare(self, needs: ClusterNeeds) -> None:
        _log.info("Ray %s answers at %s.", self._facts.version("ray"), self._address.url)

    def adapt(self, job: Job) -> Job:
        facts = self._facts
        if job.plan.trainer.kind == "builtin":
            self._warnings.give(
                f"The cluster has {difference}, so metrics may differ slightly."
                for difference in facts.differences(_BUILTIN_TRAINER)
            )
        if job.rules.nodes and self._other_jobs:
            sharing = f"Other jobs run on this Ray: {listed(self._other_jobs)}."
            self._warnings.give([f"{sharing} A timed run waits for the cores that they hold."])
        if packages := self._packages(job):
            _log.info("Ray installs %s on each node, for this sweep.", ", ".join(packages))
            try:
                remote_commands.run(self._api, "true", environment=_with_pip(packages))
            except NodeError as error:
                raise InputError(f"{error}\nPut these packages in the cluster's image.") from None
        elastic = facts.autoscales and job.rules.nodes is None
        return on_clock(replace(job, elastic=elastic, cache=self._cache), facts.clock_ahead)

    def start(self, job: Job, journal: Journal) -> None:
        home, name = self._home(job.id), _name(job.id)
        control = control_script(home, ["python"], keep_python_path=True)
        package = Package(job, journal, {"control": control, "sampler.py": SAMPLER.read_text()})
        keep = self._cache_function(job) + package.keep + _NAME_QUEUE
        with tempfile.TemporaryFile(dir=journal.folder.private) as archive:
            try:
                package.write(archive, self._missing(job, package))
                archive.seek(0)
                remote_commands.unpack(self._api, archive, home, then=keep)
            except (RayrigError, OSError):
                self.release(job, journal.folder)
                raise
        environment = {**_with_pip(self._packages(job)), "env_vars": {"RAYRIG_PREFIX": home}}
        self._api.submit(name, remote_commands.entrypoint(_RUN, home, name), environment)

    def is_running(self, job: Job, folder: SweepFolder) -> bool:
        return not self._submission(job.id).has_ended

    def ending(self, job: Job) -> JobState | None:
        """A Ray job is never started again, since the cluster's owner may have ended it."""
        if not (submission := self._submission(job.id)).has_ended:
            return None
        if submission.status == "STOPPED":
            return JobState(ending="stopped")
        problem = f"Ray's job {_name(job.id)} ended early:\n{last_lines(submission.message or '')}"
        return JobState(ending="broken", problem=problem)

    def log_location(self, job: Job, folder: SweepFolder) -> str:
        return f"{self._home(job.id)}/.rayrig/scheduler.log on {self.name}"

    def collect_traces(self, job: Job, folder: SweepFolder, until: float | None) -> None:
        file = f"{_name(job.id)}.samples"
        samples = self._samples.setdefault(job.id, RaySamples(folder.root / "traces"))
        try:
            head = self._submission(job.id).driver_node_id
            if head and self._api.has_log(head, file):
                samples.collect(partial(self._api.log_tail, head, file), Span(job.requested, until))
        except (NodeError, JobGoneError) as error:
            self._warnings.give([f"The traces are incomplete. {error}"])

    def release(self, job: Job, folder: SweepFolder) -> None:
        with suppress(NodeError):
            script = self._cache_function(job) + _REMOVE
            remote_commands.run(self._api, script, self._home(job.id), _name(job.id))

    def remote_sweeps(self) -> list[RemoteSweep]:
        command = listing_command(self._home(""), ["python"])
        return parse_listing(remote_commands.run(self._api, *command))

    def fetch_inputs(self, job_id: str, folder: SweepFolder) -> None:
        name, script = f"{_name(job_id)}-inputs", f'cd "$1"; {SEND_INPUTS}'
        with self._streaming(name, script, [self._home(job_id)], {}) as stream:
            receive_inputs(stream, folder)

    @contextmanager
    def _streaming(
        self, name: str, script: str, words: list[str], environment: dict[str, object]
    ) -> Iterator[IO[bytes]]:
        try:
            with remote_commands.streaming(self._api, name, script, words, environment) as stream:
                yield stream
        except EOFError:
            raise NodeError(f"Lost touch with the Ray at {self._address.url}.") from None

    def _missing(self, job: Job, package: Package) -> Collection[str]:
        if sum(package.sizes.values()) <= _UNASKED_BYTES:
            return package.sizes
        script = self._cache_function(job) + _ASK
        question = {"working_dir": self._api.upload("question", package.question)}
        answer = remote_commands.run(self._api, script, self._home(job.id), environment=question)
        missing = missing_in(answer.splitlines())
        return package.sizes if missing is None else missing

    def _cache_function(self, job: Job) -> str:
        return cache_function(["python"], self._cache, job)

    @property
    def _cache(self) -> str:
        return f"{self._address.folder.rstrip('/')}/rayrig.{CACHE_IN_PREFIX}"

    @cached_property
    def _facts(self) -> RayFacts:
        return examine(self._api)

    @cached_property
    def _other_jobs(self) -> list[str]:
        """Asked once, before a study has jobs of its own."""
        return self._api.running()

    def _packages(self, job: Job) -> list[str]:
        needed = [*_ENGINE, *(["optuna"] if job.rules.search else [])]
        needed += _BUILTIN_TRAINER if job.plan.trainer.kind == "builtin" else ()
        return [*self._facts.lacking(needed), *self._address.pip_packages]

    def _environment_of(self, job_id: str) -> dict[str, object]:
        pip = (self._submission(job_id).runtime_env or {}).get("pip", [])
        return _with_pip(pip["packages"] if isinstance(pip, dict) else pip)

    def _home(self, job_id: str) -> str:
        return f"{self._address.folder.rstrip('/')}/{_name(job_id)}"

    def _submission(self, job_id: str) -> Submission:
        if (submission := self._api.find(_name(job_id))) is None:
            raise JobGoneError(f"The Ray at {self._address.url}")
        return submission


def _name(job_id: str) -> str:
    return f"rayrig-{job_id}"


def _with_pip(packages: list[str]) -> dict[str, object]:
    """The same list gives the same environment, which each node then builds only once."""
    if not packages:
        return {}
    return {"pip": packages, "config": {"setup_timeout_seconds": _INSTALL_SECONDS}}
