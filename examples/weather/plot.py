"""The last field beside its forecast, and each forecast's error over the test period."""

import json
from typing import Any

import numpy as np
from matplotlib.figure import Figure

FORECASTS = {"lstm": "LSTM", "persistence": "Persistence"}


def plot(params: dict[str, Any], trial: Any) -> None:
    fields = np.load(trial.inputs["forecast"] / "forecasts.npz")
    scale = json.loads((trial.inputs["fields"] / "scale.json").read_text())
    actual, units = fields["actual"], scale["units"]
    figure = Figure(figsize=(11, 5.4), layout="constrained")
    figure.suptitle(scale["label"], parse_math=False)
    top, bottom = figure.subfigures(2, height_ratios=(1, 1.2))
    maps, errors = top.subplots(1, 4, subplot_kw={"xticks": [], "yticks": []}), bottom.subplots()

    colours = {"cmap": "inferno", "vmin": actual[-1].min(), "vmax": actual[-1].max()}
    for axes, name, title in zip(maps, ("actual", "lstm"), ("Last field", "LSTM"), strict=False):
        image = axes.imshow(fields[name][-1], **colours)
        axes.set_title(title)
    top.colorbar(image, ax=maps[:2], label=units, shrink=0.7)

    worst = max(abs(fields[name][-1] - actual[-1]).max() for name in FORECASTS)
    for axes, (name, title) in zip(maps[2:], FORECASTS.items(), strict=True):
        image = axes.imshow(fields[name][-1] - actual[-1], cmap="RdBu_r", vmin=-worst, vmax=worst)
        axes.set_title(f"{title}: error")
    top.colorbar(image, ax=maps[2:], label=units, shrink=0.7)

    for name, title in (FORECASTS | {"reconstruction": "Autoencoder alone"}).items():
        squares = ((fields[name] - actual) ** 2).mean(axis=(1, 2))
        errors.plot(np.sqrt(squares), label=f"{title}: {np.sqrt(squares.mean()):.3g} {units}")
    errors.set(xlabel="Time step of the test period", ylabel=f"RMSE, {units}", ylim=0)
    errors.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    figure.savefig(trial.dir / "forecast.png", dpi=100)
