import os
import subprocess
import sys

import numpy as np
import pytest

from mltasks.antenna.cache import NodeCache
from mltasks.antenna.encoder import Encoder, vocabulary_of
from mltasks.antenna.settings import Settings
from mltasks.antenna.split import Split
from rayrig_common.file_cache import FileCache
from tests.mltasks.antenna.training import commuters, inputs_of


def cache_of(folder, sweep):
    (folder / sweep).mkdir(exist_ok=True)
    return NodeCache(folder / sweep, FileCache(folder / "lasting"))


def test_an_array_is_computed_once_for_all_sweeps_unless_it_is_damaged(tmp_path):
    def array(sweep, key, value):
        return cache_of(tmp_path, sweep).array(
            [key], 3, lambda: [np.full(2, value), np.zeros(1, int)]
        )

    assert array("first", "a", 1).tolist() == [1, 1, 0]
    assert [array("first", "a", 2)[0], array("second", "a", 2)[0]] == [1, 1]
    assert array("second", "b", 2)[0] == 2
    for file in (tmp_path / "lasting" / "files").iterdir():
        os.truncate(file, 130)
    assert array("third", "a", 3)[0] == 3


def test_candidates_are_computed_once_for_any_window_and_model(tmp_path):
    def inputs(dataset, cache, **params):
        settings = Settings(**params)
        encoder = Encoder(dataset, settings, vocabulary_of(dataset, settings), cache)
        return inputs_of(encoder.encode(Split.of(dataset, settings).validation))

    cache = cache_of(tmp_path, "sweep")
    inputs(commuters(), cache, copy=True)
    files = set(cache.folder.iterdir())
    for params in ({"model": "pointer", "n_steps": 2}, {"copy": True, "n_steps": 9}):
        dataset = commuters("signaldbm")
        np.testing.assert_equal(inputs(dataset, cache, **params), inputs(dataset, None, **params))
    assert set(cache.folder.iterdir()) == files


TRAINING = """
import sys
from pathlib import Path
from tests.mltasks.antenna.training import SMALL, Trial
from mltasks.antenna import compiling

for units in sys.argv[2:]:
    trial = Trial(Path(sys.argv[1], units))
    trial.lasting_cache = Path(sys.argv[1]).parent / "lasting"
    loss = trial.run(SMALL | {"units": int(units), "epochs": 1})["loss"]
print(loss, *sorted(file.name for file in Path(compiling._programs().name).iterdir()))
"""


@pytest.mark.tensorflow
def test_another_process_finds_the_compiled_programs_whatever_ran_before(tmp_path):
    def train(sweep, *units):
        command = [sys.executable, "-c", TRAINING, tmp_path / sweep, *units]
        return subprocess.check_output(command, text=True).splitlines()[-1].split()

    first = train("first", "4", "8")
    assert len(first) == 3
    # XLA would add the programs that it did not find to those that it was given.
    assert train("second", "8") == first
