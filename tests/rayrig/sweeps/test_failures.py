"""What the terminal says of trials that fail."""

import shutil
import sys

import pytest

from benchmarks.engine.simulation import job_of
from mltasks.engine.folder import SweepFolder
from mltasks.engine.journal import Journal
from mltasks.plan import Trainer, Trial
from rayrig.sweeps.tally import Tally
from tests.slots import FUNCTION, Node

TYPO = """
    def train(params):
        print("loading")
        return {"loss": lsos}

    if __name__ == "__main__":
        train({})
"""


@pytest.mark.parametrize("trainer", [FUNCTION, Trainer("command", (sys.executable, "train.py"))])
def test_the_first_traceback_is_shown_and_its_error_only_once(tmp_path, caplog, trainer):
    with Node(tmp_path, {"train.py": TYPO}, trainer=trainer) as node:
        attempts = node.run({}, {}, {})
    job = job_of([Trial(each.trial, row, {}) for row, each in enumerate(attempts, 2)])
    folder = SweepFolder(tmp_path / "head")
    for attempt in attempts:
        shutil.copytree(folder.incoming / f"{attempt.trial}.1", folder.trial(attempt.trial))

    with Journal(folder, create=True) as journal:
        tally = Tally(job, journal)
        journal.write(*attempts)
        assert tally.update().failed == 3

    (said,) = caplog.messages
    assert said.startswith("Row 2 failed on node (trial t0):\n  Traceback (most recent call last)")
    assert 'File "train.py", line 4, in train\n      return {"loss": lsos}' in said
    assert said.count("NameError: name 'lsos' is not defined") == 1
