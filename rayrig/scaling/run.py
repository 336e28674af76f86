"""Run the sweeps that a study's folder still lacks, one after another."""

import logging
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job
from mltasks.engine.journal import Journal
from mltasks.engine.supervisor import wait_until_gone
from rayrig.backends import ready_backend
from rayrig.backends.base import Backend
from rayrig.cluster_needs import BringUp, needs_of
from rayrig.formatting import duration
from rayrig.scaling.history import save_versions
from rayrig.scaling.jobs import timed_job, warm_up_job, with_even_slots
from rayrig.scaling.outputs import write_outputs
from rayrig.scaling.request import StudyRequest, planned_study
from rayrig.scaling.results import Measurement, Results, shared_cores
from rayrig.scaling.study import Point, Study, runs_in
from rayrig.sweeps import follow, tally
from rayrig.sweeps.down import down_afterwards
from rayrig.sweeps.follow import SweepResult
from rayrig.sweeps.launch import launch
from rayrig.sweeps.progress import OnProgress
from rayrig.sweeps.run_folder import explaining_write_errors, launcher_lock
from rayrig_common.errors import RayrigError
from rayrig_common.file_cache import link_or_copy

_log = logging.getLogger(__name__)

_TRIES = 3  # Of one timed run, before faults end the study.


def run_study(
    request: StudyRequest, bring_up: BringUp, on_progress: OnProgress
) -> tuple[Path, Results]:
    """The study's folder and results. After Ctrl-C they lack some of its points."""
    study, job = planned_study(request)
    folder = SweepFolder(Path(job.home))
    nodes = study.workers[-1] if study.on_nodes else 1
    needs = replace(needs_of(job, stays_attached=False), nodes=nodes)
    ready = cache(partial(ready_backend, request.sweep.inventory, bring_up, needs))
    runs = _Runs(study, folder.root, ready, on_progress, request.sweep.variables)
    with down_afterwards(request.sweep, partial(runs_in, folder.root)):
        if not folder.root.exists():
            ready()  # A backend that cannot be had leaves no folder behind.
        with launcher_lock(folder), explaining_write_errors(folder), _each_notice_once():
            study.save(folder.root)
            save_versions(job)
            _end_leftovers(folder.root)
            try:
                with suppress(KeyboardInterrupt):
                    runs.fill_in(job)
            finally:
                results = write_outputs(folder.root)
    return folder.root, results


@dataclass(frozen=True)
class _Runs:
    study: Study
    folder: Path
    ready: Callable[[], Backend]
    on_progress: OnProgress
    variables: Mapping[str, str]

    def fill_in(self, job: Job) -> None:
        study, total = self.study, len(self.study.points)
        missing = [p for p in study.shuffled() if not Measurement.read(self.folder, study, p)]
        if not missing:
            _log.info("Every run has already been timed.")
            return
        _log.info("Warming up %s.", study.size(study.workers[-1]))
        warm_up = self._sweep(warm_up_job(study, job))
        machines = warm_up.record.launches[-1].machines
        if warning := shared_cores(machines):
            _log.warning("%s", warning)
        if not study.on_nodes:
            job = with_even_slots(job, machines[0])
        for number, point in enumerate(missing, total - len(missing) + 1):
            seconds = self._measure(job, point, warm_up.folder).timing.seconds
            label = study.label(point.workers, point.order)
            _log.info("Run %d of %d, on %s, took %s.", number, total, label, duration(seconds))
            write_outputs(self.folder)

    def _measure(self, job: Job, point: Point, inputs_of: Path) -> Measurement:
        for _ in range(_TRIES):
            result = self._sweep(timed_job(self.study, job, point), inputs_of)
            if measurement := Measurement.read(self.folder, self.study, point):
                return measurement
            _log.warning("A fault disturbed the run in %s, so it is not used.", result.folder.name)
        raise RayrigError(
            f"{_TRIES} runs in a row on {self.study.size(point.workers)} lost a trial, a node or "
            f"their scheduler. See {result.folder}/report.html, then run the study again."
        )

    def _sweep(self, job: Job, inputs_of: Path | None = None) -> SweepResult:
        folder = SweepFolder(Path(job.home))
        shutil.rmtree(folder.root, ignore_errors=True)
        if inputs_of:  # All runs have the same code, though its source is edited meanwhile.
            inputs = SweepFolder(inputs_of).archive(job.bundle).parent
            shutil.copytree(inputs, folder.archive(job.bundle).parent, copy_function=link_or_copy)
        result = launch(job, self.ready, self.on_progress, variables=self.variables)
        if result.progress.failed:
            raise RayrigError(
                f"Trials failed, so the study cannot time them. Their logs are in {folder.root}"
                "/trials. Mend those rows or leave them out with --rows, and run it again."
            )
        if result.interrupted or result.ending == "stopped":
            raise KeyboardInterrupt
        return result


@contextmanager
def _each_notice_once() -> Iterator[None]:
    """Every run would otherwise repeat what the warm-up has said."""
    said: set[str] = set()

    def is_new(record: logging.LogRecord) -> bool:
        new = record.getMessage() not in said
        said.add(record.getMessage())
        return new

    logger = logging.getLogger(tally.__name__)
    logger.addFilter(is_new)
    try:
        yield
    finally:
        logger.removeFilter(is_new)


def _end_leftovers(study: Path) -> None:
    """A study that was cut off may have left a sweep running. One that has finished counts."""
    for folder in runs_in(study):
        try:
            with Journal(folder) as journal:
                running = journal.job_state().ending is None
            if running:
                follow.stop(folder.root)
        except RayrigError as error:
            _log.warning("The run in %s is given up: %s", folder.root.name, error)
        if folder.scheduler_lock.exists():
            wait_until_gone(folder)
