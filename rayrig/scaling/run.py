"""Run the sweeps that a study's folder still lacks, one after another."""

import logging
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job
from mltasks.engine.journal import Journal
from mltasks.engine.supervisor import wait_until_gone
from mltasks.engine.transfer import link_or_copy
from provision.cluster import Cluster
from provision.inventory import read_inventory
from rayrig.cluster import BringUp
from rayrig.formatting import duration
from rayrig.scaling.history import remember
from rayrig.scaling.jobs import timed_job, warm_up_job, with_even_slots
from rayrig.scaling.outputs import write_outputs
from rayrig.scaling.request import StudyRequest, planned_study
from rayrig.scaling.results import Measurement, Results
from rayrig.scaling.sharing import shared_cores
from rayrig.scaling.study import Point, Study, runs_in
from rayrig.sweeps import follow, tally
from rayrig.sweeps.down import down_afterwards
from rayrig.sweeps.follow import SweepResult, home_disk
from rayrig.sweeps.launch import launch
from rayrig.sweeps.lock import exclusively
from rayrig.sweeps.place import Place, open_place
from rayrig.sweeps.progress import OnProgress
from rayrig_common.errors import InputError, RayrigError

_log = logging.getLogger(__name__)

_GOES = 3  # At one point, before faults end the study.


def run_study(
    request: StudyRequest, bring_up: BringUp, on_progress: OnProgress
) -> tuple[Path, Results]:
    """The study's folder and results. After Ctrl-C they lack some of its points."""
    study, job = planned_study(request)
    folder = SweepFolder(Path(job.home))
    big_enough = cache(partial(_cluster_of_size, study.workers[-1], bring_up))
    place_for = partial(open_place, request.sweep.inventory, bring_up=big_enough)
    runs = _Runs(study, folder.root, place_for, on_progress)
    with down_afterwards(request.sweep, partial(runs_in, folder.root)):
        if not folder.root.exists():
            place_for(folder)  # A place that cannot be had leaves no folder behind.
        with exclusively(folder), home_disk(folder), _each_notice_once():
            study.save(folder.root)
            remember(job)
            end_leftovers(folder.root)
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
    place_for: Callable[[SweepFolder], Place]
    on_progress: OnProgress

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
        for _ in range(_GOES):
            outcome = self._sweep(timed_job(self.study, job, point), inputs_of)
            if measurement := Measurement.read(self.folder, self.study, point):
                return measurement
            _log.warning("A fault disturbed the run in %s, so it is not used.", outcome.folder.name)
        raise RayrigError(
            f"{_GOES} runs in a row on {self.study.size(point.workers)} lost a trial, a node or "
            f"their scheduler. See {outcome.folder}/report.html, then run the study again."
        )

    def _sweep(self, job: Job, inputs_of: Path | None = None) -> SweepResult:
        folder = SweepFolder(Path(job.home))
        shutil.rmtree(folder.root, ignore_errors=True)
        if inputs_of:  # All runs have the same code, though its source is edited meanwhile.
            inputs = SweepFolder(inputs_of).archive(job.bundle).parent
            shutil.copytree(inputs, folder.archive(job.bundle).parent, copy_function=link_or_copy)
        place = cache(partial(self.place_for, folder))
        outcome = launch(job, place, self.on_progress)
        if outcome.progress.failed:
            raise RayrigError(
                f"Trials failed, so the study cannot time them. Their logs are in {folder.root}"
                "/trials. Mend those rows or leave them out with --rows, and run it again."
            )
        if outcome.interrupted or outcome.ending == "stopped":
            raise KeyboardInterrupt
        return outcome


def _cluster_of_size(nodes: int, bring_up: BringUp, path: Path) -> Cluster:
    listed = read_inventory(path)
    if listed.cloud and (rented := 1 + listed.cloud.least) < nodes:
        raise InputError(
            f"--workers asks for {nodes} nodes, but {path} starts only {rented}, and a study does "
            f"not autoscale. Give it `count: {nodes}`."
        )
    if len(listed.nodes) < nodes:
        raise InputError(
            f"--workers asks for {nodes} nodes, but {path} lists only {len(listed.nodes)}."
        )
    return bring_up(path)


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


def end_leftovers(study: Path) -> None:
    """One that has finished by itself is fetched, and counts."""
    for folder in runs_in(study):
        try:
            with Journal(folder) as journal:
                running = journal.pulse().ending is None
            if running:
                follow.stop(folder.root)
        except RayrigError as error:
            _log.warning("The run in %s is given up: %s", folder.root.name, error)
        if folder.scheduler_lock.exists():
            wait_until_gone(folder)
