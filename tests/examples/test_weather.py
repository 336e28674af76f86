import importlib
import json
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from tests.command_line import rayrig
from tests.examples.weather import check_forecast

EXAMPLE = Path(__file__).parents[2] / "examples/weather"


@pytest.fixture
def example(monkeypatch):
    """Imports one of the example's modules, whose plain names must not outlive the test."""
    monkeypatch.syspath_prepend(EXAMPLE)
    yield importlib.import_module
    for path in EXAMPLE.glob("*.py"):
        sys.modules.pop(path.stem, None)


def reanalysis(times=60):
    """Laid out as ERA5's downloads are, on a grid that no factor divides."""
    step, y, x = np.ogrid[:times, :13, :19]
    axes = {
        "valid_time": pd.date_range("2020-01-01", periods=times, freq="h"),
        "latitude": np.linspace(55, 52, 13),
        "longitude": np.linspace(0, 4.5, 19),
    }
    t2m = xr.DataArray(280 + 0.3 * y + 4 * np.sin(0.4 * x - 0.9 * step), axes, attrs={"units": "K"})
    return xr.Dataset({"msl": t2m * 0 + 101_325, "t2m": t2m})


@pytest.mark.parametrize("factor", [1, 2, 3])
def test_poolscaling_takes_every_pixel_once(example, factor):
    module, image = example("poolscale"), np.arange(7 * 13).reshape(7, 13)
    pooled = np.array(module.poolscale(image, factor))
    assert pooled.shape == (factor**2, 7 // factor, 13 // factor)
    assert pooled[-1, 1, 1] == image[2 * factor - 1, 2 * factor - 1]
    assert (module.interleave(pooled) == image[: 7 - 7 % factor, : 13 - 13 % factor]).all()


def test_packed_files_of_a_folder_are_joined_in_time_with_north_on_top(example, tmp_path):
    clean = reanalysis()
    saved = clean.sortby("latitude").expand_dims("level").transpose(..., "valid_time")
    packing = {"t2m": {"dtype": "int16", "scale_factor": 1e-3, "add_offset": 280, "_FillValue": -1}}
    for name, times, engine in (("b", slice(30), "scipy"), ("a", slice(30, 60), "h5netcdf")):
        part = saved.isel(valid_time=times)
        part.to_netcdf(tmp_path / f"{name}.nc", engine=engine, encoding=packing)
    fields = example("fields").read_fields(tmp_path, "t2m")
    assert fields.fillna(clean.t2m).to_numpy() == pytest.approx(clean.t2m.to_numpy(), abs=1e-3)
    with pytest.raises(ValueError, match=r"no variable t2 .*: msl, t2m"):
        example("fields").read_fields(tmp_path, "t2")


def test_synthetic_fields_say_that_they_are(example, tmp_path):
    example("fields").to_images({"netcdf": "", "variable": ""}, SimpleNamespace(dir=tmp_path))
    assert "Synthetic" in xr.load_dataset(tmp_path / "synthetic.nc").attrs["title"]
    assert "Synthetic" in json.loads((tmp_path / "scale.json").read_text())["label"]


@pytest.mark.long
def test_no_window_holds_its_own_target_or_a_later_time(example):
    codes = np.arange(20.0).reshape(10, 2, 1)  # Twice the time, plus the offset.
    before, targets = example("forecast").windows(codes, slice(7, 9), 3)
    assert targets[:, 0].tolist() == [14, 15, 16, 17]
    assert (before[..., 0] == targets - [6, 4, 2]).all()


@pytest.mark.long
def test_flow_forecasts_the_users_own_netcdf(tmp_path):
    reanalysis(times=120).to_netcdf(tmp_path / "my era5.nc")
    shutil.copytree(EXAMPLE, tmp_path / "weather")
    (tmp_path / "weather/autoencoders.csv").write_text("code_size,filters,lr,epochs\n4,8,0.01,12\n")
    settings = ("fields.netcdf=my era5.nc", "fields.variable=t2m", "poolscale.factor=3")

    rayrig("flow", "weather/flow.yml", *(f"--set={each}" for each in settings), cwd=tmp_path)

    errors = check_forecast(tmp_path / "runs/flow", tmp_path / "my era5.nc", "t2m", factor=3)
    assert errors["lstm"] < 0.5 * errors["persistence"]
