import importlib
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import ndimage, spatial
from skimage import filters, io

EXAMPLE = Path(__file__).parents[2] / "examples" / "images"


@pytest.fixture
def example(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLE)
    return importlib.import_module("analyse")


@pytest.mark.parametrize(("seed", "objects"), [(1, 1), (2, 30), (3, 60)])
def test_both_methods_find_every_generated_cell_where_it_is(example, tmp_path, seed, objects):
    params = {"image": seed, "objects": objects, "side": 512}
    counts = example.analyse(params, SimpleNamespace(dir=tmp_path))
    assert counts == {"count_error": 0, "segments": objects, "blobs": objects}
    found = pd.read_csv(tmp_path / "segments.csv")[["row", "column"]]
    distances, _ = spatial.KDTree(found).query(example.generate(seed, objects, 512)[1])
    assert distances.max() < 3


def test_a_threshold_alone_would_miss_the_cells_that_touch(example):
    picture, centres = example.generate(3, 60, 512)
    smooth = filters.gaussian(picture, 2)
    assert ndimage.label(smooth > filters.threshold_otsu(smooth))[1] < len(centres)


def test_a_file_is_counted_too(example, tmp_path):
    picture, _ = example.generate(4, 12, 256)
    io.imsave(tmp_path / "cells.png", np.uint8(255 * picture.clip(0, 1)))
    counts = example.analyse({"image": str(tmp_path / "cells.png")}, SimpleNamespace(dir=tmp_path))
    assert counts == {"segments": 12, "blobs": 12}
