"""The views of the journal in a run folder: results, workbook, report and TensorBoard's logs."""

import importlib
import logging
from collections.abc import Callable

from mltasks.engine.folder import SweepFolder
from mltasks.engine.journal import read_record
from mltasks.record import Record
from rayrig.artifacts.reproduction import write_reproduction
from rayrig.flows.outputs import write_flow_outputs, write_table
from rayrig.flows.table import read_steps

_log = logging.getLogger(__name__)

_WRITERS = ("mltasks.results.superseded", "rayrig.report", "pyarrow.parquet")


def write_outputs(folder: SweepFolder) -> Record:
    from mltasks.results.superseded import write_superseded
    from mltasks.results.writing import write_results
    from rayrig.report import write_report

    record = read_record(folder.root)
    for notice in write_superseded(folder.root, record.plan):
        _log.warning("%s", notice)
    if record.plan.steps:
        write_flow_outputs(folder, record)
        return record
    for notice in (*write_results(folder.root, record), *write_reproduction(folder.root, record)):
        _log.warning("%s", notice)
    write_report(folder.root, record)
    _write_curves(folder, record)
    return record


def import_writers() -> None:
    """They take longer to import than a small sweep's outputs take to write."""
    for name in _WRITERS:
        importlib.import_module(name)


def results_refresher(folder: SweepFolder) -> Callable[[], None]:
    """A task that rewrites the results whenever the record has changed since last time."""
    written: Record | None = None

    def refresh() -> None:
        nonlocal written
        from mltasks.results.writing import write_results

        record = read_record(folder.root)
        if record == written:
            return
        if record.plan.steps:
            write_table(folder, read_steps(folder.root))
        else:
            write_results(folder.root, record)
            _write_curves(folder, record)
        written = record

    return refresh


def _write_curves(folder: SweepFolder, record: Record) -> None:
    if any(folder.root.glob("trials/*/curve.csv")):
        from rayrig.exports import tensorboard, trials

        finished = trials.finished_trials(folder.root, record)
        tensorboard.export(folder.root, finished, curves_only=True)
