from dataclasses import replace

import numpy as np
import pytest

from mltasks.antenna import row_inputs
from mltasks.antenna.data.coordinates import coordinate_pairs
from mltasks.antenna.settings import Settings
from tests.mltasks.antenna.training import (
    COPY,
    POINTER,
    SMALL,
    Trial,
    commuters,
    dataset_of,
    examples_of,
    inputs_of,
)

pytestmark = pytest.mark.tensorflow

NAN = np.nan


@pytest.mark.parametrize(
    "params", [SMALL | {"epochs": 12}, POINTER, COPY], ids=["sequence", "pointer", "copy"]
)
def test_a_falling_signal_announces_the_handover(tmp_path, params):
    blind, told = (
        Trial(tmp_path / str(features)).run(params, commuters(features, users=6, fading=True))
        for features in (None, "signaldbm")
    )
    assert told["val_accuracy"] > blind["val_accuracy"] + 0.1
    assert told["val_move_accuracy"] > blind["val_move_accuracy"] + 0.2


def test_a_features_unit_and_a_few_wild_values_do_not_matter(tmp_path):
    plain = commuters("signaldbm", users=6, fading=True)
    odd = np.nan_to_num(1e6 + plain.features["signaldbm"] * 1e3, nan=1e12)
    accuracies = [
        Trial(tmp_path / str(number)).run(POINTER | {"epochs": 6}, dataset)["val_accuracy"]
        for number, dataset in enumerate([plain, replace(plain, features={"signaldbm": odd})])
    ]
    assert accuracies[1] == pytest.approx(accuracies[0], abs=0.03)


def test_a_gap_takes_the_same_users_last_value():
    values = np.array([NAN, 5, NAN, 8, NAN, 1])
    dataset = dataset_of([0] * 6, users=[0, 0, 0, 0, 1, 1], features={"signal": values})
    expected = [[NAN, NAN, 1], [5, NAN, 0], [5, NAN, 1], [8, 3, 0], [NAN, NAN, 1], [1, NAN, 0]]
    np.testing.assert_array_equal(row_inputs.features(dataset), expected)


@pytest.mark.parametrize(
    ("names", "pairs"),
    [
        ("lon lat speed", ["lat lon"]),
        ("Latitude Longitude", ["Latitude Longitude"]),
        ("LAT LNG CELLLAT CELLLNG", ["LAT LNG", "CELLLAT CELLLNG"]),
        ("lat_deg long_deg pos_x pos_y", ["lat_deg long_deg", "pos_y pos_x"]),
        ("easting northing", ["northing easting"]),
        ("latency longest rx_level cell_lat lon", []),
    ],
)
def test_coordinates_are_known_by_their_names(names, pairs):
    assert [f"{pair.north} {pair.east}" for pair in coordinate_pairs(names.split())] == pairs


def test_a_candidate_has_its_distance_and_lies_ahead_or_behind():
    """At 60 degrees north, across the date line, the phone goes east from cell 0 to cell 1."""
    lon, lat = np.array([[179.9, 60], [-179.9, 60], [-179.5, 60], [-179.9, 60.3]]).T
    cells = np.array([3, 1, 2, 0, 1])
    dataset = dataset_of(cells, features={"lon": lon[cells], "lat": lat[cells]})
    examples = examples_of(dataset, Settings(model="pointer", n_steps=2), [4])
    by_cell = dict(zip(examples.candidates[0], inputs_of(examples)["geometry"][0], strict=True))
    _, distances, cosines, *_ = np.array([by_cell[cell] for cell in (0, 2, 3)], dtype=float).T
    assert np.exp(distances) == pytest.approx([0.1, 0.2, 0.3], rel=0.01)
    assert cosines == pytest.approx([-1, 1, 0], abs=0.01)


def test_coordinates_let_a_model_prefer_the_cell_ahead(tmp_path):
    """Phones cross a large grid in straight lines, so no phone's own counts say where to."""
    rng = np.random.default_rng(0)
    ways = np.array([[1, 0], [0, 1], [-1, 0], [0, -1], [1, 1], [-1, -1], [1, -1], [-1, 1]])
    starts, headings = rng.integers(20, size=(300, 1, 2)), ways[rng.integers(8, size=(300, 1))]
    x, y = ((starts + headings * np.arange(8)[:, None]) % 20).reshape(-1, 2).T
    blind = dataset_of(x * 20 + y, users=np.arange(len(x)) // 8)
    told = replace(blind, features={"x": x * 1.0, "y": y * 1.0})
    without, with_coordinates = (
        Trial(tmp_path / str(number)).run(POINTER | {"epochs": 4}, dataset)["val_accuracy"]
        for number, dataset in enumerate([blind, told])
    )
    assert with_coordinates > without + 0.05
