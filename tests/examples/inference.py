"""The batch-inference example, run as its user runs it and checked against one process."""

import importlib
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.sweeping import read_results

EXAMPLE = Path(__file__).parents[2] / "examples" / "inference"


def run_example(folder, *options, grid=None):
    """In a copy, which leaves the repository as it is. Gives the copy and the run folder."""
    code = shutil.copytree(EXAMPLE, folder / "inference")
    if grid:
        (code / "grid.csv").write_text(grid)
    subprocess.run([sys.executable, code / "run.py", *map(str, options)], cwd=folder, check=True)
    return code, folder / "runs" / "inference"


def check_predictions(code, out):
    expected = in_one_process(code)
    for result in read_results(out):
        found = pd.read_parquet(out / "trials" / result["trial"] / "predictions.parquet")
        found = found.set_index(found["path"].map(lambda path: Path(path).name)).sort_index()
        assert found["label"].to_dict() == expected["label"].to_dict()
        assert len(found) == int(result["items"]) == len(expected)
        assert np.allclose(found["probability"], expected["probability"], atol=1e-4)
    assert expected["label"].filter(like="cat-").str.contains("cat").all()
    assert expected["label"].filter(like="coffee-").str.contains("espresso|cup").all()


def in_one_process(code):
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(code)
        classify = importlib.import_module("classify")
    network, names = classify.resnet.load(code / "data" / "resnet-50")
    files = sorted((code / "data" / "images").iterdir())
    rows = [classify.preprocess({"path": file}) for file in files]
    chances = network.predict(np.stack([row["pixels"] for row in rows]), verbose=0)
    table = {"label": np.array(names)[chances.argmax(axis=1)], "probability": chances.max(axis=1)}
    return pd.DataFrame(table, index=[file.name for file in files])
