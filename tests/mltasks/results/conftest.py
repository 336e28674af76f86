import shutil

import pytest

from mltasks.goal import Goal
from mltasks.record import Attempt, Launch, Machine, Record, Usage
from mltasks.results.writing import write_results
from tests.sheets import plan_of, write


@pytest.fixture
def trainer(tmp_path):
    return f"{write(tmp_path / 'code/train.py', 'def train(params): ...')}:train"


@pytest.fixture
def out(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "runs" / "out"


@pytest.fixture
def finish(out):
    """Write the results of a grid. `outcome` gives a trial's metrics, its error, or None."""

    def finish(grid, outcome=lambda trial: {"score": trial.row}, goal="score", **options):
        plan = plan_of(grid, **options)
        attempts = []
        for trial in plan.trials:
            result = outcome(trial)
            ending = ("failed", result) if isinstance(result, str) else ("done", None, result)
            if result is not None:
                span = (1_700_000_000.0, 1_700_000_002.5)
                usage = Usage(2.25, 100.5, 10, 20)
                attempts.append(Attempt(trial.id, 1, "n0", 0, 1, *span, *ending, usage=usage))
        launch = Launch(0, 0, [Machine("n0", 2, 0, 2**33, 2, {"python": "3.11.7"})])
        record = Record(plan, Goal.parse(goal), attempts, [launch])
        (out / "input").mkdir(parents=True, exist_ok=True)
        shutil.copy(grid, out / "input")
        return record, write_results(out, record)

    return finish
