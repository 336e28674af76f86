"""A prediction uses nothing from its target's row or later, and the test part steers nothing."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mltasks.antenna.data.dataset import Mark
from mltasks.antenna.predictor import forecast
from mltasks.antenna.saved_model import ModelCard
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
    with_coordinates,
)

pytestmark = pytest.mark.tensorflow

KINDS = {
    "sequence": (SMALL | {"word2vec": True}, False),
    "pointer": (POINTER, False),
    "copy": (COPY, False),
    "sequence with features": (SMALL, True),
    "copy with features": (COPY, True),
}


@pytest.fixture(params=KINDS)
def kind(request):
    """A model's parameters, and a dataset for it."""
    params, has_features = KINDS[request.param]
    return params, with_coordinates(commuters("signaldbm")) if has_features else commuters()


def altered(dataset, rows):
    """These rows get other cells, other features and later times."""
    rng = np.random.default_rng(0)
    others = rng.integers(len(dataset.cell_names), size=len(dataset))
    return replace(
        dataset,
        cells=np.where(rows, others, dataset.cells),
        times=dataset.times + rows * 30 * 3_600_000,
        features={name: values + rows * others for name, values in dataset.features.items()},
    )


def with_own_split(dataset):
    """By each user's rows: history, training, history, validation and test."""
    place = dataset.positions / np.bincount(dataset.users)[dataset.users]
    marks = np.array([Mark.HISTORY, Mark.TRAIN, Mark.HISTORY, Mark.VALIDATE, Mark.TEST], np.int8)
    return replace(dataset, marks=marks[np.digitize(place, [0.05, 0.7, 0.75, 0.9])])


def test_altering_a_target_and_later_rows_leaves_its_prediction_unchanged(tmp_path, kind):
    params, dataset = kind
    target = dataset.targets(~dataset.training, 2)[400]
    later = (dataset.times >= dataset.times[target]) & ~dataset.training
    guesses = []
    for name, version in {"before": dataset, "after": altered(dataset, later)}.items():
        Trial(tmp_path / name).run(params | {"epochs": 1}, version)
        model = tmp_path / name / "model.keras"
        guesses.append(forecast(model, ModelCard.read(model), version, top=5).validation)

    def after(row):
        return [[guess for guess in version if guess.after == row] for version in guesses]

    unaltered, changed = after(target - 1)
    assert unaltered == changed != []
    unaltered, changed = after(target + 1)
    assert unaltered != changed


@pytest.mark.parametrize("has_own_split", [False, True], ids=["test_share", "split"])
def test_test_part_affects_neither_training_nor_validation(tmp_path, kind, has_own_split):
    params, dataset = kind
    if has_own_split:
        dataset = with_own_split(dataset)
    else:
        params = params | {"test_share": 0.1}
    first = Trial(tmp_path / "first").run(params, dataset)
    second = Trial(tmp_path / "second").run(params, altered(dataset, dataset.testing(0.1)))
    changed = {name for name in first if first[name] != second[name]}
    assert changed == {name for name in first if name.startswith("test_")}
    assert second["test_accuracy"] < 0.1 < 0.5 < first["test_accuracy"]


def test_rows_marked_val_do_not_affect_training(tmp_path, kind):
    params, dataset = kind[0], with_own_split(kind[1])
    first, second = Trial(tmp_path / "first"), Trial(tmp_path / "second")
    first.run(params, dataset)
    second.run(params, altered(dataset, dataset.marks >= Mark.VALIDATE))
    assert [epoch["loss"] for epoch in first.curve] == [epoch["loss"] for epoch in second.curve]
    assert second.curve[-1]["val_accuracy"] < 0.1 < first.curve[-1]["val_accuracy"]


def test_no_model_beats_chance_on_independent_random_cells(tmp_path, kind):
    """Each feature gives away its own row's cell."""
    params, names = kind[0], kind[1].features
    rng = np.random.default_rng(0)
    times = rng.integers(1, 10**6, size=(4, 2000)).cumsum(axis=1).ravel()
    cells = rng.integers(10, size=8000)
    features = dict.fromkeys(names, cells.astype(float))
    dataset = dataset_of(cells, np.arange(8000) // 2000, times, features=features)
    metrics = Trial(tmp_path).run(params, dataset)
    three_deviations = 3 * np.sqrt(0.1 * 0.9 / 2000)
    assert metrics["val_accuracy"] == pytest.approx(0.1, abs=three_deviations)
    assert metrics["val_log_loss"] > np.log(10) - 0.01


@settings(max_examples=40)
@given(
    rows=st.lists(
        st.tuples(*(st.integers(0, most) for most in (2, 40, 4, 3, 3))), min_size=1, max_size=40
    ),
    timed=st.booleans(),
    data=st.data(),
)
@pytest.mark.parametrize("model", [{"model": "pointer"}, {"copy": True}], ids=str)
def test_inputs_are_the_same_if_the_dataset_ends_with_the_window(model, rows, timed, data):
    users, ticks, cells, *numbers = np.array(sorted(rows, key=lambda row: row[:2])).T
    times = ticks**2 * 100_000 if timed else None
    lat, lon = np.where(np.array(numbers) == 3, np.nan, numbers)
    last = data.draw(st.integers(0, len(rows) - 1))
    earlier = np.arange(len(rows)) <= last
    known = (times < times[last]) | ((times == times[last]) & earlier) if timed else earlier

    def inputs(kept):
        features = {"lat": lat[kept], "lon": lon[kept]}
        dataset = dataset_of(cells[kept], users[kept], times[kept] if timed else None)
        dataset = replace(dataset, features=features)
        vocabulary = ["c0", "c1"] if "copy" in model else []
        last_rows = [kept[:last].sum()]
        examples = examples_of(dataset, Settings(**model, n_steps=3), last_rows, vocabulary)
        return {"names": examples.candidates, **inputs_of(examples)}

    np.testing.assert_equal(inputs(np.ones_like(known)), inputs(known))
