"""The views of the journal in a run folder: results, workbook and report."""

import logging

from mltasks.engine.folder import SweepFolder
from mltasks.engine.journal import read_record
from mltasks.record import Record

_log = logging.getLogger(__name__)


def write_outputs(folder: SweepFolder) -> Record:
    from mltasks.results import write_results
    from rayrig.report import write_report

    record = read_record(folder.root)
    for notice in write_results(folder.root, record):
        _log.warning("%s", notice)
    write_report(folder.root, record)
    return record


def refresh_results(folder: SweepFolder) -> None:
    from mltasks.results import write_results

    write_results(folder.root, read_record(folder.root))
