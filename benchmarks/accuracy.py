"""examples/best.csv and a plain LSTM beside the baselines, on the public traces."""

import argparse
import itertools
import sys
import tempfile
from pathlib import Path
from typing import Any

import pandas as pd

import rayrig
from benchmarks.public_traces import COLUMNS, add_folder_option, trace_params
from benchmarks.tables import table

BEST = Path(__file__).parents[1] / "examples" / "best.csv"
BASELINES = ["repeat_last", "markov", "markov_online"]


def grid(traces: Path, seeds: int) -> pd.DataFrame:
    (best,) = pd.read_csv(BEST).to_dict("records")
    models: tuple[dict[Any, Any], ...] = (
        {"name": "lstm", "model": "lstm", "lr": 0.003, "epochs": 10, "patience": 2},
        best | {"name": "best"},
        best | {"name": "tested", "test_share": 0.125},
    )
    return pd.DataFrame(
        {**model, **trace_params(traces, trace), "changes_only": changes_only, "seed": seed}
        for trace, changes_only, model, seed in itertools.product(
            COLUMNS, (False, True), models, range(seeds)
        )
    )


def line(trace: str, results: pd.DataFrame) -> tuple[str, ...]:
    lstm, best, tested = (results[results["name"] == name] for name in ("lstm", "best", "tested"))
    margin = best["val_accuracy"] - best[BASELINES].max(axis=1)
    test_margin = tested["test_accuracy"] - tested[[f"test_{b}" for b in BASELINES]].max(axis=1)
    return (
        trace,
        *(f"{best[name].mean():.3f}" for name in BASELINES),
        *(f"{r['val_accuracy'].mean():.3f} ± {r['val_accuracy'].std():.3f}" for r in (lstm, best)),
        *(f"{100 * points.mean():+.1f}" for points in (margin, test_margin)),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_folder_option(parser)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--slots", type=int)
    parser.add_argument("--out", type=Path, help="a run folder to keep, or to go on with")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        sheet = Path(folder, "grid.csv")
        grid(options.traces, options.seeds).to_csv(sheet, index=False)
        results = rayrig.sweep(sheet, out=options.out or Path(folder, "run"), slots=options.slots)
    if (results["status"] != "done").any():
        sys.exit(f"Some trials failed: {set(results['error'].dropna())}")
    traces = results["dataset"].map(lambda path: Path(path).stem)
    traces += results["changes_only"].map({False: "", True: ", changes only"})
    head = (
        "Dataset",
        "Repeat last",
        "Markov",
        "Online Markov",
        "LSTM",
        "Pointer",
        "Margin",
        "On test",
    )
    table(head, *(line(str(trace), rows) for trace, rows in results.groupby(traces, sort=False)))


if __name__ == "__main__":
    main()
