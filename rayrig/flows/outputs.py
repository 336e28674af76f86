"""The views of a flow's journal: steps.csv, each step's files, its sweeps' results, the report."""

import contextlib
import logging
import shutil
import tarfile
from collections.abc import Sequence
from dataclasses import astuple, fields, replace
from pathlib import Path

from mltasks.engine.folder import SweepFolder, grid_in_archive
from mltasks.engine.journal import Journal
from mltasks.engine.steps.outputs import gather_outputs
from mltasks.engine.steps.state import StepState
from mltasks.plan import Plan, Source
from mltasks.record import Launch, Record
from rayrig.flows.table import StepRow, read_steps, row_of

_log = logging.getLogger(__name__)


def write_table(folder: SweepFolder, steps: Sequence[StepState]) -> list[str]:
    """Write steps.csv, and return notices."""
    from mltasks.results.table import write_rows
    from mltasks.results.writing import replace_file

    rows = [[field.name for field in fields(StepRow)], *(astuple(row_of(each)) for each in steps)]
    return replace_file(folder.root / "steps.csv", lambda file: write_rows(file, rows))


def write_flow_outputs(folder: SweepFolder, record: Record) -> None:
    from rayrig.report.flow import write_flow_report

    steps = read_steps(folder.root)
    notices = write_table(folder, steps)
    shutil.rmtree(folder.root / "steps", ignore_errors=True)
    for state in steps:
        if state.is_finished:
            gather_outputs(folder, state, folder.root / "steps" / state.step.name)
        if state.step.grid:
            notices += _write_sweep(folder, state, state.step.grid, record)
    for notice in notices:
        _log.warning("%s", notice)
    write_flow_report(folder.root, record, steps)


def _write_sweep(folder: SweepFolder, state: StepState, grid: Source, flow: Record) -> list[str]:
    """What `rayrig sweep` would have written for this step."""
    from mltasks.results.writing import write_results
    from rayrig.report import write_report

    home = folder.root / "sweeps" / state.step.name
    (home / "input").mkdir(parents=True, exist_ok=True)
    for name in ("trials", "traces"):
        with contextlib.suppress(OSError):
            (home / name).symlink_to(Path("..", "..", name))
    _copy_grid(folder, state.step.name, home / "input" / Path(grid.path).name)
    record = step_record(state, flow)
    write_report(home, record)
    return write_results(home, record)


def step_record(state: StepState, flow: Record) -> Record:
    """Of a step with a grid, as if it were a sweep of its own."""
    from rayrig.report.run_view import RunView

    assert state.step.grid
    own = {trial.id for trial in state.trials}
    attempts = [attempt for attempt in flow.attempts if attempt.trial in own]
    plan = Plan(state.step.grid, state.step.trainer, state.trials, labels=state.step.labels)
    record = Record(plan, state.goal, attempts, flow.launches)
    # The steps before it are not its start-up.
    starts = (
        (period.attempts[0].started, period.machines) for period in RunView.of(record).periods
    )
    return replace(record, launches=[Launch(at, at, machines) for at, machines in starts])


def _copy_grid(folder: SweepFolder, step: str, target: Path) -> None:
    """As it was run. Without it, the workbook says so and has the results alone."""
    with Journal(folder) as journal:
        path = folder.archive(journal.job().bundle)
    with contextlib.suppress(FileNotFoundError), tarfile.open(path) as archive:
        if grid := archive.extractfile(grid_in_archive(step)):
            target.write_bytes(grid.read())
