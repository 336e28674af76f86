"""Finished trials are kept across upgrades, so the trainer must say when its numbers change."""

import pytest

from mltasks.planning.builtin.schema import NUMBERS_VERSION
from tests.mltasks.antenna.training import COPY, POINTER, SMALL, Trial

pytestmark = pytest.mark.tensorflow

# For each version, the loss of each model. Add a version; never edit the figures of one.
LOSSES = {1: {"rnn": 2.7376, "pointer": 0.70654, "copy": 0.72221}}


@pytest.mark.parametrize(("name", "params"), [("rnn", SMALL), ("pointer", POINTER), ("copy", COPY)])
def test_the_numbers_are_those_of_the_stated_version(tmp_path, name, params):
    trial = Trial(tmp_path)
    trial.run(params)
    # The margin is for processors, which round differently.
    expected = pytest.approx(LOSSES[NUMBERS_VERSION][name], rel=1e-3)
    assert trial.curve[0]["loss"] == expected, "Raise NUMBERS_VERSION if this change is meant."
