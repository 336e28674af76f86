import json
from dataclasses import fields

import keras
import numpy as np
import pytest

from mltasks.antenna.settings import Settings
from mltasks.antenna.training_loop import TrainingLoop
from tests.mltasks.antenna.training import COPY, POINTER, SMALL, Stop, Trial, commuters, dataset_of

pytestmark = pytest.mark.tensorflow

CHANGES = {
    "word2vec": True,
    "epochs": 3,
    "lr": 0.01,
    "seed": 1,
    "test_share": 0.1,
    "copy": True,
    "model": "gru",
    "n_steps": 1,
    "batch_size": 50,
    "embed_dim": 8,
    "units": 8,
    "layers": 2,
    "hidden": 8,
    "dropout": 0.3,
    "activation": "sigmoid",
    "loss": "mean_squared_error",
    "optimizer": "rmsprop",
    "beta1": 0.5,
    "beta2": 0.9,
}


@pytest.fixture(scope="module")
def plain_curve(tmp_path_factory):
    trial = Trial(tmp_path_factory.mktemp("plain"))
    trial.run(SMALL)
    return trial.curve


def test_same_seed_gives_the_same_curve_whatever_ran_before(tmp_path, plain_curve):
    Trial(tmp_path / "other").run(SMALL | {"seed": 7, "lr": 0.5, "word2vec": True})
    again = Trial(tmp_path / "again")
    again.run(SMALL)
    assert again.curve == plain_curve


def test_patience_stops_a_trial_that_does_not_improve(tmp_path):
    metrics = Trial(tmp_path).run(SMALL | {"lr": 1e-12, "epochs": 9, "patience": 2})
    assert (metrics["best_epoch"], metrics["epochs_run"]) == (1, 3)


def test_divergence_fails_the_trial_with_its_fix(tmp_path):
    with pytest.raises(FloatingPointError, match=r"diverged in epoch 1\. Lower lr"):
        Trial(tmp_path).run(SMALL | {"lr": 1e38})


def test_result_says_when_the_model_loses_to_a_baseline(tmp_path):
    metrics = Trial(tmp_path).run(SMALL | {"lr": 1e-12})
    gap = 100 * (metrics["markov"] - metrics["val_accuracy"])
    assert metrics["verdict"] == f"loses to markov by {gap:.2f} points"


def test_gpu_trial_never_falls_back_to_the_cpu(tmp_path, monkeypatch):
    monkeypatch.setattr("tensorflow.config.list_physical_devices", lambda _: [])
    trial = Trial(tmp_path, gpus=0.5)
    with pytest.raises(RuntimeError, match="asks for a GPU, but TensorFlow"):
        trial.run(SMALL)
    assert trial.curve == []


def test_no_setting_is_left_out_of_these_tests():
    assert {*CHANGES, "patience"} == {field.name for field in fields(Settings)}


@pytest.mark.parametrize("column", CHANGES)
def test_every_column_changes_the_training(tmp_path, plain_curve, column):
    trial = Trial(tmp_path)
    trial.run(SMALL | {column: CHANGES[column]})
    last, plain = trial.curve[-1], plain_curve[-1]
    assert last["val_loss"] != pytest.approx(plain["val_loss"], rel=1e-4)


