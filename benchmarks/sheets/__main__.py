"""`python -m benchmarks.sheets [--scale 0.1]` prints a Markdown table."""

import argparse
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import pandas as pd

import mltasks.planning.builtin.schema  # noqa: F401 (imported here, so that no timing includes it)
from benchmarks.sheets import inputs
from benchmarks.sheets.measuring import measure
from mltasks.antenna.data.reader import read_dataset
from mltasks.planning import PlanOptions, make_plan
from mltasks.results.table import results_table
from mltasks.results.writing import write_results
from rayrig_common.errors import InputError

Action = Callable[[], object]
# What is measured, rayrig's way, the peer's name and way, and how many runs to take the best of.
Case = tuple[str, Action, str, Action | None, int]

_USUAL_TRACE = 68_000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="multiplies every size")
    scale = parser.parse_args().scale
    print("| Work | rayrig | Peer | Peer's cost | Time, rayrig / peer |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["XDG_CACHE_HOME"] = scratch
        for cases in (_traces, _grids, _results):
            for work, ours, peer, theirs, repeats in cases(Path(scratch), scale):
                cost = measure(ours, repeats)
                beside = " | "
                if theirs is not None:
                    rival = measure(theirs, repeats)
                    beside = f"{rival} | {cost.seconds / rival.seconds:.2f}"
                print(f"| {work} | {cost} | {peer} | {beside} |", flush=True)


def _traces(folder: Path, scale: float) -> Iterator[Case]:
    for times in (1, 10, 100):
        rows = round(_USUAL_TRACE * times * scale)
        path = folder / f"trace{times}.csv"
        inputs.write_csv(rows, path)
        peer: Action = partial(_read_csv, path)
        yield (
            f"Read a csv dataset of {rows:,} rows",
            partial(read_dataset, path),
            "`read_csv`",
            peer,
            2,
        )
    rows = round(_USUAL_TRACE * scale)
    path = inputs.write_xlsx(inputs.trace_frame(rows), folder / "trace.xlsx")
    peer = partial(pd.read_excel, path, engine="openpyxl")
    yield (
        f"Read an xlsx dataset of {rows:,} rows",
        partial(read_dataset, path),
        "`read_excel`",
        peer,
        1,
    )
    bomb = inputs.write_bomb(folder / "bomb.csv.gz", 10 * 1024)
    yield "Refuse a dataset that unpacks to 10 GiB", partial(_refuse, bomb), "", None, 1


def _grids(folder: Path, scale: float) -> Iterator[Case]:
    rows = round(10_000 * scale)
    path = inputs.write_xlsx(inputs.grid_frame(rows, "trace1.csv"), folder / "grid.xlsx")
    ours = partial(make_plan, path, PlanOptions())
    peer = partial(pd.read_excel, path, engine="openpyxl")
    yield f"Plan an xlsx grid of {rows:,} rows, and read its dataset", ours, "`read_excel`", peer, 3


def _results(folder: Path, scale: float) -> Iterator[Case]:
    (folder / "input").mkdir()
    (folder / ".gitignore").write_text("*\n")
    # Pandas takes over a minute on the larger sweep, so it is timed on the smaller alone.
    for trials, with_peer in ((round(10_000 * scale), True), (round(100_000 * scale), False)):
        grid = folder / "ranges.csv"
        grid.write_text(f"lr,units,optimizer\n1e-5..1 log {trials // 20},1..10,adam | sgd\n")
        shutil.copy(grid, folder / "input")
        plan = partial(make_plan, grid, PlanOptions(command="train {lr} {units} {optimizer}"))
        yield f"Expand one row to {trials:,} trials", plan, "", None, 1

        record = inputs.finished(plan())
        work, ours = f"Write results of {trials:,} trials", partial(write_results, folder, record)
        if with_peer:
            table = results_table(record).astype({"started": str, "finished": str})
            yield work, ours, "`to_csv`, `to_excel`", partial(_write_with_pandas, table, folder), 1
        else:
            yield work, ours, "", None, 1


def _write_with_pandas(table: pd.DataFrame, folder: Path) -> None:
    table.to_csv(folder / "peer.csv")
    table.to_excel(folder / "peer.xlsx", engine="openpyxl")


def _read_csv(path: Path) -> None:
    pd.read_csv(path)


def _refuse(path: Path) -> None:
    try:
        read_dataset(path)
    except InputError:
        return
    raise SystemExit(f"{path} was not refused.")


if __name__ == "__main__":
    main()
