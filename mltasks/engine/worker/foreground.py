"""One trial on this process's terminal, with no Ray, through the runner that a slot has."""

import contextlib
import math
import os
import shutil
import signal
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from mltasks.engine.job import Job
from mltasks.engine.policy.capacity import Allocation, Assignment, Resources
from mltasks.engine.worker.downloads import Download, fetch_stored
from mltasks.engine.worker.listing import Stamp, walk
from mltasks.engine.worker.masking import Mask
from mltasks.engine.worker.node_folder import NodeFolder
from mltasks.engine.worker.outputs import take_outputs
from mltasks.engine.worker.process import RunnerProcess, limit_variables
from mltasks.engine.worker.runner.accounting import adopt_orphans
from mltasks.engine.worker.runner.channel import Message
from mltasks.engine.worker.runner.command import describe_exit
from mltasks.engine.worker.runner.forking import EXIT_SECONDS
from mltasks.engine.worker.slot_config import SlotConfig
from mltasks.plan import Plan, Trial
from mltasks.record import Attempt

OUTPUT = "output"


@dataclass(frozen=True)
class _Folder(NodeFolder):
    path: Path

    @property
    def root(self) -> Path:
        return self.path

    def output(self, attempt: Attempt) -> Path:
        return self.path / OUTPUT


def run_in_foreground(
    job: Job, trial: Trial, path: Path, downloads: list[Download], variables: Mapping[str, str]
) -> Attempt:
    """Its files end in `path / OUTPUT`. The rest of that folder only makes the next run quicker."""
    folder = _Folder(
        job.id,
        "local",
        None,
        downloads,
        1,
        path,
        cache_folder=job.cache,
        cache_megabytes=job.cache_megabytes,
    )
    own_python = f"{job.environment.folder}/bin/trial-python" if job.environment else None
    config = SlotConfig(
        folder, job.plan.trainer, job.rules, job.python, "", {}, own_python, job.import_paths
    )
    allocation = Allocation(0, trial.needs.cpus or 1, trial.needs)
    attempt = Attempt(trial.id, 1, folder.node, 0, allocation.cpus, time.time())
    workdir = path / "project"
    for earlier in (each for each in path.iterdir() if each != workdir):
        _remove(earlier)
    for new in (folder.output(attempt), folder.cache, folder.checkpoint(attempt).parent):
        new.mkdir()
    _copy_project(job.plan, workdir)
    try:
        fetch_stored(downloads, workdir)
        shipped = _stamps(workdir)
        assignment = Assignment(trial, attempt, allocation, Resources(allocation.cpus))
        outcome = _run(config, assignment, workdir, variables)
    finally:
        for name in job.plan.private:
            (workdir / name).unlink(missing_ok=True)
        if job.plan.trainer.kind == "builtin":  # No other adds to the lasting cache.
            _remove(folder.cache)  # What it links to would neither go nor count.
            folder.file_cache().trim()
    attempt = replace(
        attempt,
        finished=time.time(),
        ending="done" if outcome["ending"] == "done" else "failed",
        error=outcome["error"] and config.with_advice(outcome["error"]),
        metrics=outcome.get("metrics", {}),
        notices=outcome.get("notices", ()),
    )
    now = _stamps(workdir).items()
    written = {name: stamp.size for name, stamp in now if stamp and stamp != shipped.get(name)}
    take_outputs(folder, attempt, workdir, written, keep=["*"])
    return Mask(variables).attempt(attempt)


def _run(
    config: SlotConfig, assignment: Assignment, workdir: Path, variables: Mapping[str, str]
) -> Message:
    adopt_orphans()
    limits = limit_variables(assignment.allocation, _gpus(assignment.trial))
    with _leaving_ctrl_c_to_the_trial():
        runner = RunnerProcess(
            config.python_for(config.trainer),
            config.trainer,
            workdir,
            {**limits, **variables},
            fresh=False,
            import_paths=config.import_paths,
            foreground=True,
        )
        try:
            request = config.request_for(assignment, workdir)
            runner.channel.send(**request | {"log": None, "judged": False, "temp": None})
            outcome = _outcome(runner)
            runner.channel.close()  # It then ends as a script does, with its exit handlers.
            runner.exit_status(wait=EXIT_SECONDS)
        finally:
            runner.end()
    return outcome


def _outcome(runner: RunnerProcess) -> Message:
    has_ended = False  # A child of the runner may hold the channel open.
    with contextlib.suppress(ConnectionError):
        while True:
            try:
                if "ending" in (message := runner.channel.receive(timeout=0.25)):
                    return message
                runner.channel.send()  # It has imported the trainer.
            except TimeoutError:
                if has_ended:
                    break
                has_ended = runner.exit_status() is not None
    status = runner.exit_status(wait=EXIT_SECONDS)
    how = "closed its connection to rayrig" if status is None else describe_exit(status)
    return {"ending": "failed", "error": f"the trial's process {how}"}


@contextlib.contextmanager
def _leaving_ctrl_c_to_the_trial() -> Iterator[None]:
    """A debugger has its own use for it. Not SIG_IGN, which the trial would inherit."""
    before = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)


def _gpus(trial: Trial) -> list[str]:
    count, visible = math.ceil(trial.needs.gpus), os.environ.get("CUDA_VISIBLE_DEVICES")
    return list(map(str, range(count))) if visible is None else visible.split(",")[:count]


def _copy_project(plan: Plan, workdir: Path) -> None:
    """Copies only what has changed. Never a link, through which a trial would write."""
    files = {name: Path(path).resolve() for name, path in {**plan.files, **plan.private}.items()}
    folders = {str(up) for name in files for up in Path(name).parents}
    workdir.mkdir(exist_ok=True)
    for name, entry in list(walk(workdir)):
        if entry.is_dir(follow_symlinks=False) and name in folders:
            continue
        if name not in files or Stamp.of(entry) != Stamp.of(files[name]):
            _remove(workdir / name)
            if name.endswith(".py"):  # Python trusts a cache of the same size and second.
                _remove((workdir / name).with_name("__pycache__"))
    for name in (*folders, *plan.empty_folders):
        (workdir / name).mkdir(parents=True, exist_ok=True)
    for name, source in files.items():
        if not (workdir / name).exists():
            shutil.copy2(source, workdir / name)


def _stamps(folder: Path) -> dict[str, Stamp | None]:
    return {name: Stamp.of(e) for name, e in walk(folder) if e.is_file(follow_symlinks=False)}


def _remove(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    path.unlink(missing_ok=True)