@pytest.mark.parametrize("model", ["lstm", "cnn", "rnn", "gru"])
@pytest.mark.parametrize("word2vec", [True, False])
def test_models_1_to_8_beat_the_baselines_and_load_in_plain_keras(tmp_path, model, word2vec):
    metrics = Trial(tmp_path).run(SMALL | {"model": model, "word2vec": word2vec, "epochs": 8})
    assert metrics["val_accuracy"] > metrics["markov"] + 0.1
    assert metrics["verdict"].startswith("beats markov by")
    assert metrics["device"] == "CPU"

    saved = keras.saving.load_model(tmp_path / "model.keras")
    assert all(type(layer).__module__.startswith("keras.") for layer in saved.layers)
    vocabulary = json.loads((tmp_path / "model.json").read_text())["vocabulary"]
    dataset = commuters()
    names = np.array(dataset.cell_names)
    tokens = np.array([[*vocabulary, name].index(name) for name in names])
    targets = dataset.targets(~dataset.training, 2)
    outputs = saved(tokens[dataset.cells[dataset.windows(targets - 1, 2)]]).numpy()
    hits = np.array(vocabulary)[outputs.argmax(axis=1)] == names[dataset.cells[targets]]
    assert hits.mean() == pytest.approx(metrics["val_accuracy"], abs=1 / len(targets))
    assert outputs.sum(axis=1) == pytest.approx(1, abs=1e-4)

    by_rank = np.array(vocabulary)[np.argsort(-outputs, axis=1)]
    true, present = (names[dataset.cells[rows], None] for rows in (targets, targets - 1))
    assert metrics["val_mrr"] == pytest.approx(
        ((by_rank == true) / np.arange(1, len(vocabulary) + 1)).sum(axis=1).mean(), abs=1e-3
    )
    first_other = np.where(by_rank[:, :1] == present, by_rank[:, 1:2], by_rank[:, :1])
    on_moves = (first_other == true)[true != present].mean()
    assert metrics["val_handover_accuracy"] == pytest.approx(on_moves, abs=1e-3)
    given = (outputs * (np.array(vocabulary) == true)).sum(axis=1)
    log_loss = -np.log(0.99 * given + 0.01 / len(names)).mean()
    assert metrics["val_log_loss"] == pytest.approx(log_loss, rel=1e-4)


def test_retry_goes_on_from_its_checkpoint_to_the_same_result(tmp_path, monkeypatch):
    monkeypatch.setattr("mltasks.antenna.fitting._FIRST_CHECKPOINT_SECONDS", 0)
    params = SMALL | {"dropout": 0.3, "epochs": 3}
    whole = Trial(tmp_path / "whole")
    expected = whole.run(params)
    cut = Trial(tmp_path / "cut", stop_after=1)
    with pytest.raises(Stop):
        cut.run(params)
    assert (cut.dir / "model.keras").is_file()

    passes, train = [], TrainingLoop.train
    monkeypatch.setattr(TrainingLoop, "train", lambda *args: passes.append(1) or train(*args))
    retry = Trial(tmp_path / "retry")
    cut.checkpoint.rename(retry.checkpoint)
    assert retry.run(params) == expected
    assert retry.curve == whole.curve
    assert (len(passes), retry.inherited) == (2, None)


@pytest.mark.parametrize("params", [SMALL | {"dropout": 0.3}, COPY], ids=["plain", "copy"])
def test_a_longer_trial_goes_on_from_a_shorter_one_to_its_own_result(tmp_path, params, monkeypatch):
    whole = Trial(tmp_path / "whole")
    expected = whole.run(params | {"epochs": 3})
    short, long = Trial(tmp_path / "short", is_continued=True), Trial(tmp_path / "long")
    short.run(params | {"epochs": 2})
    short.checkpoint.rename(long.checkpoint)

    passes, train = [], TrainingLoop.train
    monkeypatch.setattr(TrainingLoop, "train", lambda *args: passes.append(1) or train(*args))
    assert long.run(params | {"epochs": 3}) == expected
    epochs, *times = long.inherited
    assert (long.curve, len(passes), epochs) == (whole.curve, 1, 2)
    assert min(times) > 0


@pytest.mark.parametrize("params", [POINTER, COPY], ids=["pointer", "copy"])
def test_candidates_name_cells_that_training_never_saw(tmp_path, params):
    """Every 60 rows the phone moves to a new round of six cells."""
    rows = np.arange(2400)
    metrics = Trial(tmp_path).run(params, dataset_of(rows // 60 * 6 + rows % 6))
    assert metrics["val_unseen_share"] == 1
    assert metrics["val_accuracy"] > 0.85


def test_validation_part_without_a_known_cell_scores_zero(tmp_path):
    metrics = Trial(tmp_path).run(SMALL, dataset_of([0, 1, 2] * 3 + [3, 4, 5]))
    assert (metrics["val_accuracy"], metrics["val_unseen_share"]) == (0, 1)


@pytest.mark.long
def test_worker_memory_stays_flat_over_200_trials(tmp_path):
    import psutil

    sizes = []
    for seed in range(200):
        params = SMALL | {"seed": seed, "lr": 0.001 * (seed + 1), "units": 16 + seed % 4}
        Trial(tmp_path / str(seed)).run(params)
        sizes.append(psutil.Process().memory_info().rss)
    assert sizes[-1] < 1.05 * sizes[19]
