import numpy as np
import pytest

from mltasks.antenna.evaluation import Outcomes
from mltasks.antenna.fitting import Checkpoint, FitProgress

pytestmark = pytest.mark.tensorflow


def progress_of(*accuracies):
    progress = FitProgress()
    for accuracy in accuracies:
        progress.add({"val_accuracy": accuracy}, [np.array([accuracy])], Outcomes(*np.ones((3, 1))))
    return progress


@pytest.mark.parametrize(
    ("accuracies", "finished"),
    [
        ((0.5, 0.4), False),
        ((0.5, 0.4, 0.4), True),
        ((0.5, 0.5004, 0.5008), True),
        ((0.5, 0.5006, 0.5012), False),
        ((0.5, 0.4, 0.6, 0.4), False),
    ],
)
def test_patience_counts_epochs_without_a_gain_of_a_thousandth(accuracies, finished):
    assert progress_of(*accuracies).is_finished(epochs=10, patience=2) is finished


def test_first_of_the_best_epochs_is_kept():
    progress = progress_of(0.1, 0.3, 0.3, 0.2)
    assert (progress.best_epoch, progress.best_weights) == (2, [0.3])


@pytest.mark.parametrize("kept", [0, 0.5, 0.99])
def test_torn_checkpoint_counts_as_none(tmp_path, kept):
    path = tmp_path / "checkpoint"
    Checkpoint(path).save(progress_of(0.5), [np.arange(n) for n in range(12)])
    _, state = Checkpoint(path).load()
    assert [len(array) for array in state] == list(range(12))
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * kept)])
    assert Checkpoint(path).load() is None


def test_a_released_checkpoint_counts_as_none(tmp_path):
    np.savez(tmp_path / "old.npz", curve=np.array("[]"), hits=np.zeros((1, 5)))
    assert Checkpoint(tmp_path / "old.npz").load() is None


def test_checkpoints_are_spaced_by_what_they_cost(tmp_path, monkeypatch):
    clock, saves = [0.0], []
    monkeypatch.setattr("mltasks.antenna.fitting.monotonic", lambda: clock[0])

    def slow_state():
        saves.append(clock[0])
        clock[0] += 1
        return []

    checkpoint = Checkpoint(tmp_path / "checkpoint")
    for clock[0] in range(0, 120, 10):
        checkpoint.save_if_due(progress_of(0.5), slow_state)
    assert saves == [10, 60, 110]
