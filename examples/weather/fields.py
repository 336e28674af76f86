"""NetCDF fields to grey PNGs, one for each time, all on one scale."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from series import periods, write_grey
from synthetic import write_synthetic

FEWEST_TIMES = 40
HEADROOM = 0.1  # Of the training period's range, for later fields that go beyond it.


def to_images(params: dict[str, Any], trial: Any) -> dict[str, object]:
    source = Path(params["netcdf"] or trial.dir / "synthetic.nc")
    if not params["netcdf"]:
        write_synthetic(source)
    fields = read_fields(source, params["variable"])
    training = fields[periods(len(fields))[0]]
    low, high = float(training.min()), float(training.max())
    if not low < high:
        raise ValueError(f"{fields.name} in {source.name} does not vary. Set another variable.")
    low, high = low - HEADROOM * (high - low), high + HEADROOM * (high - low)
    grey = (fields.fillna(float(training.mean())).to_numpy() - low) / (high - low) * 255
    for index, pixels in enumerate(grey.round().clip(0, 255)):
        write_grey(trial.dir / f"{index:06}.png", pixels)
    scale = {
        "black": low,
        "white": high,
        "units": fields.attrs.get("units", ""),
        "label": f"{fields.attrs.get('long_name', fields.name)} ({source.name})",
    }
    (trial.dir / "scale.json").write_text(json.dumps(scale))
    return {"fields": len(fields), "source": source.name}


def read_fields(source: Path, variable: str) -> xr.DataArray:
    """By time, row and column, with the north on top. A folder's files are joined."""
    if not (files := sorted(source.glob("*.nc*")) if source.is_dir() else [source]):
        raise FileNotFoundError(f"{source.name} holds no .nc file.")
    parts = [_variable(xr.load_dataset(file), variable, file.name) for file in files]
    time, row, _ = parts[0].dims
    fields = xr.concat(parts, time).sortby(time).sortby(row, ascending=row not in parts[0].coords)
    if len(fields) < FEWEST_TIMES:
        raise ValueError(f"{source.name} has {len(fields)} times; {FEWEST_TIMES} are needed.")
    return fields


def _variable(dataset: xr.Dataset, name: str, file: str) -> xr.DataArray:
    usable = {}
    for key, values in dataset.data_vars.items():
        times = [axis for axis in values.dims if "time" in str(axis).lower()] or values.dims[:1]
        values = values.squeeze([a for a, n in values.sizes.items() if n == 1 and a not in times])
        if values.ndim == 3:
            usable[str(key)] = values.transpose(times[0], ...).astype(np.float64)
    if not usable or (name and name not in usable):
        raise ValueError(
            f"{file} has no variable {name} over time and two more axes. "
            f"Those that are: {', '.join(usable) or 'none; select one level first'}."
        )
    return usable[name or next(iter(usable))]
