"""A prediction uses nothing from its target's row or later, and the test part steers nothing."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mltasks.antenna.examples import Encoder
from mltasks.antenna.predictor import forecast
from mltasks.antenna.saved_model import ModelCard
from mltasks.antenna.settings import Settings
from tests.mltasks.antenna.training import POINTER, SMALL, Trial, commuters, dataset_of

pytestmark = pytest.mark.tensorflow

both_kinds = pytest.mark.parametrize(
    "params", [SMALL | {"word2vec": True}, POINTER], ids=["sequence", "pointer"]
)


def altered(dataset, rows):
    """These rows get other cells and later times."""
    rng = np.random.default_rng(0)
    others = rng.integers(len(dataset.cell_names), size=len(dataset))
    delay = 30 * 3_600_000
    times = None if dataset.times is None else dataset.times + rows * delay
    return replace(dataset, cells=np.where(rows, others, dataset.cells), times=times)


@both_kinds
def test_altering_a_target_and_later_rows_leaves_its_prediction_unchanged(tmp_path, params):
    dataset = commuters()
    target = dataset.validation_targets(2)[400]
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


@both_kinds
def test_test_part_affects_neither_training_nor_validation(tmp_path, params):
    dataset, params = commuters(), params | {"test_share": 0.1}
    first = Trial(tmp_path / "first").run(params, dataset)
    second = Trial(tmp_path / "second").run(params, altered(dataset, dataset.testing(0.1)))
    assert {name for name in first if first[name] != second[name]} == {
        "test_accuracy", "test_repeat_last", "test_markov", "test_markov_online", "test_verdict",
    }  # fmt: skip
    assert second["test_accuracy"] < 0.1 < 0.5 < first["test_accuracy"]


@both_kinds
def test_no_model_beats_chance_on_independent_random_cells(tmp_path, params):
    rng = np.random.default_rng(0)
    times = rng.integers(1, 10**6, size=(4, 2000)).cumsum(axis=1).ravel()
    dataset = dataset_of(rng.integers(10, size=8000), np.arange(8000) // 2000, times)
    metrics = Trial(tmp_path).run(params, dataset)
    three_deviations = 3 * np.sqrt(0.1 * 0.9 / 2000)
    assert metrics["val_accuracy"] == pytest.approx(0.1, abs=three_deviations)


@settings(max_examples=40)
@given(
    rows=st.lists(
        st.tuples(st.integers(0, 2), st.integers(0, 40), st.integers(0, 4)), min_size=1, max_size=40
    ),
    timed=st.booleans(),
    data=st.data(),
)
def test_pointer_inputs_are_the_same_if_the_dataset_ends_with_the_window(rows, timed, data):
    users, hours, cells = np.array(sorted(rows, key=lambda row: row[:2])).T
    times = hours * 3_600_000 if timed else None
    last = data.draw(st.integers(0, len(rows) - 1))
    earlier = np.arange(len(rows)) <= last
    known = (times < times[last]) | ((times == times[last]) & earlier) if timed else earlier

    encoder = Encoder(Settings(model="pointer", n_steps=1), [])
    whole = encoder.encode(dataset_of(cells, users, times), np.array([last]), np.ones_like(known))
    past = dataset_of(cells[known], users[known], times[known] if timed else None)
    cut = encoder.encode(past, np.array([known[:last].sum()]), known[known])
    for found, expected in zip(
        (whole.choices, *whole.inputs), (cut.choices, *cut.inputs), strict=True
    ):
        np.testing.assert_array_equal(found, expected)
