"""A trial is charged the same wherever it stood in the queue."""

import pytest

from tests.slots import Node

TRAINER = """
import functools, time

def spin(seconds):
    until = time.process_time() + seconds
    while time.process_time() < until:
        pass

spin(0.3)
compile_once = functools.cache(spin)

def train(params, trial):
    with trial.warmup(), trial.warmup():
        compile_once(params["compile"])
    spin(0.2)
    if "cancel" in params:
        trial.checkpoint.with_suffix(".cancelled").touch()  # As `rayrig cancel` has it done.
        time.sleep(60)
"""


def about(seconds):
    return pytest.approx(seconds, abs=0.09)


@pytest.mark.parametrize("reuse", [True, False])
def test_import_and_warmup_are_charged_apart(tmp_path, reuse):
    with Node(tmp_path, {"train.py": TRAINER}, reuse_process=reuse) as node:
        first, second = node.run({"compile": 0.4}, {"compile": 0.4})
    assert [first.usage.cpu_seconds, second.usage.cpu_seconds] == [about(0.2)] * 2
    assert first.warmup.import_cpu_seconds > 0.3 > second.warmup.import_cpu_seconds == 0
    assert first.warmup.cpu_seconds == about(0.4)
    assert second.warmup.cpu_seconds == about(0 if reuse else 0.4)
    assert 0.39 < first.warmup.seconds < first.finished - first.started - 0.19
    assert first.busy_cpu_seconds == about(0.6)


@pytest.mark.parametrize("reuse", [True, False])
def test_a_trial_that_is_killed_is_charged_for_its_own_time_only(tmp_path, reuse):
    with Node(tmp_path, {"train.py": TRAINER}, reuse_process=reuse) as node:
        _, killed = node.run({"compile": 0}, {"compile": 0, "cancel": True})
    assert killed.is_cancelled
    assert killed.usage.cpu_seconds == about(0.2)
