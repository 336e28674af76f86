"""Writing the result files, so that neither a crash nor an open spreadsheet loses anything."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import IO

from mltasks.planning.folders import leave_trail
from mltasks.record import Record
from mltasks.results.columns import columns_of
from mltasks.results.summary import summaries_of, summary_table
from mltasks.results.table import readable_again, write_csv, write_rows
from mltasks.results.trial_results import trial_results_of
from mltasks.results.workbook import build_workbook


def write_results(folder: Path, record: Record) -> list[str]:
    """Write the tables and the workbook, and return notices. The grid's copy is in `input`."""
    results = trial_results_of(record)
    columns = columns_of(record, results)
    table = readable_again(columns.all, record.plan.trainer)
    leave_trail(folder, record.plan.source.folders)
    notices = replace_file(folder / "results.csv", lambda file: write_csv(file, table, results))
    if summaries := summaries_of(record):
        rows = summary_table(summaries)
        notices += replace_file(folder / "summary.csv", lambda file: write_rows(file, rows))

    grid = folder / "input" / Path(record.plan.source.path).name
    package, workbook_notices = build_workbook(grid, record, columns, results)
    return notices + workbook_notices + replace_file(folder / "results.xlsx", package.save)


def replace_file(path: Path, write: Callable[[IO[bytes]], None]) -> list[str]:
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with draft.open("wb") as file:
            write(file)
            file.flush()
            os.fsync(file.fileno())
        return _put_in_place(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def _put_in_place(draft: Path, path: Path) -> list[str]:
    """Saving an open file would bring back its old results, and replacing it lose its edits."""
    target, number = path, 1
    while _is_open(target) or not _moved(draft, target):
        number += 1
        target = path.with_stem(f"{path.stem}-{number}")
    if target == path:
        return []
    return [f"{path} is open in another program, so the newest results are in {target.name}."]


def _is_open(path: Path) -> bool:
    """Excel and LibreOffice keep a lock file beside what they have open."""
    locks = (f"~${path.name}", f".~lock.{path.name}#")
    return path.exists() and any(path.with_name(lock).exists() for lock in locks)


def _moved(draft: Path, target: Path) -> bool:
    try:
        draft.replace(target)
    except PermissionError:
        if not target.exists():
            raise
        return False  # As on a Windows drive or share, where an open file cannot be replaced.
    return True
