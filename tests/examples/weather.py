"""Checks a finished weather flow against its NetCDF file, without the example's own code."""

import csv
import json

import numpy as np
import pytest
import xarray as xr
from PIL import Image

from tests.flowing import read_steps
from tests.sweeping import read_results


def check_forecast(out, netcdf, variable, factor):
    """Gives the RMSE of each forecast. The file must have north on top and time first."""
    assert [row["status"] for row in read_steps(out).values()] == ["done"] * 5
    truth, steps = xr.load_dataset(netcdf)[variable].to_numpy(), out / "steps"
    rows, columns = (size - size % factor for size in truth.shape[1:])
    truth = truth[:, :rows, :columns]
    scale = json.loads((steps / "fields/scale.json").read_text())
    grey_step = (scale["white"] - scale["black"]) / 255

    assert len(list(steps.glob("poolscale/*/*.png"))) == len(truth) * factor**2
    with Image.open(steps / "poolscale/000007/0001.png") as image:
        pooled = scale["black"] + np.asarray(image) * grey_step
    assert pooled == pytest.approx(truth[7, ::factor, 1::factor], abs=0.51 * grey_step)

    best = json.loads((steps / "autoencoder/best.json").read_text())["metrics"]["val_loss"]
    assert best == min(float(row["val_loss"]) for row in read_results(out / "sweeps/autoencoder"))
    with (steps / "autoencoder/curve.csv").open() as curve:
        assert best == min(float(point["val_loss"]) for point in csv.DictReader(curve))

    fields, start = np.load(steps / "forecast/forecasts.npz"), len(truth) * 85 // 100
    assert abs(fields["actual"] - truth[start:]).max() < 0.51 * grey_step
    assert abs(fields["persistence"] - truth[start - 1 : -1]).max() < 0.51 * grey_step
    assert "data:image/png;base64," in (out / "report.html").read_text().partition("</main>")[0]
    return {name: np.sqrt(np.mean((fields[name] - truth[start:]) ** 2)) for name in fields}
