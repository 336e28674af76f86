import itertools

import keras
import numpy as np
import pytest
import tensorflow as tf

from mltasks.antenna.losses import window_losses
from mltasks.antenna.networks import build_network, with_activation
from mltasks.antenna.settings import ACTIVATIONS, LOSSES, OPTIMIZERS, Settings
from mltasks.antenna.training_loop import TrainingLoop
from tests.mltasks.antenna.training import commuters, examples_of, inputs_of

pytestmark = pytest.mark.tensorflow

TINY = {"model": "rnn", "n_steps": 2, "embed_dim": 4, "units": 4, "batch_size": 32}
BETAS = {"beta1": 0.8, "beta2": 0.95}
CASES = {
    **{
        name: {"optimizer": name.lower(), "lr": 0.05, **{beta: BETAS[beta] for beta in betas}}
        for name, betas in OPTIMIZERS.items()
    },
    "lstm": {"model": "lstm", "n_steps": 3, "hidden": 5},
    "cnn": {"model": "cnn", "n_steps": 3},
    "gru": {"model": "gru", "n_steps": 2, "layers": 2},
    "long window": {"model": "rnn", "n_steps": 13},
}


@pytest.mark.parametrize("case", CASES)
def test_compiled_loop_follows_stock_fit(case, monkeypatch):
    # 80 windows then make two calls, the second of them with half a batch.
    monkeypatch.setattr("mltasks.antenna.training_loop._WINDOWS_PER_CALL", 64)
    settings, dataset = Settings(**TINY | CASES[case]), commuters()
    last_rows = dataset.targets(dataset.training, settings.n_steps)[:80] - 1
    examples = examples_of(dataset, settings, last_rows)
    stock = build_network(settings, examples, stock=True)
    start = stock.get_weights()

    program = TrainingLoop(settings, examples)
    program.train(examples, np.arange(40))  # An earlier trial, which must leave no trace.
    program.start(stock, settings.lr)
    losses = [program.train(examples, np.arange(80)) for _ in range(2)]

    model = with_activation(stock, "softmax")
    optimizer = getattr(keras.optimizers, case if case in OPTIMIZERS else "Adam")
    model.compile(
        optimizer(**settings.optimizer_arguments()), "categorical_crossentropy", run_eagerly=True
    )
    wanted = keras.utils.to_categorical(examples.labels, examples.choices)
    cells = inputs_of(examples)["cells"]
    fit = model.fit(cells, wanted, batch_size=32, epochs=2, shuffle=False, verbose=0)

    assert losses == pytest.approx(fit.history["loss"], rel=1e-5)
    for before, ours, theirs in zip(
        start, program.network.get_weights(), stock.get_weights(), strict=True
    ):
        assert np.linalg.norm(ours - theirs) <= 0.01 * np.linalg.norm(theirs - before) + 1e-7


def test_each_activation_and_loss_gives_keras_own_value():
    scores = np.random.default_rng(0).normal(0.5, size=(8, 9)).astype(np.float32)
    labels = np.arange(8)
    for activation, loss in itertools.product(ACTIVATIONS, LOSSES):
        outputs = keras.activations.get(activation)(tf.constant(scores)).numpy()
        expected = keras.losses.get(loss)(np.eye(8, 9, dtype=np.float32), outputs)
        settings = Settings(activation=activation, loss=loss)
        found = window_losses(settings, tf.constant(scores), labels)
        assert found.numpy() == pytest.approx(expected.numpy(), rel=1e-4), (activation, loss)
