"""examples/best.csv and a plain LSTM beside the baselines, with and without features."""

import argparse
import itertools
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

import rayrig
from benchmarks.public_traces import COLUMNS, FEATURES, add_folder_option, trace_params
from benchmarks.tables import table

BEST = Path(__file__).parents[1] / "examples" / "best.csv"
MODELS = ("lstm with copy", "pointer")  # Its rows that are measured.
BASELINES = ["repeat_last", "markov", "markov_online"]
PLAIN = {"model": "lstm", "lr": 0.003, "epochs": 10, "patience": 2}
GENERATED = "generated"
_TESTED = ("pointer", "copy")


def rows(traces: Path, generated: Path) -> Iterator[dict[Any, Any]]:
    best = pd.read_csv(BEST, index_col="name", dtype=str)
    copy, pointer = (best.loc[name].to_dict() for name in MODELS)
    for trace, changes_only in itertools.product(COLUMNS, (False, True)):
        models: dict[str, dict[Any, Any]] = {"plain": PLAIN, "pointer": pointer, "copy": copy}
        models |= {f"{name} tested": models[name] | {"test_share": 0.125} for name in _TESTED}
        if not changes_only:
            models["features"] = copy | {"features": FEATURES[trace]}
        data = trace_params(traces, trace) | {"changes_only": changes_only}
        yield from ({"name": name, **model, **data} for name, model in models.items())
    for name, features in {"copy": None, "features": "signaldbm"}.items():
        yield {"name": name, **copy, "features": features, "dataset": str(generated)}


def accuracy_line(dataset: str, results: pd.DataFrame) -> tuple[str, ...]:
    names = ("plain", "pointer", "copy", *(f"{name} tested" for name in _TESTED))
    plain, pointer, copy, *tested = (results[results["name"] == name] for name in names)
    margin = copy["val_accuracy"] - copy[BASELINES].max(axis=1)
    to_beat = [f"test_{name}" for name in BASELINES]
    test_margins = (each["test_accuracy"] - each[to_beat].max(axis=1) for each in tested)
    accuracies = (each["val_accuracy"] for each in (plain, pointer, copy))
    return (
        dataset,
        *(f"{copy[name].mean():.3f}" for name in BASELINES),
        *(f"{each.mean():.3f} ± {each.std():.3f}" for each in accuracies),
        *(f"{100 * points.mean():+.1f}" for points in (margin, *test_margins)),
    )


def feature_lines(dataset: str, results: pd.DataFrame) -> Iterator[tuple[str, ...]]:
    figures = ("move_accuracy", "handover_accuracy", "log_loss")
    means = results.groupby("name").mean(numeric_only=True)
    to_beat = [max(means[name]["copy"] for name in BASELINES)]
    to_beat += [means[f"baseline_{figure}"]["copy"] for figure in figures]
    yield dataset, "Best baseline", *(f"{each:.3f}" for each in to_beat)
    for name, label in {"copy": "LSTM with `copy`", "features": "And `features`"}.items():
        yield "", label, *(f"{means[f'val_{each}'][name]:.3f}" for each in ("accuracy", *figures))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_folder_option(parser)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--slots", type=int)
    parser.add_argument("--out", type=Path, help="a run folder to keep, or to go on with")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        sheet, generated = Path(folder, "grid.csv"), Path(folder, f"{GENERATED}.csv")
        rayrig.write_synthetic_trace(generated, fading=True)
        grid = pd.DataFrame(rows(options.traces, generated)).assign(repeats=options.seeds)
        grid.to_csv(sheet, index=False)
        results = rayrig.sweep(sheet, out=options.out or Path(folder, "run"), slots=options.slots)
    if (results["status"] != "done").any():
        sys.exit(f"Some trials failed: {set(results['error'].dropna())}")
    names = results["dataset"].map(lambda path: Path(path).stem)
    names += results["changes_only"].map({False: "", True: ", changes only"})
    datasets = {str(name): each for name, each in results.groupby(names, sort=False)}
    models = ("LSTM", "Pointer", "LSTM with `copy`")
    margins = ("Margin", "Pointer on test", "`copy` on test")
    table(
        ("Dataset", "Repeat last", "Markov", "Online Markov", *models, *margins),
        *(accuracy_line(name, each) for name, each in datasets.items() if name != GENERATED),
    )
    with_features = (*COLUMNS, GENERATED)
    table(
        ("Dataset", "Predictor", "Accuracy", "On moves", "Handover accuracy", "Log-loss"),
        *(line for name in with_features for line in feature_lines(name, datasets[name])),
    )


if __name__ == "__main__":
    main()
