"""Write the result files atomically, without replacing one that a spreadsheet has open."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import IO

from mltasks.planning.folders import write_grid_folders
from mltasks.record import Record
from mltasks.results.columns import columns_of
from mltasks.results.cost_table import COST_FILE, cost_table
from mltasks.results.summary import summaries_of, summary_table
from mltasks.results.table import readable_again, write_csv, write_rows
from mltasks.results.trial_results import trial_results_of
from mltasks.results.workbook import build_workbook
from rayrig_common.files import atomic_write


def write_results(folder: Path, record: Record) -> list[str]:
    """Write the tables and the workbook, and return notices. The grid's copy is in `input`."""
    results = trial_results_of(record)
    columns = columns_of(record, results)
    table = readable_again(columns.all, record.plan.trainer)
    write_grid_folders(folder, record.plan.source.folders)
    notices = replace_file(folder / "results.csv", lambda file: write_csv(file, table, results))
    notices += replace_file(folder / COST_FILE, lambda file: write_rows(file, cost_table(record)))
    if summaries := summaries_of(record):
        rows = summary_table(summaries)
        notices += replace_file(folder / "summary.csv", lambda file: write_rows(file, rows))

    grid = folder / "input" / Path(record.plan.source.path).name
    package, workbook_notices = build_workbook(grid, record, columns, results)
    return notices + workbook_notices + replace_file(folder / "results.xlsx", package.save)


def replace_file(path: Path, write: Callable[[IO[bytes]], None]) -> list[str]:
    """Write the file, or a numbered one beside it if it is open, and return notices."""
    write(content := io.BytesIO())
    target, number = path, 1
    # Saving an open file would bring back its old results, and replacing it lose its edits.
    while _is_open(target) or not _replaced(target, content):
        number += 1
        target = path.with_stem(f"{path.stem}-{number}")
    if target == path:
        return []
    return [f"{path} is open in another program, so the newest results are in {target.name}."]


def _replaced(target: Path, content: io.BytesIO) -> bool:
    try:
        with atomic_write(target, durable=True) as draft:
            draft.write_bytes(content.getbuffer())
    except PermissionError:
        if not target.exists():
            raise
        return False  # As on a Windows drive or share, where an open file cannot be replaced.
    return True


def _is_open(path: Path) -> bool:
    """Excel and LibreOffice keep a lock file beside what they have open."""
    locks = (f"~${path.name}", f".~lock.{path.name}#")
    return path.exists() and any(path.with_name(lock).exists() for lock in locks)
