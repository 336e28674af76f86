import math

import numpy as np
import pytest

from mltasks.antenna.baselines import baselines
from mltasks.antenna.settings import Settings
from mltasks.antenna.split import Split
from tests.mltasks.antenna.training import dataset_of


def marked(cells, marks, users=None):
    """The marks are - for history, and t, v and e for training, validation and test."""
    return dataset_of(cells, users, marks=np.array(["-tve".index(m) for m in marks], np.int8))


def test_every_marked_row_with_any_history_is_a_target():
    dataset = marked([0] * 9, "-tt-vevve", users=[0] * 6 + [1] * 3)
    split = Split.of(dataset, Settings(n_steps=5))
    targets = [part.targets.tolist() for part in (split.training, split.validation, split.test)]
    assert targets == [[1, 2], [4, 7], [5, 8]]
    assert dataset.windows(np.array([1, 7]), 4).tolist() == [[0, 0, 0, 1], [6, 6, 6, 7]]


def test_only_the_online_baseline_learns_from_rows_that_are_history():
    dataset = marked([0, 0, 1, 2, 1, 2], "tt---v")
    scores = baselines(dataset, Split.of(dataset, Settings()).validation)
    assert scores.accuracies == {"repeat_last": 0, "markov": 0, "markov_online": 1}


def test_the_online_baseline_learns_no_val_row_that_comes_after_a_test_row():
    dataset = marked([0, 1, 0, 5, 6, 5, 6], "ttt-evv")
    split = Split.of(dataset, Settings())
    assert baselines(dataset, split.test, after=split.validation).markov_online == 0


def test_history_after_a_later_part_is_hidden_from_the_earlier_ones():
    split = Split.of(marked([0] * 8, "-t-v-e-e"), Settings())
    assert [part.visible.sum() for part in (split.training, split.validation)] == [3, 5]


def test_moves_and_log_loss_agree_with_working_by_hand():
    dataset = marked([0, 0, 0, 1, 0, 1], "tttttv")
    scores = baselines(dataset, Split.of(dataset, Settings()).validation)
    assert (scores.baseline_move_accuracy, scores.baseline_handover_accuracy) == (0, 1)
    # Half of the steps are stays, so repeating gives the other cell a half. Markov gives it 2 in 5.
    assert scores.baseline_log_loss == pytest.approx(-math.log(0.5))

    dataset = marked([0, 1, 0, 1, 0, 1], "tttttv")
    scores = baselines(dataset, Split.of(dataset, Settings()).validation)
    assert scores.baseline_log_loss == pytest.approx(-math.log(0.99 * (2 + 5 / 6) / 3 + 0.005))
