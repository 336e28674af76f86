import keras
import numpy as np
import pytest

from mltasks.antenna.encoder import Encoder, vocabulary_of
from mltasks.antenna.networks import build_network
from mltasks.antenna.predictor import forecast
from mltasks.antenna.saved_model import ModelCard
from mltasks.antenna.settings import Settings
from mltasks.antenna.split import Split
from tests.mltasks.antenna.training import (
    COPY,
    POINTER,
    Trial,
    commuters,
    dataset_of,
    examples_of,
    inputs_of,
)

pytestmark = pytest.mark.tensorflow


@pytest.mark.parametrize("model", ["lstm", "cnn", "rnn", "gru"])
def test_each_model_with_copy_wins_and_loads_in_plain_keras(tmp_path, model):
    params = COPY | {"model": model, "word2vec": model == "lstm"}
    metrics = Trial(tmp_path).run(params)
    assert metrics["val_accuracy"] > metrics["markov"] + 0.3
    assert metrics["val_log_loss"] < metrics["baseline_log_loss"]

    saved = keras.saving.load_model(tmp_path / "model.keras")
    assert all(type(layer).__module__.startswith("keras.") for layer in saved.layers)
    dataset = commuters()
    last_rows = dataset.targets(~dataset.training, 2) - 1
    examples = examples_of(dataset, Settings.from_params(params), last_rows)
    outputs = saved(list(inputs_of(examples).values())).numpy()
    hits = outputs[:, :-1].argmax(axis=1) == examples.labels
    assert hits.mean() == pytest.approx(metrics["val_accuracy"], abs=1 / len(hits))


def test_copy_learns_a_rule_that_the_counts_do_not_show(tmp_path):
    """The next cell is a function of the cell before the last, three times in four."""
    rng = np.random.default_rng(0)
    rule, cells = rng.permutation(60), [0, 1]
    for _ in range(5000):
        cells.append(rule[cells[-2]] if rng.random() < 0.75 else rng.integers(60))
    dataset = dataset_of(cells, np.arange(len(cells)) // 100)
    copy, pointer = (
        Trial(tmp_path / each["model"]).run(each | {"epochs": 5}, dataset)["val_accuracy"]
        for each in (COPY, POINTER)
    )
    assert copy > pointer + 0.1


@pytest.mark.parametrize("cells", [3, 40], ids=["all are candidates", "some are not"])
def test_each_known_cell_is_named_once(tmp_path, cells):
    dataset = dataset_of(np.random.default_rng(0).integers(cells, size=600))
    Trial(tmp_path).run(COPY | {"epochs": 1}, dataset)
    model = tmp_path / "model.keras"
    upcoming = forecast(model, ModelCard.read(model), dataset, top=1000).upcoming
    assert sorted(each.cell for each in upcoming) == sorted(dataset.cell_names)
    assert [each.rank for each in upcoming] == list(range(1, cells + 1))
    assert 0.8 < sum(each.probability for each in upcoming) < 1.0001


@pytest.mark.parametrize("rows", [8, 400])
def test_a_tenth_of_the_training_windows_is_new_to_the_plain_model(rows):
    dataset, settings = dataset_of([0, 1] * 1000, np.arange(2000) // rows), Settings(copy=True)
    examples = Encoder(dataset, settings, ["c0", "c1"]).encode(Split.of(dataset, settings).training)
    is_new = inputs_of(examples)["is_new"][:, 0]
    assert is_new.sum() == len(examples) // 10
    assert (is_new == (examples.plain_labels < 0)).all()


def test_only_the_commonest_cells_make_up_a_large_vocabulary(monkeypatch):
    monkeypatch.setattr("mltasks.antenna.encoder.MOST_CELLS_WITH_COPY", 2)
    dataset = dataset_of([3, 0, 1, 2, 2, 1, 4, 4])
    assert vocabulary_of(dataset, Settings(copy=True)) == ["c1", "c2"]
    assert vocabulary_of(dataset, Settings()) == ["c3", "c0", "c1", "c2"]


@pytest.mark.parametrize(
    "change",
    [
        {"n_steps": 3},
        {"units": 8},
        {"embed_dim": 8},
        {"layers": 2},
        {"hidden": 8},
        {"dropout": 0.5},
    ],
    ids=str,
)
def test_each_column_of_the_network_changes_a_model_with_copy(change):
    def scores(**changes):
        settings = Settings.from_params(COPY | changes)
        examples = examples_of(dataset_of([0, 1, 2, 0, 1, 2, 0, 1]), settings, [5])
        outputs = build_network(settings, examples)(examples.inputs(np.arange(1)), training=True)
        return np.hstack(outputs)

    assert (scores() == scores()).all()
    assert (scores(**change) != scores()).any()
